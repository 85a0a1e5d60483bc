import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { appendFileSync, mkdirSync, readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { open } from 'node:fs/promises';
import { join } from 'node:path';
import Database from 'better-sqlite3';
import { create, extract } from 'tar';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { ensureAdminToken } from '../../store/access/tokens.ts';
import { lockStateDir } from '../../store/lock.ts';
import { getSetting, setSetting } from '../../store/settings.ts';
import { openStore } from '../../store/store.ts';
import { commandLine, folderWith, storeIn } from '../support/config-files.ts';

/** Another process that holds the worker's lock and writes two rows per transaction. */
async function startService(stateDir) {
  const script = `
    import { lockStateDir } from './store/lock.ts';
    import { setSetting } from './store/settings.ts';
    import { openStore } from './store/store.ts';
    lockStateDir(process.argv[1], 'worker');
    const store = openStore(process.argv[1]);
    let count = 0;
    const write = () => store.transaction(() => {
      count++;
      for (const key of ['left', 'right']) setSetting(store, key, String(count));
    });
    write();
    setInterval(write, 2);
    setTimeout(() => (gc(), console.log('ready')), 10);`;
  const child = spawn(
    process.execPath,
    ['--expose-gc', '--import=tsx', '--input-type=module', '-e', script, stateDir],
    {
      stdio: ['ignore', 'pipe', 'inherit'],
    },
  );
  onTestFinished(() => void child.kill('SIGKILL'));
  await once(child.stdout, 'data');
  return { kill: () => child.kill('SIGKILL') && once(child, 'exit') };
}

function setMark(stateDir, mark) {
  const store = openStore(stateDir);
  setSetting(store, 'mark', mark);
  store.close();
}

async function backedUp(prepare = () => {}) {
  const cli = commandLine();
  const archive = join(folderWith(), 'state.tar.gz');
  setMark(cli.stateDir, 'old');
  await prepare(cli.stateDir);
  await cli.text('backup', archive);
  return { cli, archive, stateDir: cli.stateDir };
}

function repack(archive, change) {
  const folder = folderWith();
  extract({ file: archive, cwd: folder, sync: true });
  change(folder);
  create({ file: archive, cwd: folder, gzip: true, sync: true }, readdirSync(folder));
}

it('locks a state folder per role until it is released', () => {
  const stateDir = folderWith();
  const api = lockStateDir(stateDir, 'api');
  expect(() => lockStateDir(stateDir, 'api')).toThrow(`Another Forgehand API is already running on ${stateDir}`);
  lockStateDir(stateDir, 'worker').release();
  api.release();
  expect(() => lockStateDir(stateDir, 'api').release()).not.toThrow();
});

it('backs up while the service writes, and restores only once it is dead', async () => {
  let service;
  const { cli, archive, stateDir } = await backedUp(async (folder) => {
    service = await startService(folder);
  });
  expect(() => lockStateDir(stateDir, 'worker')).toThrow('already running');
  await expect(cli.text('restore', archive)).rejects.toThrow('Forgehand is running');
  setMark(stateDir, 'new');
  await service.kill();

  const { replaced } = await cli.json('restore', archive);

  const store = storeIn(stateDir);
  expect(getSetting(store, 'mark')).toBe('old');
  expect(Number(getSetting(store, 'left'))).toBeGreaterThan(0);
  expect(getSetting(store, 'left')).toBe(getSetting(store, 'right'));
  expect(Number(getSetting(store, 'restored_at'))).toBeGreaterThanOrEqual(Math.floor(statSync(archive).mtimeMs));
  expect(getSetting(storeIn(replaced), 'mark')).toBe('new');
});

it('carries the token and Temporal’s database to a new folder, privately, and no workspace', async () => {
  const { archive, stateDir } = await backedUp((folder) => {
    ensureAdminToken(folder);
    for (const name of ['temporal', 'workspaces']) mkdirSync(join(folder, name));
    const temporal = new Database(join(folder, 'temporal/temporal.db'));
    temporal.pragma('journal_mode = WAL');
    temporal.exec('CREATE TABLE history AS SELECT 7 AS id');
    onTestFinished(() => void temporal.close());
  });
  const elsewhere = commandLine(undefined, join(folderWith(), 'new'));

  expect(await elsewhere.json('restore', archive)).toMatchObject({
    contents: ['temporal/temporal.db', 'agents.db', 'admin.token'],
    replaced: null,
  });
  expect(ensureAdminToken(elsewhere.stateDir)).toBe(ensureAdminToken(stateDir));
  const temporal = new Database(join(elsewhere.stateDir, 'temporal/temporal.db'));
  expect(temporal.prepare('SELECT id FROM history').get()).toEqual({ id: 7 });
  temporal.close();
  const modes = [archive, join(elsewhere.stateDir, 'admin.token')].map((file) => statSync(file).mode & 0o777);
  expect(modes).toEqual([0o600, 0o600]);
});

it('restores over a database that is past opening', async () => {
  const { cli, archive, stateDir } = await backedUp();
  writeFileSync(join(stateDir, 'agents.db'), 'not a database');
  await cli.text('restore', archive);
  expect(getSetting(storeIn(stateDir), 'mark')).toBe('old');
});

it('restores although another command ends meanwhile, and SQLite removes its journal', async () => {
  const { cli, archive, stateDir } = await backedUp();
  const other = openStore(stateDir);
  setSetting(other, 'mark', 'new');
  // The new files are flushed after the old ones are listed, and before those are moved.
  const handle = await open(archive);
  await handle.close();
  const flush = vi.spyOn(Object.getPrototypeOf(handle), 'sync').mockImplementationOnce(async () => other.close());
  onTestFinished(() => flush.mockRestore());

  const { replaced } = await cli.json('restore', archive);

  expect(readdirSync(replaced)).toEqual(['agents.db']);
  expect(getSetting(storeIn(replaced), 'mark')).toBe('new');
  expect(getSetting(storeIn(stateDir), 'mark')).toBe('old');
});

it('overwrites an archive only with --force, and never the state itself', async () => {
  const { cli, archive, stateDir } = await backedUp();
  await expect(cli.text('backup', archive)).rejects.toThrow('already exists');
  await expect(cli.text('backup', join(stateDir, 'agents.db'), '--force')).rejects.toThrow('cannot be the archive');
  await expect(commandLine().text('backup', archive, '--force')).rejects.toThrow('nothing to back up');
  expect(await cli.text('backup', archive, '--force')).toContain('Saved agents.db');
});

describe('a restore that is refused changes nothing', () => {
  const manifest = (text) => (archive) =>
    repack(archive, (folder) => writeFileSync(join(folder, 'manifest.json'), text));
  it.each([
    ['cut short', (archive) => writeFileSync(archive, readFileSync(archive).subarray(0, 2000)), 'not a usable backup'],
    ['no archive', (archive) => writeFileSync(archive, 'hello'), 'not a usable backup'],
    ['another archive', manifest('{}'), 'did not make it'],
    ['altered', (archive) => repack(archive, (folder) => appendFileSync(join(folder, 'agents.db'), 'x')), 'altered'],
    ['in a newer format', manifest('{"format": 2}'), 'newer Forgehand'],
  ])('when the file is %s', async (_, spoil, message) => {
    const { cli, archive, stateDir } = await backedUp();
    setMark(stateDir, 'new');
    spoil(archive);
    await expect(cli.text('restore', archive)).rejects.toThrow(message);
    expect(readdirSync(stateDir).sort()).toEqual(['agents.db', 'api.lock', 'worker.lock']);
    expect(getSetting(storeIn(stateDir), 'mark')).toBe('new');
  });

  it('when the database is from a newer version', async () => {
    const { archive } = await backedUp((folder) => storeIn(folder).db.pragma('user_version = 999'));
    const elsewhere = commandLine();
    await expect(elsewhere.text('restore', archive)).rejects.toThrow('made by a newer Forgehand');
    expect(readdirSync(elsewhere.stateDir)).not.toContain('agents.db');
  });
});
