import { randomUUID } from 'node:crypto';
import type { Store } from './store.ts';

export function getSetting(store: Store, key: string): string | undefined {
  return store.get<{ value: string }>('SELECT value FROM setting WHERE key = ?', key)?.value;
}

export function setSetting(store: Store, key: string, value: string): void {
  store.run(
    'INSERT INTO setting (key, value) VALUES (?, ?) ON CONFLICT DO UPDATE SET value = excluded.value',
    key,
    value,
  );
}

/** Keeps the first value ever given, and returns it. */
export function settleSetting(store: Store, key: string, value: string): string {
  if (getSetting(store, key) === undefined) store.insert('setting', { key, value });
  return getSetting(store, key) ?? value;
}

/** Tells this installation's containers and task queues from another's. */
export function installationId(store: Store): string {
  return settleSetting(store, 'installation_id', randomUUID());
}
