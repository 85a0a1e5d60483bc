import { execFileSync } from 'node:child_process';
import { expect, it } from 'vitest';
import { readRefs, refNames, tagLines } from '../../forge/refs.ts';
import { folderWith } from '../support/config-files.ts';

it('reads the same refs as git, whether they are loose, packed or both', async () => {
  const folder = folderWith({});
  const env = { PATH: process.env.PATH, GIT_DIR: folder };
  const git = (line) =>
    execFileSync('git', ['-c', 'user.name=A', '-c', 'user.email=a@example.com', ...line.split(' ')], {
      env,
      input: '',
      encoding: 'utf8',
    });
  git('init --quiet --bare');
  const commit = (message) => git(`commit-tree -m ${message} ${git('mktree').trim()}`).trim();
  const [old, recent] = [commit('old'), commit('recent')];
  for (const ref of ['heads/main', 'heads/dev/1', 'tags/v1', 'pull/1/head']) git(`update-ref refs/${ref} ${old}`);
  git('pack-refs --all');
  for (const ref of ['heads/main', 'heads/café/a/b', 'tags/v1', 'tags/x/v2']) git(`update-ref refs/${ref} ${recent}`);

  for (const kind of ['heads', 'tags'] as const)
    expect(await refNames(folder, kind)).toEqual(
      git(`for-each-ref --format=%(refname:strip=2) refs/${kind}`).trim().split('\n'),
    );
  expect(await tagLines(folder)).toBe(git('show-ref --tags'));
  const names = ['main', 'dev/1', 'café', 'main/x', 'a'.repeat(300), 'a\0b'].map((name) => `refs/heads/${name}`);
  expect(await readRefs(folder, names)).toEqual([recent, old, null, null, null, null]);
});
