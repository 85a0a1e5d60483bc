import { join } from 'node:path';
import { SEARCH_ATTRIBUTES } from '../core/session.ts';
import type { Log } from '../tools/log.ts';
import { type Stoppable, startLoop } from '../tools/loop.ts';
import { type EmbeddedTemporal, startEmbeddedTemporal } from './embedded-temporal.ts';

/** Starts the embedded Temporal server, and again whenever it dies. */
export async function keepEmbeddedTemporal(
  stateDir: string,
  ports: { port: number; uiPort: number },
  log: Log,
): Promise<Stoppable> {
  let server: EmbeddedTemporal | undefined;
  async function start(): Promise<void> {
    const options = {
      ...ports,
      folder: join(stateDir, 'temporal'),
      searchAttributes: Object.values(SEARCH_ATTRIBUTES),
    };
    server = await startEmbeddedTemporal({ ...options, log: (line) => log.info(line) });
    log.info({ temporal_pid: server.pid }, `Embedded Temporal is on ${server.address}, its UI on ${server.uiUrl}.`);
    void server.exited.then(() => {
      server = undefined;
    });
  }
  await start();
  const watch = startLoop('embedded Temporal', 1000, log, () => server ?? start());
  return { stop: () => watch.stop().then(() => server?.stop()) };
}
