import { botTypeOf } from '../../core/people.ts';
import type { Forge } from '../../forge/client.ts';
import { getIssue, getTimeline } from '../../forge/issues.ts';
import type { Issue } from '../../forge/models.ts';
import { getPull } from '../../forge/pulls.ts';
import { listPossibleAssignees } from '../../forge/repos.ts';
import { sessionsAt } from '../../store/sessions.ts';
import type { Service } from '../service.ts';
import { firstStart, lastRestore } from './first-start.ts';
import { type Entry, happeningOf, openingOf, readReviews } from './happenings.ts';

/** An issue or pull request as the forge has it now. */
export interface Reading {
  issue: Issue;
  /** Oldest first. */
  entries: Entry[];
  possible_assignees: string[];
  /** What happened before this, by the forge's clock, starts nothing. */
  not_before: number;
  /** The issue's time has whole seconds, so only a reading in a later second has surely seen everything. */
  is_settled: boolean;
}

export async function readIssue(
  { store, config }: Pick<Service, 'store' | 'config'>,
  forge: Forge,
  repo: string,
  number: number,
): Promise<Reading> {
  const askedAt = Date.now();
  const [issue, timeline, possible_assignees] = await Promise.all([
    getIssue(forge, repo, number),
    getTimeline(forge, repo, number),
    listPossibleAssignees(forge, repo),
  ]);
  const is_settled = forge.lastDate - (Date.now() - askedAt) > issue.updated_at + 1000;

  const reviews = timeline.some(({ type }) => type === 'review')
    ? await readReviews(forge, repo, number, timeline)
    : [];
  const others = timeline.filter(({ type }) => type !== 'review').map(happeningOf);
  const entries = [openingOf(issue), ...others, ...reviews].sort((one, other) => one.entry_id - other.entry_id);

  // A pull request can be seen here before the worker that opened it has recorded it.
  const author = botTypeOf(config, issue.user?.login ?? '');
  const isKnown = sessionsAt(store, issue.repository.id, number).some(({ pull_number }) => pull_number === number);
  if (issue.pull_request && author && !isKnown) {
    const { head } = await getPull(forge, repo, number);
    const sql =
      "UPDATE session SET pull_number = ?, pull_state = 'open' WHERE repo_id = ? AND type = ? AND branch = ? AND coalesce(pull_number, 0) < ?";
    store.run(sql, number, issue.repository.id, author, head.ref, number);
  }

  // A backup knows nothing of the requests answered after it was made, but the forge shows the answers.
  const restoredAt = lastRestore(store, forge);
  const answered = entries.filter(
    ({ kind, actor, at }) => kind === 'comment' && botTypeOf(config, actor) && at < restoredAt,
  );
  const not_before = Math.max(firstStart(store, forge), ...answered.map(({ at }) => at + 1));
  return { issue, entries, possible_assignees, not_before, is_settled };
}
