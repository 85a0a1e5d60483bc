import { existsSync } from 'node:fs';
import { copyFile, link, mkdir, realpath } from 'node:fs/promises';
import { userInfo } from 'node:os';
import { basename, join } from 'node:path';
import { ConflictError } from '../../core/errors.ts';
import { runProgram } from '../../tools/run-program.ts';

/** Where Gitea runs, and as whom. */
export interface ForgeHome {
  folder: string;
  program: string;
  user: string;
  ids: { uid?: number; gid?: number };
  /** Called before Gitea runs. */
  open(): Promise<void>;
  /** Called after it has stopped; all its files are then in the caller's folder. */
  close(): Promise<void>;
}

/** Gitea refuses to run as root, so root runs it as `nobody`, who may reach neither `parent` nor `program`. */
export async function forgeHome(parent: string, program: string): Promise<ForgeHome> {
  const kept = join(parent, 'gitea');
  if (existsSync(kept)) throw new ConflictError(`${kept} already holds a forge. Delete it, or use another folder.`);
  await mkdir(kept, { recursive: true, mode: 0o755 });
  if (process.getuid?.() !== 0) {
    const nothing = async () => {};
    return { folder: kept, program, user: userInfo().username, ids: {}, open: nothing, close: nothing };
  }

  const user = 'nobody';
  const ids = { uid: Number(await runProgram('id', ['-u', user])), gid: Number(await runProgram('id', ['-g', user])) };
  const reaches = (path: string) =>
    runProgram('/bin/sh', ['-c', 'test -x "$1"', 'sh', path], { ...ids, cwd: '/' }).then(
      () => true,
      () => false,
    );
  const folder = (await reaches(parent)) ? kept : `/tmp/forgehand-forge-${crypto.randomUUID()}`;
  await runProgram('chown', [`${ids.uid}:${ids.gid}`, kept]);
  await runProgram('chmod', ['700', kept]);

  const isCopied = !(await reaches(program));
  if (isCopied) {
    const [source, copy] = [await realpath(program), join(kept, basename(program))];
    await link(source, copy).catch(() => copyFile(source, copy));
  }
  const move = async (from: string, to: string) => {
    if (from !== to && existsSync(from)) await runProgram('mv', ['-T', from, to]);
  };
  return {
    folder,
    program: isCopied ? join(folder, basename(program)) : program,
    user,
    ids,
    open: () => move(kept, folder),
    close: () => move(folder, kept),
  };
}
