import { branchName } from '../../core/agent.ts';
import { freeBranch, isFreeBranch, isVariantOf } from '../../core/branches.ts';
import type { RunContext, Session } from '../../core/ledger.ts';
import { sameName } from '../../core/names.ts';
import type { Forge } from '../../forge/client.ts';
import { holdsOnlyWorkOf } from '../../forge/commits.ts';
import type { Mirror } from '../../forge/mirror.ts';
import { findOpenPull } from '../../forge/pulls.ts';
import type { Host } from '../host.ts';

interface Source {
  repo: string;
  /** Freshly fetched. */
  mirror: Mirror;
  forge: Forge;
}

/** Whether the forge's branch of that name, now at `head`, is the one that the session pushed. */
async function isPushedBy(session: Session, mirror: Mirror, head: string): Promise<boolean> {
  if (session.pull_state === 'open') return true;
  // A head is recorded as signed before it is pushed.
  const recorded = [session.pushed_head, session.signed_head].flatMap((commit) => commit ?? []);
  // After a merge, any new branch holds them.
  if (session.pull_state === 'merged') return recorded.includes(head);
  const bases = await Promise.all(recorded.map((commit) => mirror.mergeBase(commit, head)));
  return recorded.some((commit, at) => bases[at] === commit);
}

async function chooseBranch({ session, agent }: RunContext, { repo, mirror, forge }: Source): Promise<string> {
  const wanted = branchName(agent.branch_prefix, session.number ?? session.id);
  const [branches, tags] = await Promise.all([mirror.names('heads'), mirror.names('tags')]);
  if (session.branch) {
    const [head] = await mirror.heads(session.branch);
    if (head ? await isPushedBy(session, mirror, head) : isFreeBranch(session.branch, branches)) return session.branch;
  }
  // A backup may be older than the bot's pull request, or than a push that has none yet.
  const variants = branches.filter((name) => isVariantOf(wanted, name));
  for (const branch of variants) {
    const pull = await findOpenPull(forge, repo, branch);
    if (sameName(pull?.user?.login ?? '', agent.forgejo_user)) return branch;
  }
  for (const branch of session.pushed_head ? [] : variants)
    if (await holdsOnlyWorkOf(mirror, agent, branch)) return branch;
  return freeBranch(wanted, [...branches, ...tags.filter((tag) => isVariantOf(wanted, tag))]);
}

/** The session's branch. It is picked once and stored, and again only if someone else takes the name while it is free. */
export async function ownBranch({ ledger }: Host, runContext: RunContext, source: Source): Promise<string> {
  const { branch: stored, local_head, signed_head, pushed_head } = runContext.session;
  const branch = await chooseBranch(runContext, source);
  if (branch !== stored) await ledger.recordHeads(runContext.lease, branch, { local_head, signed_head, pushed_head });
  return branch;
}
