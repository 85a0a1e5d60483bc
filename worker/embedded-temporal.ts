import { mkdir } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { Connection } from '@temporalio/client';
import { ConflictError, InputError, messageOf, UserError } from '../core/errors.ts';
import { lockFile } from '../tools/file-lock.ts';
import { findTool } from '../tools/find-tool.ts';
import { requireFreePort } from '../tools/free-port.ts';
import { answersOk, startServer } from '../tools/start-server.ts';
import { registerKeywords } from '../tools/temporal.ts';

export interface EmbeddedTemporalOptions {
  folder: string;
  port: number;
  uiPort: number;
  /** Registered with the type Keyword. */
  searchAttributes: string[];
  log?: (line: string) => void;
}

export interface EmbeddedTemporal {
  address: string;
  uiUrl: string;
  pid: number;
  exited: Promise<void>;
  stop(): Promise<void>;
}

const HOST = '127.0.0.1';

/** Temporal's dev server and UI on loopback, with their state in `folder`. They end when this process does. */
export async function startEmbeddedTemporal(options: EmbeddedTemporalOptions): Promise<EmbeddedTemporal> {
  const { port, uiPort, log } = options;
  if (port === uiPort) throw new InputError(`Temporal and its UI cannot share port ${port}. Give each its own.`);
  const folder = resolve(options.folder);
  const program = await findTool('temporal', { log });
  await mkdir(folder, { recursive: true, mode: 0o700 });
  const unlock = await lockFile(join(folder, 'temporal.lock'), 1500);
  if (!unlock) {
    throw new ConflictError(`Another Forgehand runs Temporal from ${folder}. Stop it, or use another state folder.`);
  }
  try {
    await requireFreePort(port, 'the embedded Temporal server');
    await requireFreePort(uiPort, 'the Temporal UI');
    const uiUrl = `http://${HOST}:${uiPort}`;
    const logFile = join(folder, 'temporal.log');
    const server = await startServer({
      name: 'Temporal',
      program,
      args: serverArguments({ ...options, folder }),
      // None of our environment: it holds model keys, and TEMPORAL_* settings meant for a client.
      env: { PATH: process.env.PATH, HOME: folder, TEMPORAL_VERSION_CHECK_DISABLED: '1' },
      logFile,
      // It prints its addresses once it is set up.
      isReady: async (output) => output.includes(`:${uiPort}`) && answersOk(`${uiUrl}/api/v1/namespaces/default`),
    });
    const address = `${HOST}:${port}`;
    await addMissingAttributes(address, options.searchAttributes).catch(async (error) => {
      await server.kill();
      throw new UserError(`Cannot register Temporal's search attributes: ${messageOf(error)}`);
    });
    const exited = server.exited.then(unlock);
    return { address, uiUrl, pid: server.pid, exited, stop: () => server.stop().then(() => exited) };
  } catch (error) {
    unlock();
    throw error;
  }
}

function serverArguments({ folder, port, uiPort, searchAttributes }: EmbeddedTemporalOptions): string[] {
  return [
    ['server', 'start-dev', '--disable-config-file', '--disable-config-env'],
    ['--ip', HOST, '--port', String(port), '--ui-port', String(uiPort)],
    ['--db-filename', join(folder, 'temporal.db')],
    // Together these two make an activity start about four times sooner.
    ['--sqlite-pragma', 'journal_mode=WAL'],
    ['--dynamic-config-value', 'history.transferProcessorMaxPollRPS=1000'],
    ['--dynamic-config-value', 'frontend.enableServerVersionCheck=false'],
    searchAttributes.flatMap((name) => ['--search-attribute', `${name}=Keyword`]),
  ].flat();
}

/** The server's own flag counts only for a new database, and an upgrade may bring new attributes. */
async function addMissingAttributes(address: string, names: string[]): Promise<void> {
  const connection = await Connection.connect({ address });
  await registerKeywords(connection, 'default', names).finally(() => connection.close());
}
