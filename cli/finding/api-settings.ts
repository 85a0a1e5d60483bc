import { existsSync } from 'node:fs';
import { configFile } from '../../config/locations.ts';
import { readProviderSettings, resolveProvider } from '../../config/providers.ts';
import { InputError, RunnerError } from '../../core/errors.ts';

/** Where the `api` runner calls, and with what key. With no config file, the usual variables apply. */
export function readApiSettings(configFlag: string | undefined): { baseUrl: string; apiKey: string } {
  const file = configFile(configFlag);
  if (configFlag !== undefined && !existsSync(file)) throw new InputError(`--config: there is no file ${file}.`);
  const settings = readProviderSettings(file);
  // In the service the config's base_url wins; for one command on a workstation, the variable does.
  const base_url = process.env.ANTHROPIC_BASE_URL?.trim() ? undefined : settings.anthropic.base_url;
  const anthropic = { ...settings.anthropic, base_url };
  const { baseUrl, apiKey, keySource } = resolveProvider({ ...settings, anthropic }, 'anthropic');
  if (!apiKey) throw new RunnerError(`The api runner needs an Anthropic API key. Set ${keySource}.`);
  return { baseUrl, apiKey };
}
