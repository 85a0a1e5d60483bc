import { existsSync } from 'node:fs';
import type { Host } from '../activities/host.ts';
import { isFirstWork } from '../activities/sandbox/first-looks.ts';
import { getSession } from '../store/sessions.ts';
import type { Store } from '../store/store.ts';
import { unsignalledTriggers } from '../store/triggers.ts';
import type { Stoppable } from '../tools/loop.ts';

/**
 * Fetches a new request's repository while its workflow starts and passes the gate. It is only a head start: the run
 * looks again if this look is too old or has failed, and reports the fault.
 */
export function startPrefetch(store: Store, host: Host): Stoppable {
  async function prefetch(): Promise<void> {
    const trigger = unsignalledTriggers(store, 100).findLast(({ command }) => command.kind === 'request');
    const session = trigger?.session_id && getSession(store, trigger.session_id);
    const bot = session && host.config.types[session.type];
    // No repository is cloned for a request that the gate may refuse, or another host may take.
    if (bot && isFirstWork(session) && existsSync(host.mirrorOf(session.repo_id).folder))
      await host.firstLooks.at(session.repo_id, bot, trigger.created_at);
  }
  const listener = () => void prefetch().catch(() => {});
  store.changes.on('trigger', listener);
  return { stop: async () => void store.changes.off('trigger', listener) };
}
