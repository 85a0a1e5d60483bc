import { DAY_MS } from '../core/period.ts';
import { ENDED_STATUSES, type Status } from '../core/work-item.ts';
import type { Delivery } from './deliveries.ts';
import type { SessionRow } from './sessions.ts';
import type { Store } from './store.ts';
import type { WorkItemRow } from './work-items.ts';

// What the background loops and the metrics ask of the database.

export function countIn(store: Store, table: 'work_item' | 'delivery', status: Status | Delivery['status']): number {
  return store.get<{ n: number }>(`SELECT count(*) AS n FROM ${table} WHERE status = ?`, status)?.n ?? 0;
}

export type KeyedItem = WorkItemRow & { seq: number; key: string };

/** Work items with their workflow ids, oldest first. */
export function itemsIn(store: Store, statuses: Status[], after = 0, limit = -1): KeyedItem[] {
  return store.all(
    `SELECT w.*, s.key FROM work_item w JOIN session s ON s.id = w.session_id
     WHERE w.status IN (SELECT value FROM json_each(?)) AND +w.seq > ? ORDER BY +w.seq LIMIT ?`,
    JSON.stringify(statuses),
    after,
    limit,
  );
}

/** Open sessions with no work, in which nothing has happened since `since`. */
export function idleSessions(store: Store, since: number): { id: string }[] {
  return store.all(
    `SELECT s.id FROM session s LEFT JOIN work_item w ON w.id = s.work_item_id WHERE s.state = 'open' AND s.active_at < ?
     AND coalesce(w.status, 'refused') IN (SELECT value FROM json_each(?))`,
    since,
    JSON.stringify(ENDED_STATUSES),
  );
}

export function sessionsWithOpenPulls(store: Store, activeSince: number, afterId: string, limit: number): SessionRow[] {
  const sql =
    "SELECT * FROM session WHERE state = 'open' AND active_at > ? AND pull_state = 'open' AND id > ? ORDER BY id LIMIT ?";
  return store.all(sql, activeSince, afterId, limit);
}

interface StatusChange {
  workflow_id: string;
  work_item_id: string;
  status: Status;
  reason: string | null;
}

export function statusChanges(store: Store, after: number, upTo: number): StatusChange[] {
  return store.all(
    `SELECT s.key AS workflow_id, e.work_item_id, data ->> 'status' AS status, data ->> 'reason' AS reason
     FROM event e JOIN work_item w ON w.id = e.work_item_id JOIN session s ON s.id = w.session_id
     WHERE e.seq > ? AND e.seq <= ? AND +e.type IN ('work_item.created', 'work_item.status') ORDER BY e.seq`,
    after,
    upTo,
  );
}

interface TroubleEvent {
  seq: number;
  id: string;
  type: string;
  at: number;
  name: string;
  reason: string;
}

export function troubleEvents(store: Store, types: string[], after: number): TroubleEvent[] {
  return store.all(
    `SELECT seq, id, type, at, data ->> 'name' AS name, data ->> 'reason' AS reason FROM event INDEXED BY event_by_type
     WHERE type IN (SELECT value FROM json_each(?)) AND seq > ? ORDER BY seq LIMIT 50`,
    JSON.stringify(types),
    after,
  );
}

export function hasSentWebhooks(store: Store, repoId: number): boolean {
  return store.get("SELECT 1 FROM delivery WHERE repo_id = ? AND event <> 'poll'", repoId) !== undefined;
}

export function isPollBeingRetried(store: Store, repoId: number, number: number): boolean {
  const sql =
    "SELECT 1 FROM delivery WHERE repo_id = ? AND number = ? AND event = 'poll' AND status = 'pending' AND tries > 0";
  return store.get(sql, repoId, number) !== undefined;
}

/** For a day, a delivery that failed by using up its tries gets one more whenever its wait is over. */
export function retryExhaustedDeliveries(store: Store, maxTries: number): void {
  const sql =
    "UPDATE delivery SET status = 'pending' WHERE status = 'failed' AND tries >= ? AND retry_at <= ? AND received_at > ?";
  if (store.run(sql, maxTries, store.now(), store.now() - DAY_MS) > 0) store.announce('delivery');
}
