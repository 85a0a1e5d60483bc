import { describe, expect, it } from 'vitest';
import { freeBranch, targetOf } from '../../core/branches.ts';
import { git } from '../../forge/git.ts';
import { gitSession } from '../support/git-session.ts';

const branchOff = (name) =>
  `git checkout -q --detach main; echo theirs > p.txt; git add .; git commit -qm Theirs; git push -q origin HEAD:refs/heads/${name}`;

it.each([
  [['main', 'dev/10', 'develop'], 'dev/1'],
  [['dev/1'], 'dev/1-2'],
  [['dev/1/x', 'dev/1-2'], 'dev/1-3'],
  [['Dev/1'], 'dev/1-2'],
  [['dev'], 'dev-1'],
  [['DEV', 'dev-1'], 'dev-1-2'],
])('beside %j, the free name for dev/1 is %s', (taken, name) => {
  expect(freeBranch('dev/1', taken)).toBe(name);
});

it.each([
  [undefined, '', 'main'],
  ['next', null, 'next'],
  ['next', 'refs/heads/release/1', 'release/1'],
  ['', 'release/1', 'release/1'],
  ['next', 'refs/tags/v1', 'next'],
  [null, 'a'.repeat(40), 'main'],
])('with the default target %j and the ref %j, work goes into %s', (default_target_branch, ref, branch) => {
  expect(targetOf({ default_branch: 'main', default_target_branch }, ref).branch).toBe(branch);
});

describe("a session's branch", () => {
  it.each([
    ['dev/1', 'before', 'dev/1-2'],
    ['dev/1', 'during', 'dev/1-2'],
    ['dev', 'during', 'dev-1'],
  ])("keeps clear of a person's %s, made %s the run, and then keeps its name", async (theirs, when, ours) => {
    const { attempt, person, files } = await gitSession();
    if (when === 'before') person(branchOff(theirs));
    await attempt('echo new > a.txt', { meanwhile: when === 'during' ? branchOff(theirs) : '' });
    expect(files(theirs)).toEqual(['a.txt:old', 'p.txt:theirs']);

    person(`git push -q origin :${theirs}`);
    expect(await attempt('git branch --show-current; echo b > b.txt')).toMatchObject({ branch: ours, output: ours });
    expect(files(ours)).toEqual(['a.txt:new', 'b.txt:b']);
  });

  it('that 0.2 stored is kept, unless it could never be pushed', async () => {
    const { attempt, person, session } = await gitSession();
    session.branch = 'old/1';
    expect((await attempt('echo new > a.txt')).branch).toBe('old/1');
    Object.assign(session, { branch: 'dev/1', pushed_head: null });
    person(branchOff('dev'));
    expect((await attempt('echo newer > a.txt')).branch).toBe('dev-1');
  });

  it("is found again by the bot's open pull request when the store has forgotten it", async () => {
    const { attempt, person, facts } = await gitSession();
    person(branchOff('dev/1-2'));
    const side = (ref) => ({ ref, sha: '', repo_id: 1 });
    facts.pulls = [{ user: { login: 'dev' }, head: side('dev/1-2'), base: side('main') }];
    expect((await attempt('echo new > a.txt')).branch).toBe('dev/1-2');
  });

  it.each([
    ['nobody else has touched it', 'true', 'dev/1'],
    ['a person has added to it', 'git checkout -q dev/1; git commit -q --allow-empty -m Mine; git push -q', 'dev/1-2'],
    ['a person has it under another name too', 'git push -q origin origin/dev/1:refs/heads/topic', 'dev/1-2'],
  ])('that the store has forgotten before it had a pull request, when %s', async (_case, change, branch) => {
    const { attempt, person, session, files } = await gitSession();
    await attempt('echo new > a.txt');
    person(`git fetch -q; ${change}`);
    Object.assign(session, { local_head: null, signed_head: null, pushed_head: null, generation: 1 });
    expect(await attempt('echo b > b.txt')).toMatchObject({ kind: 'pushed', branch });
    expect(files(branch)).toEqual([branch === 'dev/1' ? 'a.txt:new' : 'a.txt:old', 'b.txt:b']);
  });
});

describe('the base', () => {
  it("is the repository's default target, while instructions come from the default branch", async () => {
    const { attempt, person, facts, files, onForge } = await gitSession();
    person(branchOff('next'));
    facts.repo.default_target_branch = 'next';
    const { refs } = await attempt('echo new > a.txt');
    expect(refs).toMatchObject({ base: { name: 'next' }, trusted: onForge('rev-parse main') });
    expect(files()).toEqual(['a.txt:new', 'p.txt:theirs']);
  });

  it('takes unpushed work along when the issue names another, and leaves the old one behind', async () => {
    const { attempt, person, facts, files } = await gitSession();
    person(
      `${branchOff('release')}; git checkout -q main; echo m > m.txt; git add .; git commit -qm M; git push -q origin main`,
    );
    await attempt('echo b > b.txt; git stash -u; echo new > a.txt');
    facts.issue.ref = 'refs/heads/release';
    await attempt('git stash pop');
    expect(files()).toEqual(['a.txt:new', 'b.txt:b', 'p.txt:theirs']);
  });
});

it('a SHA-256 repository works, also where 0.2 left an empty SHA-1 mirror of it', async () => {
  const { attempt, files, mirror } = await gitSession({ format: 'sha256' });
  await git('/', ['init', '--bare', mirror.folder]);
  await attempt('echo new > a.txt');
  expect((await attempt('echo b > b.txt')).head).toHaveLength(64);
  expect(files()).toEqual(['a.txt:new', 'b.txt:b']);
});
