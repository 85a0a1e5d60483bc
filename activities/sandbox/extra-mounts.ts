import { existsSync } from 'node:fs';
import { chmod, copyFile, rename } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { LastingError, messageOf } from '../../core/errors.ts';
import { lfsFolder } from '../../forge/lfs.ts';
import type { Mirror } from '../../forge/mirror.ts';
import { findTool } from '../../tools/find-tool.ts';
import type { Host } from '../host.ts';
import type { Mount } from './container-spec.ts';
import type { Extras } from './extras.ts';
import { INSIDE, submoduleObjects } from './job.ts';
import { makeReadableFolder } from './owner.ts';

/** Read-only: the submodules' mirrors, the LFS objects, and git-lfs, which few images have. */
export async function extraMounts(host: Host, mirror: Mirror, extras: Extras, runFolder: string): Promise<Mount[]> {
  const mounts = new Map<string, string>();
  // git-lfs looks for objects beside those that git borrows.
  async function addLfs(of: Mirror, objects: string): Promise<void> {
    makeReadableFolder(lfsFolder(of));
    mounts.set(join(dirname(objects), 'lfs'), lfsFolder(of));
    mounts.set(INSIDE.gitLfs, await copyOfGitLfs(host, runFolder));
  }
  if (extras.lfs) await addLfs(mirror, INSIDE.mirror);
  for (const { repo_id, lfs } of extras.submodules) {
    mounts.set(submoduleObjects(repo_id), join(host.mirrorOf(repo_id).folder, 'objects'));
    if (lfs) await addLfs(host.mirrorOf(repo_id), submoduleObjects(repo_id));
  }
  return [...mounts].map(([to, from]) => ({ from, to }));
}

/** A copy, since mounting a file relabels it on an SELinux host. */
async function copyOfGitLfs({ log }: Host, runFolder: string): Promise<string> {
  const copy = join(runFolder, 'git-lfs');
  if (existsSync(copy)) return copy;
  const program = await findTool('git-lfs', { log: (line) => log.info(line) }).catch((error) => {
    throw new LastingError(`This repository uses LFS. ${messageOf(error)}`);
  });
  await copyFile(program, `${copy}.new`);
  await chmod(`${copy}.new`, 0o755);
  await rename(`${copy}.new`, copy);
  return copy;
}
