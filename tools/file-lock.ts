import { setTimeout as sleep } from 'node:timers/promises';
import { codeOf } from '../core/errors.ts';

export type Unlock = () => void;

/**
 * Takes a lock that the kernel drops when its holder dies, or gives undefined after `patienceMs`.
 * Node has no flock, so an empty SQLite file stands in. The lock lasts only while the result is kept.
 */
export async function lockFile(path: string, patienceMs: number): Promise<Unlock | undefined> {
  const { default: Database } = await import('better-sqlite3');
  const database = new Database(path, { timeout: 0 });
  const deadline = Date.now() + patienceMs;
  for (;;) {
    try {
      database.exec('BEGIN IMMEDIATE');
      return () => void database.close();
    } catch (error) {
      const busy = codeOf(error) === 'SQLITE_BUSY';
      if (!busy || Date.now() >= deadline) {
        database.close();
        if (busy) return undefined;
        throw error;
      }
    }
    await sleep(100);
  }
}
