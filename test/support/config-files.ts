import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { onTestFinished, vi } from 'vitest';
import { createProgram } from '../../cli/program.ts';
import { loadConfig } from '../../config/load.ts';
import { openStore } from '../../store/store.ts';

/** A folder with these files, removed after the test. */
export function folderWith(files = {}) {
  const folder = mkdtempSync(join(tmpdir(), 'forgehand-test-'));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    writeFileSync(join(folder, path), content);
  }
  return folder;
}

export const typeBlock = (name, more = {}) => ({
  forgejo_user: name,
  token_file: 'secrets/token',
  git_name: `The ${name}`,
  git_email: `${name}@example.com`,
  branch_prefix: name,
  default_model: 'type-model',
  default_container_image: 'node:22',
  default_system_prompt: `You are ${name}.`,
  ...more,
});

export const settings = (more = {}) => ({
  forgejo_url: 'https://forge.example.com',
  webhook_secret_file: 'secrets/webhook',
  types: { boss: typeBlock('boss'), dev: typeBlock('dev'), reviewer: typeBlock('reviewer') },
  ...more,
});

/** Writes a config file (an object, text or bytes) beside its secrets, and returns its path. */
export function writeConfig(content = settings(), files = {}) {
  const bytes = typeof content === 'string' || Buffer.isBuffer(content) ? content : JSON.stringify(content, null, 2);
  const secrets = { 'secrets/webhook': 'hook-secret\n', 'secrets/token': 'forge-token\n' };
  return join(folderWith({ 'agents.json': bytes, ...secrets, ...files }), 'agents.json');
}

export const configWith = (more = {}) => loadConfig(writeConfig(settings(more)));

export function storeIn(stateDir = folderWith()) {
  const store = openStore(stateDir);
  onTestFinished(() => store.close());
  return store;
}

/** Runs the command line in this process on one installation, and gives what it printed. */
export function commandLine(configFile = writeConfig(), stateDir = folderWith()) {
  const text = async (...given) => {
    const words = ['--config', configFile, '--state-dir', stateDir, ...given];
    const log = vi.spyOn(console, 'log').mockImplementation(() => {});
    try {
      await (await createProgram(words)).parseAsync(words, { from: 'user' });
      return log.mock.calls.join('\n');
    } finally {
      log.mockRestore();
    }
  };
  return { configFile, stateDir, text, json: async (...words) => JSON.parse(await text(...words, '--json')) };
}
