import type { Store } from './store.ts';

export interface Seen {
  /** The timeline entries already routed. An edit to one is never read. */
  entry_ids: number[];
  /** The issue's `updated_at` up to which nothing can have been missed. */
  settled_at: number;
}

export function getSeen(store: Store, repoId: number, number: number): Seen | undefined {
  const sql = 'SELECT entry_ids, settled_at FROM issue_seen WHERE repo_id = ? AND number = ?';
  const row = store.get<{ entry_ids: string; settled_at: number }>(sql, repoId, number);
  return row && { ...row, entry_ids: JSON.parse(row.entry_ids) };
}

export function setSeen(store: Store, repoId: number, number: number, { entry_ids, settled_at }: Seen): void {
  store.run(
    'INSERT OR REPLACE INTO issue_seen VALUES (?, ?, ?, ?)',
    repoId,
    number,
    JSON.stringify(entry_ids),
    settled_at,
  );
}
