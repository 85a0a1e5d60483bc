import type { SessionRow } from './sessions.ts';
import type { Store } from './store.ts';

export function sessionsWithOpenPull(store: Store, repoId: number): SessionRow[] {
  return store.all(
    "SELECT * FROM session WHERE repo_id = ? AND pull_number IS NOT NULL AND pull_state = 'open'",
    repoId,
  );
}
