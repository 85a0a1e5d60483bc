import { repoSettings } from '../../config/repos.ts';
import { callTo } from '../../core/calls.ts';
import { LastingError } from '../../core/errors.ts';
import { matchesGlob } from '../../core/glob.ts';
import type { Call } from '../../core/policy.ts';
import { clip } from '../../core/text.ts';
import { adoptCommits, asBot, oversizedFiles } from '../../forge/commits.ts';
import { getBranchHead } from '../../forge/repos.ts';
import type { Bench } from '../sandbox/open-sandbox.ts';
import { collectCommits } from './collect.ts';
import { firstRefusal, type Publisher, type Refusal } from './permit.ts';

const MAX_SHOWN_DIFF_CHARS = 20_000;
const MAX_RACES = 3;

export type Push =
  | { kind: 'pushed'; repo: string; head: string; is_new: boolean }
  | { kind: 'unchanged' }
  /** The agent can mend it. */
  | { kind: 'unfit'; problem: string }
  | { kind: 'refused'; refusal: Refusal };

const unfit = (problem: string): Push => ({ kind: 'unfit', problem });
const list = (paths: string[]) => clip(paths.join(', '), 1000);

/** Checks the agent's commits, makes them the bot's own, and pushes them to the session's branch, never over anyone's. */
export async function pushWork(
  publisher: Publisher,
  bench: Bench,
  { isFinal, mayAsk }: { isFinal: boolean; mayAsk: boolean },
): Promise<Push> {
  const { host, briefing } = publisher;
  const { session, agent, lease } = briefing;
  const { workspace, footing } = bench;
  const { mirror, forge } = workspace;
  const { branch, base } = footing;

  const baseOnForge = workspace
    .currentRepo()
    .then(async ({ full_name }) => ({ repo: full_name, sha: await getBranchHead(forge, full_name, base.name) }));
  const [{ head, conflicts }, { repo, sha: newestBase }] = await Promise.all([collectCommits(bench), baseOnForge]);
  if (conflicts.length > 0)
    return unfit(`These files still have conflicts: ${list(conflicts)}. Resolve them and commit.`);
  if (head === base.sha) return { kind: 'unchanged' };
  if (!newestBase)
    throw new LastingError(
      `The branch ${base.name}, which this work goes into, is gone. The commits are kept in the workspace.`,
    );
  if (newestBase !== base.sha) await mirror.fetch(workspace.remote(repo));

  const [fork, [remote = null], oversized] = await Promise.all([
    mirror.mergeBase(newestBase, head),
    mirror.resolve(`refs/heads/${branch}`),
    oversizedFiles(mirror, head, host.config.sandbox.max_file_mb * 1024 * 1024),
  ]);
  if (!fork) return unfit(`Your branch shares no history with origin/${base.name}. Put your work on top of it.`);
  const changed = await mirror.changedPaths(fork, head);
  if (changed.length === 0 && session.pull_state !== 'open') return { kind: 'unchanged' };
  if (oversized.length > 0) {
    return unfit(
      `These files are larger than ${host.config.sandbox.max_file_mb} MB (sandbox.max_file_mb): ${list(oversized)}. Take them out of your commits.`,
    );
  }
  const withBase = isFinal && fork !== newestBase ? (await mirror.merge(newestBase, head)).conflicts : [];
  if (withBase.length > 0)
    return unfit(
      `${base.name} has moved and conflicts with your work in ${list(withBase)}. Run \`git merge origin/${base.name}\`, resolve and commit.`,
    );

  const is_new =
    footing.remote === null
      ? head !== footing.start
      : (await mirror.changedPaths(footing.remote, head)).length > 0 ||
        (await mirror.mergeBase(footing.remote, head)) !== head;
  if (!is_new && footing.remote === null) return { kind: 'unchanged' };
  if (!is_new && remote) return { kind: 'pushed', repo, head: remote, is_new };

  const refusal = await firstRefusal(
    publisher,
    await callsFor(publisher, bench, { repo, head, fork, changed }),
    mayAsk,
  );
  if (refusal) return { kind: 'refused', refusal };

  // Signing twice would give other commits, so the head is recorded before it is pushed.
  const [recorded] =
    session.local_head === head && session.signed_head ? await mirror.resolve(session.signed_head) : [];
  const heads = {
    local_head: head,
    signed_head: recorded ?? (await adoptCommits(mirror, agent, head)),
    pushed_head: session.pushed_head,
  };
  await host.ledger.recordHeads(lease, branch, heads);
  const pushed = await pushOnto(publisher, bench, repo, heads.signed_head, remote);
  if (Array.isArray(pushed))
    return unfit(
      `Commits that others pushed to ${branch} conflict with yours in ${list(pushed)}. They have been merged into your workspace; resolve and commit.`,
    );
  await host.ledger.recordHeads(lease, branch, { ...heads, pushed_head: pushed });
  return { kind: 'pushed', repo, head: pushed, is_new };
}

async function callsFor(
  { host }: Publisher,
  { workspace: { mirror }, footing }: Bench,
  push: { repo: string; head: string; fork: string; changed: string[] },
): Promise<Call[]> {
  const { repo, head, fork, changed } = push;
  const { branch, remote } = footing;
  const { protected_paths, approve_before_push } = repoSettings(host.config, repo);
  const guarded = changed.filter((path) => protected_paths.some((glob) => matchesGlob(glob, path)));
  // What is on the branch already was approved, or pushed by a person.
  const sinceRemote = remote && guarded.length > 0 ? await mirror.changedPaths(remote, head) : guarded;
  const paths = guarded.filter((path) => sinceRemote.includes(path));

  const calls = [callTo('forge:push', { branch, commit: head })];
  if (paths.length > 0) {
    const diff = await mirror.git(['diff', remote ?? fork, head, '--', ...paths.slice(0, 200)]);
    calls.push(
      callTo('push:protected', {
        branch,
        commit: head,
        paths: paths.slice(0, 50),
        diff: clip(diff, MAX_SHOWN_DIFF_CHARS).split('\n').slice(0, 400),
      }),
    );
  } else if (approve_before_push) {
    calls.push(
      callTo('push', {
        branch,
        commit: head,
        files: (await mirror.git(['diff', '--stat=100,70,100', remote ?? fork, head])).split('\n'),
      }),
    );
  }
  return calls;
}

/** Returns the branch's new head, or the paths in which people's commits conflict. */
async function pushOnto(
  { briefing }: Publisher,
  { workspace, footing: { branch } }: Bench,
  repo: string,
  head: string,
  expected: string | null,
): Promise<string | string[]> {
  const { mirror } = workspace;
  let remote = expected;
  for (let races = 0; races < MAX_RACES; races++) {
    const shared = remote && (await mirror.mergeBase(remote, head));
    if (remote && shared === head) return remote;
    let target = head;
    if (remote && shared !== remote) {
      const parents = [head, remote];
      const { tree, conflicts } = await mirror.merge(head, remote);
      if (conflicts.length > 0) return conflicts;
      target = await asBot(mirror, briefing.agent, (commit) =>
        commit({ tree, parents, message: `Merge origin/${branch}\n` }),
      );
    }
    if (await mirror.push(workspace.remote(repo), branch, target, remote)) return target;
    await mirror.fetch(workspace.remote(repo));
    [remote = null] = await mirror.resolve(`refs/heads/${branch}`);
  }
  throw new Error(`${branch} keeps changing on the forge.`);
}
