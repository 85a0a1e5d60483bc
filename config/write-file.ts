import { randomUUID } from 'node:crypto';
import { existsSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';

/** A reader sees the old file or the new one, never half. With `linkSync` to `place` it, it replaces none. */
export function writeWhole(file: string, text: string, mode?: number, place = renameSync): void {
  const draft = join(dirname(file), `.${basename(file)}.${randomUUID()}.tmp`);
  try {
    writeFileSync(draft, text, { mode, flush: true });
    place(draft, file);
  } finally {
    if (existsSync(draft)) rmSync(draft);
  }
}
