import type { Config } from '../../config/config.ts';
import { listReceivers, NOTIFY_URL } from '../../config/receivers.ts';
import {
  INCIDENT_TYPES,
  type LoggedEvent,
  type Notification,
  notificationOf,
  receiverIncident,
  WORK_TYPES,
  type Work,
  wants,
} from '../../core/notifications/notification.ts';
import type { Receiver } from '../../core/notifications/settings.ts';
import { type Redact, redactData } from '../../core/text.ts';
import { eventsOfTypes, lastEventSeq } from '../events.ts';
import { clearIncident } from '../queue/incidents.ts';
import { caughtUpSeq } from '../recovery/pending.ts';
import { setSetting, settleSetting } from '../settings.ts';
import type { Store } from '../store.ts';
import { addressesOf } from './addresses.ts';
import { enqueue } from './outbox.ts';
import { WORK_COLUMNS } from './work.ts';

// The event log is written in the transaction of each change. Each receiver follows it with a cursor, which moves in the
// transaction that queues its messages. So an event gives a receiver one message, whichever process logged it.

const BATCH = 200;
/** The last incident that the service's log has shown. Up to 0.2 it was also how far `notify_url` had been told. */
const LOGGED_UP_TO = 'notified_up_to';

const loggedUpTo = (store: Store) => Number(settleSetting(store, LOGGED_UP_TO, String(lastEventSeq(store))));

/** A new receiver starts at the end of the log. One that the config has dropped takes its unsent messages with it. */
function followConfig(store: Store, receivers: Receiver[]): void {
  const known = store.all<{ id: string }>('SELECT id FROM receiver').map(({ id }) => id);
  for (const { name } of receivers.filter(({ name }) => !known.includes(name)))
    store.insert('receiver', { id: name, seen_seq: name === NOTIFY_URL ? loggedUpTo(store) : lastEventSeq(store) });
  for (const id of known.filter((id) => !receivers.some(({ name }) => name === id))) {
    store.transaction(() => {
      store.run('DELETE FROM receiver WHERE id = ?', id);
      clearIncident(store, receiverIncident(id));
    });
  }
}

function workOf(store: Store, event: { seq: number; work_item_id: string | null; data: Record<string, unknown> }) {
  // Catching up after a restore logs changes that were told of when they first happened. An inferred one may
  // not have been, and a repeat does less harm than silence.
  if (event.seq <= caughtUpSeq(store) && !event.data.is_inferred) return undefined;
  const sql = `SELECT ${WORK_COLUMNS} FROM (SELECT ? AS item_id, ? AS session_id) e LEFT JOIN work_item w ON w.id = e.item_id
    JOIN session s ON s.id = coalesce(w.session_id, e.session_id)`;
  return store.get<Work>(sql, event.work_item_id, String(event.data.session_id));
}

function notificationsAfter(store: Store, config: Config, redact: Redact, types: string[], after: number) {
  const events = eventsOfTypes(store, types, after, BATCH);
  const addresses = addressesOf(store, config);
  const notifications = events.flatMap((event) => {
    // Before the text is cut, which could leave half a secret.
    const logged: LoggedEvent = redactData({ ...event, work: workOf(store, event) }, redact);
    return notificationOf(logged, addresses) ?? [];
  });
  return { notifications, upTo: events.at(-1)?.seq };
}

/** Queues each receiver's messages for the events that it has yet to see. */
export function collectNotifications(store: Store, config: Config, redact: Redact): void {
  const receivers = listReceivers(config);
  followConfig(store, receivers);
  for (const receiver of receivers) {
    const { seen_seq = 0 } =
      store.get<{ seen_seq: number }>('SELECT * FROM receiver WHERE id = ?', receiver.name) ?? {};
    const { notifications, upTo } = notificationsAfter(
      store,
      config,
      redact,
      [...INCIDENT_TYPES, ...WORK_TYPES],
      seen_seq,
    );
    if (upTo === undefined) continue;
    store.lightTransaction(() => {
      for (const one of notifications) if (wants(receiver, one)) enqueue(store, receiver.name, one);
      store.update('receiver', receiver.name, { seen_seq: upTo });
    });
  }
}

/** The incidents that have begun or ended since the last call, for the service's log. */
export function takeIncidentNews(store: Store, config: Config, redact: Redact): Notification[] {
  const { notifications, upTo } = notificationsAfter(store, config, redact, INCIDENT_TYPES, loggedUpTo(store));
  if (upTo !== undefined) setSetting(store, LOGGED_UP_TO, String(upTo));
  return notifications;
}
