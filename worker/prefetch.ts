import { existsSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Host } from '../activities/host.ts';
import { typeSettings } from '../forge/bots.ts';
import { remoteOf } from '../forge/git.ts';
import { getSession } from '../store/sessions.ts';
import type { Store } from '../store/store.ts';
import { unsignalledTriggers } from '../store/triggers.ts';
import type { Stoppable } from '../tools/loop.ts';

/** Starting git blocks this process for a moment, so the workflow's signal leaves first. */
const SIGNAL_MS = 3;

/**
 * Fetches a new request's repository while its workflow starts and passes the gate. It is only a head start: the run
 * fetches again if this one is too old or has failed, and reports the fault.
 */
export function startPrefetch(store: Store, host: Host): Stoppable {
  async function prefetch(): Promise<void> {
    for (const { session_id, command, created_at } of unsignalledTriggers(store, 10)) {
      const { type, repo, repo_id, branch, is_pull } = getSession(store, session_id ?? '');
      const mirror = host.mirrorOf(repo_id);
      if (command.kind !== 'request' || branch || is_pull || !existsSync(mirror.folder)) continue;
      await sleep(SIGNAL_MS);
      const remote = remoteOf(host.config, typeSettings(host.config, type), repo);
      await mirror.fetch(remote, { since: created_at });
    }
  }
  const listener = () => void prefetch().catch(() => {});
  store.changes.on('trigger', listener);
  return { stop: async () => void store.changes.off('trigger', listener) };
}
