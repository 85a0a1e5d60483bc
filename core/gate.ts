import { type Capability, checkCapability } from './capability.ts';
import { includesName } from './names.ts';

export interface GateFacts {
  capability: Capability;
  bot: string;
  requesterMayAsk: boolean;
  repo: { full_name: string; archived: boolean; empty: boolean; possible_assignees: string[] };
  issue: { state: 'open' | 'closed' } | null;
  /** The request and the issue's text. */
  text: string;
}

/** Why the work may not start, with what is needed; null when it may. */
export function gateRefusal({ capability, bot, requesterMayAsk, repo, issue, text }: GateFacts): string | null {
  if (!requesterMayAsk)
    return `Work must be asked for by a writer of ${repo.full_name}, who is in trusted_users where that is set.`;
  if (repo.empty) return `${repo.full_name} is empty. Push a first commit, so that there is a branch to start from.`;
  if (capability === 'read') return null;
  if (issue?.state === 'closed')
    return 'Changes need an open issue or pull request, and this one is closed. Reopen it, or open a new one.';

  const check = checkCapability(capability, { hasIssue: issue !== null, text });
  if (!check.allowed) return check.reason;
  if (repo.archived) return `${repo.full_name} is archived, so nothing can be pushed to it. Unarchive it first.`;
  return includesName(repo.possible_assignees, bot)
    ? null
    : `${bot} cannot push to ${repo.full_name}. Give it write access.`;
}
