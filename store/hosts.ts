import type { HostReport } from '../core/ledger.ts';
import type { Store } from './store.ts';

export const HOST_HEARTBEAT_MS = 3000;
/** A host that has been silent this long is taken for gone. */
const HOST_SILENCE_MS = 15_000;

export interface Host {
  id: string;
  name: string;
  capacity: number;
  draining: number;
  seen_at: number;
  running: number;
}

export function recordHeartbeat(store: Store, { id, name, capacity, draining }: HostReport): void {
  store.run('INSERT OR REPLACE INTO host VALUES (?, ?, ?, ?, ?)', id, name, capacity, Number(draining), store.now());
}

export function listHosts(store: Store): (Host & { alive: boolean })[] {
  const sql =
    "SELECT *, (SELECT count(*) FROM work_item WHERE status = 'running' AND host = host.id) AS running FROM host";
  return store.all<Host>(sql).map((host) => ({ ...host, alive: host.seen_at > store.now() - HOST_SILENCE_MS }));
}
