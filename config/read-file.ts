import { readFileSync, statSync } from 'node:fs';
import { codeOf, messageOf } from '../core/errors.ts';
import { decodeText } from '../core/text.ts';

const MAX_BYTES = 1_000_000;

const CAUSES: Record<string, string> = {
  ENOENT: 'no such file',
  ENOTDIR: 'no such file',
  EISDIR: 'it is a folder',
  EACCES: 'permission denied',
};

export function causeOf(error: unknown): string {
  return CAUSES[codeOf(error) ?? ''] ?? messageOf(error);
}

export function readSmallFile(file: string): { bytes: Buffer } | { cause: string } {
  try {
    const stats = statSync(file);
    if (!stats.isFile()) return { cause: stats.isDirectory() ? 'it is a folder' : 'it is not a regular file' };
    return stats.size > MAX_BYTES ? { cause: 'it is larger than 1 MB' } : { bytes: readFileSync(file) };
  } catch (error) {
    return { cause: causeOf(error) };
  }
}

export function readTextFile(file: string): { text: string } | { cause: string } {
  const read = readSmallFile(file);
  if ('cause' in read) return read;
  const text = decodeText(read.bytes);
  return text === null ? { cause: 'it is not UTF-8 or UTF-16 text; save it as UTF-8' } : { text };
}
