import { existsSync } from 'node:fs';
import * as z from 'zod';
import type { Provider } from '../core/agent.ts';
import { LastingError } from '../core/errors.ts';
import { readDocument } from './document.ts';
import { ConfigError } from './faults.ts';
import { configFile, type Environment, pathFromConfig } from './locations.ts';
import { ConfigFile } from './schema.ts';
import { schemaFaults } from './schema-faults.ts';
import { readSecret, USUAL_KEY_VARIABLES } from './secrets.ts';

export type Providers = Pick<ConfigFile, Provider>;

export interface ResolvedProvider {
  /** With no trailing slash and no trailing `/v1`. */
  baseUrl: string;
  apiKey: string | null;
  /** The variable or file that the key comes from, for messages. */
  keySource: string;
}

const USUAL_URLS = {
  anthropic: { variable: 'ANTHROPIC_BASE_URL', url: 'https://api.anthropic.com' },
  openai: { variable: 'OPENAI_BASE_URL', url: 'https://api.openai.com' },
} as const;

export function resolveProvider(
  settings: Providers,
  provider: Provider,
  env: Environment = process.env,
): ResolvedProvider {
  const { base_url, api_key_file, api_key_env = USUAL_KEY_VARIABLES[provider] } = settings[provider];
  const usual = USUAL_URLS[provider];
  const url = base_url ?? (env[usual.variable]?.trim() || usual.url);
  if (!/^https?:\/\//i.test(url) || !URL.canParse(url)) {
    throw new LastingError(`${usual.variable} is not an http or https URL. Set it to one, such as ${usual.url}.`);
  }
  const baseUrl = url.replace(/(?:\/+v1)?\/*$/, '');
  if (api_key_file) return { baseUrl, apiKey: readSecret(api_key_file), keySource: api_key_file };
  return { baseUrl, apiKey: env[api_key_env]?.trim() || null, keySource: api_key_env };
}

export function withAbsoluteKeyFiles(file: string, { anthropic, openai }: Providers): Providers {
  const absolute = (settings: Providers[Provider]) =>
    settings.api_key_file ? { ...settings, api_key_file: pathFromConfig(file, settings.api_key_file) } : settings;
  return { anthropic: absolute(anthropic), openai: absolute(openai) };
}

/** Only the providers' part of the config file, for commands that also work with no installation. */
export function readProviderSettings(file: string = configFile()): Providers {
  if (!existsSync(file)) return { anthropic: {}, openai: {} };
  const { anthropic, openai } = ConfigFile.shape;
  const result = z.object({ anthropic, openai }).safeParse(readDocument(file).value, { reportInput: true });
  if (!result.success) throw new ConfigError(file, schemaFaults(result.error));
  return withAbsoluteKeyFiles(file, result.data);
}
