import { expect, it } from 'vitest';
import { createRepoReader } from '../../activities/resolve-agent.ts';
import { configWith } from '../support/config-files.ts';
import { forgeWithRepo } from '../support/repo-forge.ts';

async function reading(file) {
  const forge = await forgeWithRepo(file);
  const config = configWith({ forgejo_url: forge.url });
  const read = createRepoReader();
  const checkCommand = async () =>
    (await read(config, { type: 'dev', repo_id: 1 } as any)).file.settings?.check_command;
  return { forge, checkCommand };
}

it.each([undefined, 'first'])('asks for the file (%s) once for each commit of the default branch', async (command) => {
  const { forge, checkCommand } = await reading(command && JSON.stringify({ check_command: command }));
  expect(await checkCommand()).toBe(command);
  forge.requests.length = 0;
  expect(await checkCommand()).toBe(command);
  expect(forge.requests).toEqual(['/api/v1/repositories/1', '/api/v1/repos/acme/widgets/branches/main']);

  forge.file = '{"check_command": "second"}';
  expect(await checkCommand()).toBe('second');
});

it.each([/contents|trees/, /contents/])(
  'does not remember that there is no file when %s answered 404',
  async (hidden) => {
    const { forge, checkCommand } = await reading('{"check_command": "npm test"}');
    forge.hides = hidden;
    await checkCommand();
    forge.hides = undefined;
    expect(await checkCommand()).toBe('npm test');
  },
);
