import type { Coordinator } from '../../activities/coordinator.ts';
import { triggerKey } from '../../core/checkpoint.ts';
import { issueRef } from '../../core/ledger.ts';
import { isWriter } from '../../core/people.ts';
import type { ShownWork } from '../../core/shown-work.ts';
import { hasEnded } from '../../core/work-item.ts';
import { giveComments } from '../../store/inbox/issue-context.ts';
import {
  catchUpItem,
  catchUpTriggers,
  knownItem,
  reopenLostItem,
  reportLostItem,
} from '../../store/recovery/catch-up.ts';
import { ensureSession, getSession, type SessionRow, sessionsAt } from '../../store/work/sessions.ts';
import type { Reading } from '../relay/read-issue.ts';
import { routeIssue } from '../relay/route-issue.ts';
import type { Evidence } from './read-evidence.ts';
import { restoreFiring } from './restore-firing.ts';

/**
 * Goes through the shown work in the order in which it began. Routing depends on the work that an issue has, so each
 * issue is routed only as far as the next work item's beginning. Call it in one transaction.
 */
export function applyEvidence(coordinator: Coordinator, { work, readings, pulls }: Evidence, since: number): void {
  const { store, config } = coordinator;
  const begun = new Set(work.map(({ repo_id, number }) => issueRef(repo_id, number)));
  for (const [ref, { issue }] of readings) restoreFiring(coordinator, issue, { since, wasBegun: begun.has(ref) });

  const bySession = new Map<string, ShownWork[]>();
  for (const shown of work) {
    const reading = readings.get(issueRef(shown.repo_id, shown.number));
    const known = knownItem(store, shown);
    // Older work that the ledger does not know is another installation's.
    if (!reading || (!known && shown.changed_at <= since)) continue;
    if (!known) routeIssue(coordinator, reading, beginningOf(shown, reading));
    const session = known ? getSession(store, known.session_id) : sessionFor(coordinator, shown, reading);
    const item = known ?? reopenLostItem(store, config, session, shown);
    if (item)
      catchUpItem(store, config, item, shown, since, pulls.get(issueRef(shown.repo_id, shown.pull_number ?? 0)));
    else if (!hasEnded(shown.status)) reportLostItem(store, session, shown);
    bySession.set(session.id, [...(bySession.get(session.id) ?? []), shown]);
  }

  for (const reading of readings.values()) routeIssue(coordinator, reading);
  for (const [id, shown] of bySession) {
    giveAnswers(coordinator, getSession(store, id), shown, readings);
    catchUpTriggers(store, config, id, shown);
  }
}

/** The id of the first entry that came after the work began. The status comment may be older than its request. */
function beginningOf({ comment_id, checkpoint }: ShownWork, { entries }: Reading): number {
  const request = entries.find(({ source, id }) => triggerKey({ source, source_id: id }) === checkpoint?.opened_by);
  return Math.max(comment_id, (request?.entry_id ?? 0) + 1);
}

function sessionFor(
  { store }: Coordinator,
  { type, repo_id, repo, number }: ShownWork,
  { issue }: Reading,
): SessionRow {
  const place = { type, repo_id, repo, number, is_pull: Number(Boolean(issue.pull_request)) };
  const known = sessionsAt(store, repo_id, number).find((session) => session.type === type);
  return known ?? ensureSession(store, { ...place, title: '', body: '', text_at: 0 });
}

/** A plain answer is routed only while its question is open, which it no longer is. */
function giveAnswers(
  coordinator: Coordinator,
  session: SessionRow,
  shown: ShownWork[],
  readings: Evidence['readings'],
): void {
  const { store, config } = coordinator;
  const latest = shown.at(-1);
  const reading = latest && readings.get(issueRef(latest.repo_id, latest.number));
  if (!latest?.question || !reading || hasEnded(latest.status)) return;
  const { checkpoint, question } = latest;
  const answers = reading.entries
    .filter((entry) => entry.kind === 'comment')
    .filter(({ actor }) => isWriter(config, reading.writers, actor))
    .filter(({ source, id, comment_id }) =>
      checkpoint
        ? checkpoint.triggers.includes(triggerKey({ source, source_id: id }))
        : comment_id > question.comment_id,
    );
  giveComments(store, session, answers);
}
