import { existsSync, readdirSync, statSync } from 'node:fs';
import { chmod, copyFile, mkdir, mkdtemp, open, rename, rm, writeFile } from 'node:fs/promises';
import { basename, dirname, join, resolve } from 'node:path';
import Database from 'better-sqlite3';
import { create } from 'tar';
import { causeOf } from '../../config/read-file.ts';
import { ConflictError, codeOf, InputError, UserError } from '../../core/errors.ts';
import { type Lock, lockStateDir } from '../lock.ts';
import { databaseFile, openStore } from '../store.ts';
import { checksum, damageIn, FORMAT, MANIFEST, type Manifest, unpackVerified } from './archive.ts';
import { markRestored } from './pending.ts';

const ALL_PAGES = 0x7fffffff;
const DATABASE_FILE = /\.db(?:-wal|-shm|-journal)?$/;

function temporalFiles(stateDir: string): string[] {
  const folder = join(stateDir, 'temporal');
  const names = existsSync(folder) ? readdirSync(folder) : [];
  return names.filter((name) => DATABASE_FILE.test(name)).map((name) => `temporal/${name}`);
}

async function copyDatabase(from: string, to: string): Promise<void> {
  const db = new Database(from, { fileMustExist: true, timeout: 10_000 });
  try {
    // In one step: a copy made in many starts over at each write, and a busy service would never let it end.
    await db.backup(to, { progress: () => ALL_PAGES });
  } finally {
    db.close();
  }
  const damage = damageIn(to);
  if (damage) throw new UserError(`${from} is damaged (${damage}), so no backup was made. Restore an earlier one.`);
}

async function flush(path: string): Promise<void> {
  const handle = await open(path);
  await handle.sync().finally(() => handle.close());
}

export interface Backup {
  file: string;
  bytes: number;
  contents: string[];
}

/** Safe while the service runs. The archive appears whole or not at all. */
export async function backUp(
  stateDir: string,
  target: string,
  options: { version: string; force?: boolean },
): Promise<Backup> {
  const file = resolve(target);
  checkTarget(stateDir, file, options.force);
  let staging: string | undefined;
  try {
    staging = await mkdtemp(join(dirname(file), `.${basename(file)}-`));
    const manifest = await copyState(stateDir, staging, options.version);
    const contents = Object.keys(manifest.files);
    const draft = join(staging, 'archive');
    await writeFile(join(staging, MANIFEST), JSON.stringify(manifest, null, 2));
    await create({ file: draft, cwd: staging, gzip: true, portable: true }, [MANIFEST, ...contents]);
    await chmod(draft, 0o600);
    await flush(draft);
    await rename(draft, file);
    return { file, bytes: statSync(file).size, contents };
  } catch (error) {
    if (error instanceof UserError) throw error;
    throw new UserError(`Cannot back up ${stateDir} to ${file} (${causeOf(error)}). Check both places and the disk.`);
  } finally {
    if (staging) await rm(staging, { recursive: true, force: true });
  }
}

function checkTarget(stateDir: string, file: string, force = false): void {
  if (!existsSync(databaseFile(stateDir))) {
    throw new InputError(`${stateDir} has no agents.db, so there is nothing to back up. Check --state-dir.`);
  }
  if (!existsSync(dirname(file))) throw new InputError(`There is no folder ${dirname(file)}. Create it first.`);
  const existing = statSync(file, { throwIfNoEntry: false });
  if (!existing) return;
  const inodeOf = (path: string) => statSync(join(stateDir, path), { throwIfNoEntry: false })?.ino;
  const isState = stateFiles(stateDir).some((path) => inodeOf(path) === existing.ino);
  if (!existing.isFile() || isState) throw new InputError(`${file} cannot be the archive. Name a new file.`);
  if (!force) throw new ConflictError(`${file} already exists. Name a new file, or add --force to replace it.`);
}

async function copyState(stateDir: string, staging: string, version: string): Promise<Manifest> {
  const manifest: Manifest = { format: FORMAT, version, created_at: Date.now(), files: {} };
  // Temporal first, so that the ledger knows of everything that a workflow's history does.
  const paths = [...temporalFiles(stateDir).filter((path) => path.endsWith('.db')), 'agents.db', 'admin.token'];
  await mkdir(join(staging, 'temporal'));
  for (const path of paths.filter((path) => existsSync(join(stateDir, path)))) {
    const copy = join(staging, path);
    await (path.endsWith('.db') ? copyDatabase : copyFile)(join(stateDir, path), copy);
    await chmod(copy, 0o600);
    manifest.files[path] = await checksum(copy);
  }
  return manifest;
}

/**
 * What a restore replaces. A journal left behind would be applied to the wrong database.
 * One may be gone a moment later: SQLite removes it when the last command that has the database open ends.
 */
function stateFiles(stateDir: string): string[] {
  const own = ['agents.db', 'agents.db-wal', 'agents.db-shm', 'agents.db-journal', 'admin.token'];
  return [...own.filter((path) => existsSync(join(stateDir, path))), ...temporalFiles(stateDir)];
}

export interface Restored {
  created_at: number;
  contents: string[];
  /** The folder that holds the files that were replaced, if there were any. */
  replaced: string | null;
}

export async function restore(stateDir: string, archive: string, actor: string): Promise<Restored> {
  const locks: Lock[] = [];
  let staging: string | undefined;
  try {
    for (const role of ['api', 'worker'] as const) locks.push(lockForRestore(stateDir, role));
    staging = await mkdtemp(join(stateDir, '.restore-'));
    const { created_at, files } = await unpackVerified(resolve(archive), staging);
    const now = prepareDatabase(staging, created_at, actor);
    const contents = Object.keys(files);
    const replaced = await swapIn(stateDir, staging, contents, now);
    return { created_at, contents, replaced };
  } finally {
    if (staging) await rm(staging, { recursive: true, force: true });
    for (const lock of locks) lock.release();
  }
}

function lockForRestore(stateDir: string, role: 'api' | 'worker'): Lock {
  try {
    return lockStateDir(stateDir, role);
  } catch (error) {
    if (!(error instanceof ConflictError)) throw error;
    throw new ConflictError(`Forgehand is running on ${stateDir}. Stop it, then restore. Nothing was changed.`);
  }
}

function prepareDatabase(staging: string, backupAt: number, actor: string): number {
  const store = openStore(staging);
  store.transaction(() => markRestored(store, backupAt, actor));
  store.close();
  return store.now();
}

/** Moves the old files aside and the new ones in. If a move fails, the earlier ones are undone. */
async function swapIn(stateDir: string, staging: string, contents: string[], now: number): Promise<string | null> {
  const old = stateFiles(stateDir);
  const kept = join(stateDir, `replaced-${new Date(now).toISOString().replaceAll(':', '-')}`);
  const moves = [
    ...old.map((path) => ({ from: join(stateDir, path), to: join(kept, path), mayBeGone: true })),
    ...contents.map((path) => ({ from: join(staging, path), to: join(stateDir, path), mayBeGone: false })),
  ];
  for (const path of contents) {
    await chmod(join(staging, path), 0o600);
    await flush(join(staging, path));
  }
  const done: typeof moves = [];
  try {
    for (const move of moves) {
      await mkdir(dirname(move.to), { recursive: true, mode: 0o700 });
      try {
        await rename(move.from, move.to);
        done.unshift(move);
      } catch (error) {
        if (!move.mayBeGone || codeOf(error) !== 'ENOENT') throw error;
      }
    }
  } catch (error) {
    for (const { from, to } of done) await rename(to, from);
    throw new UserError(`Cannot restore into ${stateDir} (${causeOf(error)}). Its files are as they were.`);
  }
  await flush(stateDir);
  return old.length > 0 ? kept : null;
}
