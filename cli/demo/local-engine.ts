import { createHash } from 'node:crypto';
import { existsSync } from 'node:fs';
import { lstat, mkdir, readdir, readFile, realpath, rm } from 'node:fs/promises';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { ConflictError, UserError } from '../../core/errors.ts';
import { engineAnswers } from '../../tools/engine-request.ts';
import { lockFile, type Unlock } from '../../tools/file-lock.ts';
import { findTool } from '../../tools/find-tool.ts';
import { runProgram } from '../../tools/run-program.ts';
import { type ServerProcess, startServer } from '../../tools/start-server.ts';
import { writePodmanSettings } from './podman-settings.ts';

export interface LocalEngineOptions {
  folder: string;
  log?: (line: string) => void;
}

export interface LocalEngine {
  dockerHost: string;
  podman(args: string[]): Promise<string>;
  /** Of the API service. */
  pid(): number | undefined;
  /** Kills the API service. Containers go on running. */
  kill(): Promise<void>;
  start(): Promise<void>;
  /** Also removes its containers and mounts and waits for its helpers, so that the folder can be deleted. */
  stop(): Promise<void>;
}

/** Longer than the helper of an `exec` stays. */
const HELPERS_MS = 30_000;

/** A Podman API service with settings and storage of its own. */
export async function startLocalEngine(options: LocalEngineOptions): Promise<LocalEngine> {
  if (process.platform !== 'linux') {
    throw new UserError('No container engine is running. Start Docker or `podman machine`, or set DOCKER_HOST.');
  }
  const program = await findTool('podman', { log: options.log });
  await mkdir(join(options.folder, 'podman'), { recursive: true });
  const folder = await realpath(join(options.folder, 'podman'));
  // A socket's path holds 108 bytes, so sockets go to a short folder that is named after the long one.
  const runFolder = `/tmp/forgehand-${createHash('sha256').update(folder).digest('hex').slice(0, 12)}`;
  const dockerHost = `unix://${runFolder}/podman.sock`;
  const env = await writePodmanSettings(program, folder, runFolder);
  const podman = (args: string[]) => runProgram(program, args, { env });
  let service: ServerProcess | undefined;
  let unlock: Unlock | undefined;

  async function start(): Promise<void> {
    unlock ??= await lockFile(join(folder, 'podman.lock'), 0);
    if (!unlock) throw new ConflictError(`Another Podman runs from ${folder}. Stop it, or use another folder.`);
    await makePrivateFolder(runFolder);
    await rm(join(runFolder, 'podman.sock'), { force: true });
    service = await startServer({
      name: 'Podman',
      program,
      args: ['system', 'service', '--time=0', dockerHost],
      env,
      cwd: folder,
      logFile: join(folder, 'podman.log'),
      isReady: () => engineAnswers(dockerHost),
    });
  }

  async function stop(): Promise<void> {
    if (!unlock) return;
    await service?.kill();
    try {
      await podman(['rm', '--all', '--force', '--time=0']);
      await helpersEnded(runFolder);
      if (process.getuid?.() === 0) {
        await unmountBelow([folder, runFolder]);
      } else {
        // Without root, layers belong to subordinate ids, and only Podman can delete them.
        await podman(['rmi', '--all', '--force']);
        // Mounts live in a namespace that a pause process holds; `migrate` ends that process.
        await podman(['system', 'migrate']);
      }
      await rm(runFolder, { recursive: true, force: true, maxRetries: 3 });
    } finally {
      unlock();
      unlock = undefined;
    }
  }

  await start().catch(async (error) => {
    await stop().catch(() => undefined);
    throw error;
  });
  return { dockerHost, podman, start, stop, pid: () => service?.pid, kill: async () => service?.kill() };
}

export interface FoundEngine {
  dockerHost: string;
  isPrivate: boolean;
  /** Leaves an engine that was already running as it is. */
  stop(): Promise<void>;
}

/** The engine that `DOCKER_HOST` names, else one that answers in a usual place, else a private Podman. */
export async function findOrStartEngine(
  options: LocalEngineOptions & { env?: NodeJS.ProcessEnv; sockets?: string[] },
): Promise<FoundEngine> {
  const { env = process.env, sockets = usualSockets(env) } = options;
  const running = (dockerHost: string) => ({ dockerHost, isPrivate: false, stop: async () => {} });
  if (env.DOCKER_HOST) {
    if (await engineAnswers(env.DOCKER_HOST)) return running(env.DOCKER_HOST);
    throw new UserError(`DOCKER_HOST is ${env.DOCKER_HOST}, which is no container engine. Correct it or unset it.`);
  }
  for (const socket of sockets.filter((path) => existsSync(path))) {
    if (await engineAnswers(`unix://${socket}`).catch(() => false)) return running(`unix://${socket}`);
  }
  const { dockerHost, stop } = await startLocalEngine(options);
  return { dockerHost, isPrivate: true, stop };
}

function usualSockets({ XDG_RUNTIME_DIR: run, HOME: home = homedir() }: NodeJS.ProcessEnv): string[] {
  return [
    '/var/run/docker.sock',
    ...(run ? [join(run, 'docker.sock'), join(run, 'podman/podman.sock')] : []),
    join(home, '.docker/run/docker.sock'),
    join(home, '.colima/default/docker.sock'),
    '/run/podman/podman.sock',
  ];
}

async function makePrivateFolder(path: string): Promise<void> {
  await mkdir(path, { recursive: true, mode: 0o700 });
  const found = await lstat(path);
  if (found.isDirectory() && found.uid === process.getuid?.()) return;
  throw new ConflictError(`${path} belongs to another user. Remove it, or use another folder.`);
}

/** A container's monitor outlives `podman rm` and then runs a clean-up, which makes the storage folders again. */
async function helpersEnded(runFolder: string): Promise<void> {
  const commandOf = (pid: string) => readFile(`/proc/${pid}/cmdline`, 'utf8').catch(() => '');
  const deadline = Date.now() + HELPERS_MS;
  while (Date.now() < deadline) {
    const pids = (await readdir('/proc')).filter((name) => /^\d+$/.test(name));
    const commands = await Promise.all(pids.map(commandOf));
    // Each helper is given the storage's run folder as an argument.
    if (!commands.some((command) => command.includes(join(runFolder, 'storage')))) return;
    await sleep(200);
  }
}

async function unmountBelow(folders: string[]): Promise<void> {
  const unescaped = (path: string) =>
    path.replace(/\\(\d{3})/g, (_, code) => String.fromCharCode(Number.parseInt(code, 8)));
  const mounts = (await readFile('/proc/self/mounts', 'utf8'))
    .split('\n')
    .map((line) => unescaped(line.split(' ')[1] ?? ''));
  for (const mount of mounts.filter((path) => folders.some((folder) => path.startsWith(`${folder}/`))).reverse()) {
    // A helper that stayed past the wait may have been quicker.
    await runProgram('umount', ['--lazy', mount]).catch(() => undefined);
  }
}
