import { mkdir } from 'node:fs/promises';
import { join } from 'node:path';
import { cacheFolder } from '../../tools/cache.ts';
import { packagePath } from '../../tools/package-root.ts';
import { answersOk, type ServerProcess, startServer } from '../../tools/start-server.ts';

export interface LocalService {
  /** Holds `agents.json`; the state folder and the logs go there too. */
  folder: string;
  /** Added to an otherwise empty environment. */
  env: Record<string, string | undefined>;
}

/** Nothing of the user's own reaches the service: no model key, no proxy, no home folder. */
export function serviceEnv({ folder, env }: LocalService): NodeJS.ProcessEnv {
  const toolSettings = Object.entries(process.env).filter(([name]) =>
    /^FORGEHAND_(\w+_BIN|KIT_DIR|LOG_LEVEL)$/.test(name),
  );
  return {
    ...Object.fromEntries(toolSettings),
    PATH: process.env.PATH,
    HOME: join(folder, 'home'),
    FORGEHAND_CACHE_DIR: cacheFolder(),
    FORGEHAND_CONFIG: join(folder, 'agents.json'),
    FORGEHAND_STATE_DIR: join(folder, 'state'),
    ...env,
  };
}

/** Starts `forgehand serve`, `api` or `worker` as a process of its own, and waits until it can work. */
export async function startLocalService(
  service: LocalService,
  args: string[],
  logName = args[0],
): Promise<ServerProcess> {
  await mkdir(join(service.folder, 'home'), { recursive: true });
  return startServer({
    name: `forgehand ${args[0]}`,
    program: process.execPath,
    args: [packagePath('dist/cli/main.js'), ...args],
    env: serviceEnv(service),
    logFile: join(service.folder, `${logName}.log`),
    async isReady(output) {
      const url = /Listening on (http\S+)\. /.exec(output)?.[1];
      const workerIsReady = args[0] === 'api' || output.includes('The worker is ready.');
      return workerIsReady && (args[0] === 'worker' || (url !== undefined && (await answersOk(`${url}/healthz`))));
    },
  });
}
