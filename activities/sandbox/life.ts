import { lstatSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { OUT_FILES, TIMED_JOBS } from './job.ts';

// When an attempt's container last ran. It can backdate its own files, but not to before the worker last saw it.

const seenFile = (runFolder: string) => join(runFolder, 'seen');

function changedAt(file: string): number {
  try {
    return lstatSync(file).mtimeMs;
  } catch {
    // It is missing, or the agent has closed its folder.
    return 0;
  }
}

export const markSeen = (runFolder: string): void => writeFileSync(seenFile(runFolder), '');

export const lastSeenAt = (runFolder: string): number => changedAt(seenFile(runFolder));

/** 0 where no container has run. */
export function lastSignOfLife(runFolder: string): number {
  const own = TIMED_JOBS.flatMap((job) => [OUT_FILES.boot, OUT_FILES.exit].map((file) => join(runFolder, job, file)));
  return Math.max(lastSeenAt(runFolder), ...own.map(changedAt));
}
