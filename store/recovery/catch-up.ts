import type { Config } from '../../config/config.ts';
import { triggerKey } from '../../core/checkpoint.ts';
import { issueRef } from '../../core/ledger.ts';
import { LOST_IN_RESTORE } from '../../core/lifecycle/wording.ts';
import { openingTrigger, type ShownWork, takenTriggers } from '../../core/shown-work.ts';
import { paragraphs } from '../../core/text.ts';
import { hasEnded, isActive, type Status } from '../../core/work-item.ts';
import { unreadTriggers } from '../inbox/triggers.ts';
import { applyEvent, applyItemEvent } from '../lifecycle/apply-event.ts';
import { postComment, touchStatusComment } from '../outbox.ts';
import { pendingApproval } from '../policy/approvals.ts';
import type { Store } from '../store.ts';
import { recordArtifact } from '../work/artifacts.ts';
import { addMessage, closeMessages, FORGEHAND, listMessages, markDelivered } from '../work/messages.ts';
import { getSession, type SessionRow } from '../work/sessions.ts';
import { currentItem, getWorkItem, itemsIn, logItemEvent, type WorkItemRow } from '../work/work-items.ts';
import { recordLostAttempts, recordLostCost } from './checkpoints.ts';
import { restoredAt } from './pending.ts';

// Writes what the forge shows into a restored ledger. Call each inside a transaction.

export interface ShownPull {
  number: number;
  url: string;
  state: 'open' | 'closed' | 'merged';
  branch: string;
  head: string;
}

function restoreStatus(store: Store, config: Config, itemId: string, status: Status, reason?: string): void {
  applyItemEvent(store, config, itemId, { kind: 'restored', status, reason, restored_at: restoredAt(store) });
}

/** Runs that were under way at the backup have ended, so they are queued again. This also ends their leases. */
export function requeueRunning(store: Store, config: Config): void {
  for (const { id } of itemsIn(store, ['running'])) restoreStatus(store, config, id, 'queued');
}

/** Also finds one that an earlier restore reopened, and whose comment has not been edited since. */
export function knownItem(store: Store, { item_id, comment_id, type, checkpoint }: ShownWork): WorkItemRow | undefined {
  const sql = `SELECT w.* FROM post p JOIN work_item w ON w.id = p.work_item_id JOIN "trigger" t ON t.id = w.trigger_id
    WHERE p.kind = 'status' AND comment_id = ? AND t.type = ? AND coalesce(? = t.source || ':' || t.source_id, 1)`;
  return (
    store.get('SELECT * FROM work_item WHERE id = ?', item_id) ??
    store.get(sql, comment_id, type, checkpoint?.opened_by ?? null)
  );
}

/** Opens a work item that began after the backup, by its request, which must have been routed again. */
export function reopenLostItem(
  store: Store,
  config: Config,
  session: SessionRow,
  shown: ShownWork,
): WorkItemRow | undefined {
  const trigger = openingTrigger(shown, unreadTriggers(store, session.id));
  if (!trigger) return undefined;
  const earlier = currentItem(store, session);
  // A session opens work only when its last has ended, though that one's comment may not say so.
  if (earlier && !hasEnded(earlier.status)) restoreStatus(store, config, earlier.id, 'cancelled');
  applyEvent(store, config, session.id, { kind: 'trigger', trigger, superseded: false, asked_in_comment: null });
  const item = currentItem(store, getSession(store, session.id));
  return item?.id === earlier?.id ? undefined : item;
}

/** For unfinished work whose request is not on the forge, such as one from the command line. */
export function reportLostItem(store: Store, session: SessionRow, { item_id, number, comment_id }: ShownWork): void {
  const status = { session_id: session.id, key: `status:${item_id}`, kind: 'status', number, comment_id };
  store.insert('post', { ...status, text: LOST_IN_RESTORE.status });
  postComment(store, session.id, number, `lost:${item_id}`, LOST_IN_RESTORE.notice);
}

/** `since` is the time up to which the ledger takes precedence over the forge. */
export function catchUpItem(
  store: Store,
  config: Config,
  item: WorkItemRow,
  shown: ShownWork,
  since: number,
  pull?: ShownPull,
): void {
  const { item_id, status, is_inferred, checkpoint, question } = shown;
  store.run('UPDATE post SET comment_id = ? WHERE key = ?', shown.comment_id, `status:${item.id}`);
  recordLostCost(store, item, shown);
  if (shown.changed_at <= since) return;

  logItemEvent(store, item, 'work_item.recovered', { status, is_inferred, former_id: item_id });
  touchStatusComment(store, item);
  if (pull) linkOwnPull(store, item, pull);
  for (const { number, url } of shown.children)
    recordArtifact(store, item, { kind: 'issue', ref: issueRef(shown.repo_id, number), url });
  if (checkpoint?.approval && checkpoint.approval === pendingApproval(store, item.id)?.id) return;

  if (status === 'completed') markAllRead(store, item.session_id);
  restoreStatus(store, config, item.id, status, shown.reason);
  recordLostAttempts(store, item, shown);
  if (checkpoint?.step) applyItemEvent(store, config, item.id, { kind: 'escalation_restored', step: checkpoint.step });
  if (question && isActive(status)) {
    const text = paragraphs('Earlier in this work you asked:', question.text);
    addMessage(store, item.session_id, `comment:${question.comment_id}`, { author: FORGEHAND, kind: 'context', text });
  }
  if (!item.agent && checkpoint?.agent) store.update('work_item', item.id, { agent: checkpoint.agent });
}

function linkOwnPull(store: Store, item: WorkItemRow, { number, url, state, branch, head }: ShownPull): void {
  const { id, repo_id, pull_number } = getSession(store, item.session_id);
  const heads = { local_head: null, signed_head: null, pushed_head: head };
  if (number >= (pull_number ?? 0))
    store.update('session', id, { branch, pull_number: number, pull_state: state, ...heads });
  store.update('work_item', item.id, { pull_request: url });
  recordArtifact(store, item, { kind: 'pull_request', ref: issueRef(repo_id, number), url });
}

/** The next conversation gets them as history, not as tasks. */
function markAllRead(store: Store, sessionId: string): void {
  const read = listMessages(store, sessionId, 'waiting').filter(({ kind }) => kind !== 'note');
  markDelivered(
    store,
    sessionId,
    read.map(({ tag }) => tag),
  );
  closeMessages(store, sessionId);
}

/** Marks as handled the unread triggers that the shown work had taken. The others stay for the workflow. */
export function catchUpTriggers(store: Store, config: Config, sessionId: string, shown: ShownWork[]): void {
  const { work_item_id } = getSession(store, sessionId);
  const item = work_item_id ? getWorkItem(store, work_item_id) : undefined;
  const latest = shown.at(-1)?.checkpoint;
  const taken = takenTriggers(shown, unreadTriggers(store, sessionId));
  for (const trigger of taken) {
    const is_current = latest ? latest.triggers.includes(triggerKey(trigger)) : trigger.command.kind !== 'extend';
    applyEvent(store, config, sessionId, { kind: 'trigger_restored', trigger, is_current });
  }
  if (item?.status === 'completed' && taken.length > 0) markAllRead(store, sessionId);
}
