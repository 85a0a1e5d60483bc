import { randomUUID } from 'node:crypto';
import {
  existsSync,
  mkdirSync,
  readFileSync,
  realpathSync,
  renameSync,
  rmSync,
  statSync,
  writeFileSync,
} from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { codeOf, InputError, messageOf, UserError } from '../core/errors.ts';

export const MAX_FILE_BYTES = 1_000_000;
export const TOO_LARGE = 'it is larger than 1 MB';

/** Reads UTF-8, or the UTF-16 that PowerShell writes. A byte order mark stays in the text. */
export function decodeText(bytes: Buffer): string {
  if (bytes.length > MAX_FILE_BYTES) throw new InputError(TOO_LARGE);
  const encoding = { fffe: 'utf-16le', feff: 'utf-16be' }[bytes.toString('hex', 0, 2)] ?? 'utf-8';
  try {
    return new TextDecoder(encoding, { fatal: true, ignoreBOM: true }).decode(bytes);
  } catch {
    throw new InputError('it is not UTF-8 text; save it as UTF-8');
  }
}

/** Undefined when there is no such file. An error's message is the reason alone, for the caller to place. */
export function readText(path: string): string | undefined {
  const stats = statSync(path, { throwIfNoEntry: false });
  if (!stats) return undefined;
  if (!stats.isFile()) throw new InputError('it is not a regular file');
  if (stats.size > MAX_FILE_BYTES) throw new InputError(TOO_LARGE);
  return decodeText(readFileSync(path));
}

/** A reader sees the old file or the new one, never half. A link stays a link, and permissions stay. */
export function writeText(path: string, text: string): void {
  const target = existsSync(path) ? realpathSync(path) : path;
  const temporary = join(dirname(target), `.${basename(target)}.${randomUUID()}.tmp`);
  try {
    mkdirSync(dirname(target), { recursive: true });
    writeFileSync(temporary, text, { flush: true, mode: statSync(target, { throwIfNoEntry: false })?.mode });
    renameSync(temporary, target);
  } catch (error) {
    if (existsSync(temporary)) rmSync(temporary);
    throw new UserError(`Cannot write ${path} (${codeOf(error) ?? messageOf(error)}). Check the folder and the disk.`);
  }
}
