import { describe, expect, it, onTestFinished } from 'vitest';
import { fetchCiLog } from '../../activities/run/ci-log.ts';
import { PullProgress } from '../../activities/sandbox/pull-progress.ts';
import { throughGateway } from '../../activities/sandbox/registries.ts';
import { LastingError, OutageError } from '../../core/errors.ts';
import { redactor } from '../../core/text.ts';
import { uploadObjects } from '../../forge/lfs.ts';
import { repoOfSubmodule } from '../../forge/submodules.ts';
import { listen } from '../support/tap.ts';

describe("a submodule's address", () => {
  it.each([
    ['../lib.git', 'acme/lib'],
    ['../../other/lib', 'other/lib'],
    ['https://Forge.example/git/other/lib.git/', 'other/lib'],
    ['https://alice@forge.example/git/other/lib.js', 'other/lib.js'],
    ['git@forge.example:other/lib.git', 'other/lib'],
    ['ssh://git@forge.example:2222/other/lib.git', 'other/lib'],
    ['https://forge.example/other/lib.git', null],
    ['https://forge.example:8443/git/other/lib.git', null],
    ['https://forge.example.net/git/other/lib.git', null],
    ['https://forge.example@example.net/git/other/lib.git', null],
    ['git@example.net:other/lib.git', null],
    ['../../../lib', null],
    ['../lib?x=1', null],
    ['/srv/git/lib', null],
    ['', null],
  ])('%s means %s', (address, repo) => {
    expect(repoOfSubmodule(address, 'acme/app', ['https://forge.example/git'])).toBe(repo);
  });
});

describe('ci_log_command', () => {
  const host = { config: { file: import.meta.filename, forgejo_url: '' }, redact: redactor(['secret-token']) };
  const check = { kind: 'ci', sha: 'abc', context: '$(id)', url: '"; exit 9', repo: 'a/b', token_file: '' } as const;

  it('gets values as variables, and its output loses colours and secrets', async () => {
    const command = `printf '\\033[31m%s %s secret-\\033[0mtoken' "$CI_CHECK" "$CI_URL"`;
    expect(await fetchCiLog(host, command, check)).toEqual({
      text: expect.stringContaining('\n$(id) "; exit 9 [redacted]\n'),
    });
  });

  it.each([
    ['echo private >&2; false | cat', 'ended with code 1'],
    ['echo private >&2', 'printed nothing'],
  ])('tells only the operator what `%s` printed as errors', async (command, outcome) => {
    expect(await fetchCiLog(host, command, check)).toEqual({
      text: `The command that fetches the log ${outcome}.`,
      problem: `ci_log_command ${outcome}. private`,
    });
  });

  it('is ended at its time limit', async () => {
    expect((await fetchCiLog(host, 'sleep 600 | cat', check, 100)).text).toContain('took more than 0.1 s');
  });
});

it('points only addresses below a private registry at the gateway', () => {
  const registries = [{ url: 'https://forge.example:3000/acme', token_file: '', repos: [] }];
  expect(throughGateway(registries, 'https://forge.example:3000/acme/go,https://forge.example:3000/acme-2/go')).toBe(
    'http://127.0.0.1:47800/packages/forge.example_3000/acme/go,https://forge.example:3000/acme-2/go',
  );
});

it("sums up a pull's layers, however its lines are cut", () => {
  const progress = new PullProgress('node:22');
  const lines = [
    { status: 'Pulling from library/node', id: '22' },
    { status: 'Downloading', id: 'a', progressDetail: { current: 2 ** 21 } },
    { status: 'Downloading', id: 'b', progressDetail: { current: 2 ** 20 } },
    { status: 'Download complete', id: 'a', progressDetail: {} },
  ];
  for (const character of lines.map((line) => `${JSON.stringify(line)}\r\n`).join('')) progress.read(character);
  expect(progress.describe()).toBe('Pulling the image node:22: 1 of 2 layers, 3 MB.');
});

it.each([
  [503, OutageError],
  [500, Error],
  [413, LastingError],
])("an LFS server's %i is an outage, worth a few tries, or final", async (status, kind) => {
  const forge = await listen((_request, response) => response.writeHead(status).end());
  onTestFinished(async () => void (await forge.stop()));
  const remote = { url: forge.url, authorization: '', settings: {} };
  const fault = await uploadObjects({} as any, remote, [{ oid: 'ab', size: 1, path: 'a.bin' }]).catch((error) => error);
  expect(fault.constructor).toBe(kind);
});
