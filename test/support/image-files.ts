import { mkdir } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { runProgram } from '../../tools/run-program.ts';

/** A container's own /tmp would hide a cache that is there. */
export const inImage = (path) => path.replace(/^\/tmp\//, '/opt/');

/** Copies this machine's files and folders to their places in the image that is laid out in `root`. */
export async function copyIntoImage(root, paths) {
  for (const path of paths) {
    const target = join(root, inImage(path));
    await mkdir(dirname(target), { recursive: true });
    await runProgram('cp', ['-RLT', path, target]);
  }
}
