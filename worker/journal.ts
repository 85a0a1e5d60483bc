import { lastEventSeq } from '../store/events.ts';
import { type Stoppable, startLoop } from '../tools/loop.ts';
import type { HomeWorker } from './home.ts';

interface StatusChange {
  workflow_id: string;
  work_item_id: string;
  status: string;
  reason: string | null;
}

/** Logs each change of a work item's status with its workflow id, whichever process made it. */
export function startJournal({ store, log }: Pick<HomeWorker, 'store' | 'log'>): Stoppable {
  let after = lastEventSeq(store);
  const loop = startLoop('journal', 1000, log, () => {
    const upTo = lastEventSeq(store);
    const changes = store.all<StatusChange>(
      `SELECT s.key AS workflow_id, e.work_item_id, data ->> 'status' AS status, data ->> 'reason' AS reason
       FROM event e JOIN work_item w ON w.id = e.work_item_id JOIN session s ON s.id = w.session_id
       WHERE e.seq > ? AND e.seq <= ? AND +e.type IN ('work_item.created', 'work_item.status') ORDER BY e.seq`,
      after,
      upTo,
    );
    for (const change of changes) log.info(change, `The work item is ${change.status}.`);
    after = upTo;
  });
  store.changes.on('queue', loop.ring);
  return loop;
}
