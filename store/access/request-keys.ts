import { randomUUID } from 'node:crypto';
import { DAY_MS } from '../../core/period.ts';
import type { Store } from '../store.ts';

const KEPT_MS = DAY_MS;
/** A request that has had no answer for this long died with its process. */
const ABANDONED_MS = 120_000;

export interface RequestKey {
  actor: string;
  key: string;
}

interface EarlierRequest {
  request_id: string;
  fingerprint: string;
  /** JSON. Null until the request has been answered. */
  answer: string | null;
  claimed_at: number;
}

/** Takes the key, or returns the request that has it. A repeat of an unfinished request gets the same id. */
export function claimKey(
  store: Store,
  { actor, key }: RequestKey,
  fingerprint: string,
): { request_id: string } | { earlier: EarlierRequest } {
  return store.transaction(() => {
    const now = store.now();
    store.run('DELETE FROM request_key WHERE created_at < ?', now - KEPT_MS);
    const earlier = store.get<EarlierRequest>('SELECT * FROM request_key WHERE actor = ? AND key = ?', actor, key);
    if (earlier && (earlier.answer !== null || earlier.claimed_at >= now - ABANDONED_MS)) return { earlier };
    const request_id = earlier?.fingerprint === fingerprint ? earlier.request_id : randomUUID();
    forgetKey(store, { actor, key });
    store.insert('request_key', { actor, key, fingerprint, request_id, created_at: now, claimed_at: now });
    return { request_id };
  });
}

export function keepAnswer(store: Store, { actor, key }: RequestKey, answer: string): void {
  store.run('UPDATE request_key SET answer = ? WHERE actor = ? AND key = ?', answer, actor, key);
}

/** Lets a repeat go on at once with a request that may have been stored. */
export function releaseKey(store: Store, { actor, key }: RequestKey): void {
  store.run('UPDATE request_key SET claimed_at = 0 WHERE actor = ? AND key = ?', actor, key);
}

export function forgetKey(store: Store, { actor, key }: RequestKey): void {
  store.run('DELETE FROM request_key WHERE actor = ? AND key = ?', actor, key);
}
