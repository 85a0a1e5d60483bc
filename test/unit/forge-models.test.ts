import { expect, it } from 'vitest';
import { Pull } from '../../forge/models.ts';

it.each([
  ['dev/7', 'dev/7', 'dev/7'],
  ['refs/pull/5/head', 'dev/7', 'dev/7'],
  ['refs/pull/5/head', '', 'refs/pull/5/head'],
])('reads a head with ref %s and label "%s" as the branch %s', (ref, label, branch) => {
  expect(Pull.shape.head.parse({ ref, label, sha: 'abc', repo_id: 1 }).ref).toBe(branch);
});
