import type { HostFolders } from '../activities/sandbox/folders.ts';
import { lastSignOfLife } from '../activities/sandbox/life.ts';
import { attemptsOnTheClock, stopClock } from '../store/attempts.ts';
import type { Store } from '../store/store.ts';

/** A running container touches its boot log every two seconds. */
const DEAD_AFTER_MS = 10_000;

/**
 * Stops the clocks of this host's containers that ended while no worker watched, as in a reboot. It must come before
 * any workflow wakes, which would take the downtime for running time and cap the work.
 */
export function stopClocksOfDeadRuns(store: Store, folders: HostFolders): void {
  for (const id of attemptsOnTheClock(store)) {
    const at = lastSignOfLife(folders.run(id));
    if (at > 0 && store.now() - at > DEAD_AFTER_MS) stopClock(store, id, at);
  }
}
