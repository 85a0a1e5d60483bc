import { readFileSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import * as z from 'zod';
import { loadConfig } from '../../config/load.ts';
import { configFile, stateDir } from '../../config/locations.ts';
import { readProviderSettings, resolveProvider } from '../../config/providers.ts';
import { budgetFor, repoSettings } from '../../config/repos.ts';
import { ConfigFile } from '../../config/schema.ts';
import { knownSecrets, readSecret } from '../../config/secrets.ts';
import { DEFAULT_BUDGET } from '../../core/budget.ts';
import { LastingError } from '../../core/errors.ts';
import { literalLength, matchesGlob } from '../../core/glob.ts';
import { configWith, folderWith, settings, typeBlock, writeConfig } from '../support/config-files.ts';

describe('globs', () => {
  it.each([
    ['*', 'acme/widgets', true],
    ['ACME/*', 'acme/Widgets', true],
    ['acme/*', 'acme2/widgets', false],
    ['a?c', 'a😀c', true],
    ['a.[b]', 'a.[b]', true],
    ['a.c', 'abc', false],
    ['Bash*', 'Bash\nmore', true],
    [`${'*a'.repeat(40)}b`, 'a'.repeat(5000), false],
  ])('%s gives the right verdict', (glob, text, verdict) => expect(matchesGlob(glob, text)).toBe(verdict));

  it('agrees with a regular expression', () => {
    const word = (...units) => fc.string({ unit: fc.constantFrom(...units), maxLength: 7 });
    const property = fc.property(word('a', 'B', '/', '*', '?'), word('A', 'b', '/', '*'), (glob, text) => {
      const pattern = new RegExp(`^${glob.replaceAll('?', '.').replaceAll('*', '.*')}$`, 'i');
      return matchesGlob(glob, text) === pattern.test(text);
    });
    fc.assert(property, { seed: 1, numRuns: 3000 });
  });

  it('counts only literal characters', () => expect(literalLength('net:*.?o')).toBe(6));
});

describe('settings per repository', () => {
  const entries = Object.entries({
    '*': { image: 'all', check_command: 'make', env: { A: '1', B: '1' }, budget: { max_tokens: 1, max_cost_usd: 1 } },
    'ACME/*': { image: 'owner', env: { B: '2' } },
    'acme/widgets*': { image: 'near', check_command: null },
    'acme/widgets': { image: 'exact', budget: { max_tokens: 3 } },
    'other/*': { approve_before_push: true, protected_paths: [] },
  });

  it.each([[entries], [entries.toReversed()]])('merges key by key, whatever the order of the file', (ordered) => {
    const config = configWith({ repos: Object.fromEntries(ordered) });
    expect(repoSettings(config, 'Acme/Widgets')).toEqual({
      image: 'exact',
      check_command: null,
      env: { A: '1', B: '2' },
      budget: { max_tokens: 3, max_cost_usd: 1 },
      protected_paths: expect.arrayContaining(['.forgejo/workflows/**', '.github/workflows/**', '.woodpecker.yml']),
    });
    expect(repoSettings(config, 'other/x')).toMatchObject({ image: 'all', env: { B: '1' }, protected_paths: [] });
  });

  it('layers budgets: defaults, top level, type, repository', () => {
    const config = configWith({
      budget: { max_iterations: 2, max_tokens: 2, max_cost_usd: 2 },
      types: { dev: typeBlock('dev', { budget: { max_tokens: 3, max_cost_usd: 3 } }) },
      repos: { 'a/b': { budget: { max_cost_usd: 4 } } },
    });
    const expected = { max_wall_seconds: 1800, max_iterations: 2, max_tokens: 3, max_cost_usd: 4 };
    expect(budgetFor(config, 'dev', 'a/b')).toEqual(expected);
  });
});

describe('secrets', () => {
  it.each([['abc\n'], ['\uFEFF abc\r\n'], [Buffer.from('\uFEFFabc\r\n', 'utf16le')]])('reads %j as abc', (content) => {
    expect(readSecret(join(folderWith({ secret: content }), 'secret'))).toBe('abc');
  });

  it('follows a rotation, and names the file once it is empty', () => {
    const file = join(folderWith({ secret: 'one' }), 'secret');
    expect(readSecret(file)).toBe('one');
    writeFileSync(file, 'two');
    expect(readSecret(file)).toBe('two');
    writeFileSync(file, '\n');
    expect(() => readSecret(file)).toThrow(LastingError);
    expect(() => readSecret(file)).toThrow(`${file} (it is empty)`);
  });

  it('knows every secret that it can read', () => {
    const content = settings({
      previous_webhook_secret_file: 'gone',
      types: { dev: typeBlock('dev', { gpg_key_file: 'gpg' }) },
      anthropic: { api_key_env: 'MINE' },
      private_packages: [{ url: 'https://example.com/npm', token_file: 'npm' }],
    });
    const config = loadConfig(writeConfig(content, { gone: 'x', gpg: 'gpg\nkey', npm: 'npm-token' }));
    rmSync(config.previous_webhook_secret_file);
    const known = knownSecrets(config, { MINE: 'mine', OPENAI_API_KEY: 'usual', ANTHROPIC_API_KEY: '', PATH: '/bin' });
    expect(known.sort()).toEqual(['forge-token', 'gpg\nkey', 'hook-secret', 'mine', 'npm-token', 'usual']);
  });
});

describe('providers', () => {
  const none = { anthropic: {}, openai: {} };

  it('falls back on the usual variables, then on the public address', () => {
    expect(resolveProvider(none, 'openai', { OPENAI_BASE_URL: 'http://proxy/v1/', OPENAI_API_KEY: 'k\n' })).toEqual({
      baseUrl: 'http://proxy',
      apiKey: 'k',
      keySource: 'OPENAI_API_KEY',
    });
    expect(resolveProvider(none, 'anthropic', { ANTHROPIC_BASE_URL: '' })).toEqual({
      baseUrl: 'https://api.anthropic.com',
      apiKey: null,
      keySource: 'ANTHROPIC_API_KEY',
    });
    expect(() => resolveProvider(none, 'openai', { OPENAI_BASE_URL: 'proxy:80' })).toThrow('OPENAI_BASE_URL is not');
  });

  it('prefers the file, even one that holds nothing else', () => {
    const written = { anthropic: { base_url: 'http://own/', api_key_file: 'key' }, openai: { api_key_env: 'MINE' } };
    const file = writeConfig(written, { key: 'filed' });
    const env = { ANTHROPIC_BASE_URL: 'http://other', ANTHROPIC_API_KEY: 'usual', OPENAI_API_KEY: 'usual' };
    expect(resolveProvider(readProviderSettings(file), 'anthropic', env)).toEqual({
      baseUrl: 'http://own',
      apiKey: 'filed',
      keySource: join(dirname(file), 'key'),
    });
    expect(resolveProvider(readProviderSettings(file), 'openai', env)).toMatchObject({
      apiKey: null,
      keySource: 'MINE',
    });
    expect(readProviderSettings(`${file}.absent`)).toEqual(none);
  });
});

it('finds the config and the state by flag, then variable, then default', () => {
  const env = { HOME: '/home/u', XDG_STATE_HOME: '/xdg', FORGEHAND_STATE_DIR: '~/s', FORGEHAND_CONFIG: '/c.json' };
  expect([configFile('/f.json', env), configFile(undefined, env), configFile(undefined, {})]).toEqual([
    '/f.json',
    '/c.json',
    join(process.cwd(), 'config/agents.json'),
  ]);
  expect([
    stateDir('/flag', env),
    stateDir(undefined, env),
    stateDir(undefined, { ...env, FORGEHAND_STATE_DIR: '' }),
    stateDir(undefined, { HOME: '/home/u', XDG_STATE_HOME: 'relative' }),
  ]).toEqual(['/flag', '/home/u/s', '/xdg/forgehand', '/home/u/.local/state/forgehand']);
});

function defaultCell(path, shape, required) {
  const value = path.startsWith('budget.') ? DEFAULT_BUDGET[path.slice('budget.'.length)] : shape.default;
  if (required) return 'required';
  return value === undefined || /^(?:{}|\[\])$/.test(JSON.stringify(value)) ? '' : `\`${JSON.stringify(value)}\``;
}

/** A budget's keys are listed once, at the top level. */
function referenceRows(parent, prefix = '') {
  return Object.entries(parent.properties ?? {}).flatMap(([key, shape]) => {
    const path = prefix + key;
    const cells = [`\`${path}\``, defaultCell(path, shape, parent.required?.includes(key)), shape.description];
    const inner = [
      ...(path.endsWith('.budget') ? [] : referenceRows(shape, `${path}.`)),
      ...referenceRows(shape.additionalProperties || {}, `${path}.*.`),
      ...referenceRows(shape.items ?? {}, `${path}[].`),
    ];
    return [`| ${cells.map(String).join(' | ')} |`, ...inner];
  });
}

it('has a reference that gives every key of the schema, with its default and description', () => {
  const expected = referenceRows(z.toJSONSchema(ConfigFile, { io: 'input' }));
  const [, reference] = readFileSync('docs/configuration.md', 'utf8').split('\n## Reference\n');
  const rows = reference.split('\n').filter((line) => line.startsWith('| `'));
  expect(rows.sort()).toEqual(expected.sort());
  expect(rows.filter((row) => row.endsWith('undefined |'))).toEqual([]);
});
