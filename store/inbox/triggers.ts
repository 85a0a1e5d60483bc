import { randomUUID } from 'node:crypto';
import { BATCHED_CAUSES, type Command, type Origin } from '../../core/command.ts';
import { ensureCompany } from '../agents/companies.ts';
import { appendEvent } from '../events.ts';
import type { Store } from '../store.ts';
import type { SessionRow } from '../work/sessions.ts';

/** A request with one of `BATCHED_CAUSES` waits until none has followed for this long, but not for ever. */
const BATCH = { pauseMs: 5000, maxMs: 60_000 };

export interface Trigger {
  seq: number;
  id: string;
  company_id: string;
  session_id: string | null;
  source: 'timeline' | 'issue' | 'ci' | 'git' | 'command_line' | 'schedule' | 'signal';
  source_id: string;
  actor: string;
  command: Command;
  origin: Origin | null;
  status: 'pending' | 'signalled' | 'handled' | 'ignored';
  outcome: string | null;
  work_item_id: string | null;
  created_at: number;
}

export type NewTrigger = Pick<Trigger, 'source' | 'source_id' | 'actor' | 'command'> & { id?: string; origin?: Origin };

type Stored = Omit<Trigger, 'command' | 'origin'> & { command: string; origin: string | null };

function select(store: Store, condition: string, ...values: (string | number)[]): Trigger[] {
  return store
    .all<Stored>(`SELECT * FROM "trigger" WHERE ${condition}`, ...values)
    .map((row) => ({ ...row, command: JSON.parse(row.command), origin: JSON.parse(row.origin ?? 'null') }));
}

function insert(store: Store, trigger: NewTrigger, columns: Record<string, string | number>): string | null {
  const { id = randomUUID() } = trigger;
  const json = {
    command: JSON.stringify(trigger.command),
    origin: trigger.origin ? JSON.stringify(trigger.origin) : null,
  };
  return store.insert('trigger', { ...trigger, ...json, ...columns, id, created_at: store.now() }) ? id : null;
}

/** Returns the new trigger's id, or null when it was stored before. */
export function addTrigger(store: Store, session: SessionRow, trigger: NewTrigger): string | null {
  const { id: session_id, company_id, repo_id, type } = session;
  // A signal is stored by the workflow itself, so the workflow need not be signalled again.
  const status = trigger.source === 'signal' ? 'signalled' : 'pending';
  store.announce('trigger');
  return insert(store, trigger, { session_id, company_id, repo_id, type, status });
}

/** Keeps a request that starts nothing, so that an operator can see why. */
export function recordIgnored(
  store: Store,
  place: { repo_id: number; repo: string; type: string },
  trigger: NewTrigger,
  reason: string,
): void {
  const { repo_id, repo, type } = place;
  const company_id = ensureCompany(store, repo);
  if (!insert(store, trigger, { company_id, repo_id, type, status: 'ignored', outcome: reason })) return;
  const data = { repo, number: trigger.origin?.number, type, kind: trigger.command.kind, reason };
  appendEvent(store, { type: 'trigger.ignored', actor: trigger.actor, company_id, data });
}

export function getTrigger(store: Store, id: string): Trigger | undefined {
  return select(store, 'id = ?', id)[0];
}

export function nextUnread(store: Store, sessionId: string): Trigger | undefined {
  return select(store, "session_id = ? AND status IN ('pending', 'signalled') ORDER BY seq LIMIT 1", sessionId)[0];
}

export function unreadTriggers(store: Store, sessionId: string): Trigger[] {
  return select(store, "session_id = ? AND status IN ('pending', 'signalled') ORDER BY seq", sessionId);
}

/** Whether the session has had a request other than for a review that the repository's settings start. */
export function wasAsked(store: Store, sessionId: string): boolean {
  const sql = `SELECT 1 FROM "trigger" WHERE session_id = ? AND command ->> 'cause' <> 'auto_review'`;
  return store.get(sql, sessionId) !== undefined;
}

/** Whether the session has taken a request that was made after this trigger, by the forge's clock. */
export function hasLaterRequest(store: Store, { session_id, origin }: Trigger): boolean {
  const sql = `SELECT 1 FROM "trigger" WHERE session_id = ? AND status = 'handled'
    AND command ->> 'kind' = 'request' AND origin ->> 'at' > ? AND origin ->> 'number' <> ?`;
  return origin !== null && store.get(sql, session_id, origin.at, origin.number) !== undefined;
}

export function unsignalledTriggers(store: Store, limit: number): Trigger[] {
  const isBatched = "status = 'pending' AND command ->> 'cause' IN (SELECT value FROM json_each(?))";
  const waiting = `SELECT session_id FROM "trigger" WHERE ${isBatched}
    GROUP BY session_id HAVING max(created_at) > ? AND min(created_at) > ?`;
  const [causes, now] = [JSON.stringify(BATCHED_CAUSES), store.now()];
  return select(
    store,
    `status = 'pending' AND NOT coalesce(${isBatched} AND session_id IN (${waiting}), 0) ORDER BY seq LIMIT ?`,
    ...[causes, causes, now - BATCH.pauseMs, now - BATCH.maxMs, limit],
  );
}

export function markSignalled(store: Store, id: string): void {
  store.run(`UPDATE "trigger" SET status = 'signalled' WHERE id = ? AND status = 'pending'`, id);
}

/** A signal can be lost with its workflow; these are sent again. */
export function resendUnread(store: Store, olderThan: number): void {
  const sql = `UPDATE "trigger" SET status = 'pending' WHERE status = 'signalled' AND created_at < ?`;
  if (store.run(sql, olderThan) > 0) store.announce('trigger');
}
