import { constants } from 'node:fs';
import { type FileHandle, open } from 'node:fs/promises';
import { codeOf } from '../../core/errors.ts';

/** Opens a file that a container wrote. A link, a pipe or a device counts as no file. */
export async function openUntrusted(path: string): Promise<FileHandle | null> {
  try {
    const file = await open(path, constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK);
    if ((await file.stat()).isFile()) return file;
    await file.close();
    return null;
  } catch (error) {
    if (['ENOENT', 'ELOOP', 'ENXIO', 'EACCES'].includes(codeOf(error) ?? '')) return null;
    throw error;
  }
}

export async function readUntrusted(
  path: string,
  maxBytes: number,
): Promise<{ text: string; changedAt: number } | null> {
  const file = await openUntrusted(path);
  if (!file) return null;
  try {
    const { size, mtimeMs } = await file.stat();
    const { buffer, bytesRead } = await file.read({ buffer: Buffer.alloc(Math.min(size, maxBytes)) });
    return { text: buffer.toString('utf8', 0, bytesRead), changedAt: mtimeMs };
  } finally {
    await file.close();
  }
}

const CHUNK_BYTES = 256 * 1024;
const MIN_LINE_BYTES = 10;
const NEWLINE = 10;
const NOTHING = Buffer.alloc(0);
const MAX_LINE_BYTES = 2 * 1024 * 1024;

/** Follows a growing file line by line, in bounded memory. A line too long or too short for an event is left out. */
export class LineFollower {
  offset = 0;
  readonly #path: string;
  readonly #chunk = Buffer.allocUnsafe(CHUNK_BYTES);
  #partial: Buffer | null = NOTHING;

  constructor(path: string) {
    this.#path = path;
  }

  /** The whole lines of the next chunk, each with the offset of its end; null at the end of the file. */
  async next(): Promise<{ text: string; end: number }[] | null> {
    const file = await openUntrusted(this.#path);
    if (!file) return null;
    const { bytesRead } = await file.read(this.#chunk, 0, CHUNK_BYTES, this.offset).finally(() => file.close());
    if (bytesRead === 0) return null;

    const chunk = this.#chunk.subarray(0, bytesRead);
    const lines = [];
    let start = 0;
    for (let end = chunk.indexOf(NEWLINE); end >= 0; end = chunk.indexOf(NEWLINE, start)) {
      if (this.#partial && this.#partial.length + end - start >= MIN_LINE_BYTES)
        lines.push({
          text: Buffer.concat([this.#partial, chunk.subarray(start, end)]).toString(),
          end: this.offset + end,
        });
      this.#partial = NOTHING;
      start = end + 1;
    }
    const fits = this.#partial && this.#partial.length + bytesRead - start <= MAX_LINE_BYTES;
    this.#partial = fits && this.#partial ? Buffer.concat([this.#partial, chunk.subarray(start)]) : null;
    this.offset += bytesRead;
    return lines;
  }
}
