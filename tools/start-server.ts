import { spawn } from 'node:child_process';
import { closeSync, fstatSync, openSync } from 'node:fs';
import { readFile, rename, stat } from 'node:fs/promises';
import type { Duplex } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import { UserError } from '../core/errors.ts';
import { requestText } from './http.ts';
import { lastLines, type ProgramOptions } from './run-program.ts';

export interface ServerSpec extends ProgramOptions {
  name: string;
  program: string;
  args: string[];
  logFile: string;
  /** Polled until it returns true, with what the server has printed so far. A rejection means "not yet". */
  isReady(output: string): Promise<boolean>;
}

export interface ServerProcess {
  pid: number;
  exited: Promise<void>;
  stop(): Promise<void>;
  kill(): Promise<void>;
}

const START_MS = 120_000;
const STOP_MS = 5_000;
const LOG_BYTES = 10 * 1024 * 1024;
// A watcher in the server's own process group waits on a pipe from us. However we end, the pipe closes
// and the watcher kills that group; no process id is kept that could go stale.
const DIE_WITH_PARENT = '(read -r _ <&3; kill -s KILL 0) & exec "$@" 3<&-';

/** Starts a server that cannot outlive this process, and waits until it is ready. */
export async function startServer(spec: ServerSpec): Promise<ServerProcess> {
  const { name, program, args, logFile, isReady, ...options } = spec;
  if (((await stat(logFile).catch(() => undefined))?.size ?? 0) > LOG_BYTES) await rename(logFile, `${logFile}.old`);
  const log = openSync(logFile, 'a');
  const logStart = fstatSync(log).size;
  const child = spawn('/bin/sh', ['-c', DIE_WITH_PARENT, 'sh', program, ...args], {
    ...options,
    detached: true,
    stdio: ['ignore', log, log, 'pipe'],
  });
  closeSync(log);

  let ending: string | undefined;
  const exited = new Promise<string>((resolve) => {
    child.once('error', (error) => resolve(error.message));
    // The pipe closes once the watcher has killed the group, so by then no child of the server writes to its folder.
    child.once('exit', () => (child.stdio[3] as Duplex).end());
    child.once('close', (code, signal) => resolve(signal ?? `exit code ${code}`));
  }).then((how) => {
    ending = how;
    child.stdio[3]?.destroy();
  });
  const kill = () => {
    child.kill('SIGKILL');
    return exited;
  };
  const stop = () => {
    child.kill('SIGTERM');
    const timer = setTimeout(kill, STOP_MS);
    return exited.finally(() => clearTimeout(timer));
  };

  const output = async () => (await readFile(logFile)).subarray(logStart).toString();
  const deadline = Date.now() + START_MS;
  while (!ending && Date.now() < deadline) {
    const ready = await isReady(await output()).catch(() => false);
    if (ready && !ending && child.pid) return { pid: child.pid, exited, stop, kill };
    await sleep(40);
  }
  const fault = ending ? `ended at start-up (${ending})` : `was not ready after ${START_MS / 1000} s`;
  await kill();
  throw new UserError(`${name} (${program}) ${fault}. Its log is ${logFile}.\n${lastLines(await output())}`.trim());
}

export async function answersOk(url: string): Promise<boolean> {
  return (await requestText(url, { timeoutMs: 2000 })).ok;
}
