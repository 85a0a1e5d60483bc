import { readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, it } from 'vitest';
import { startServer } from '../../tools/start-server.ts';
import { folderWith } from '../support/config-files.ts';

const serverOf = (script, cwd) =>
  startServer({
    name: 'The server',
    program: 'sh',
    args: ['-c', script],
    cwd,
    logFile: join(cwd, 'server.log'),
    isReady: async (output) => output.includes('ready'),
  });

it.each(['stop', 'kill'])("has ended a server's children too when %s returns", async (end) => {
  const folder = folderWith({ written: '' });
  const server = await serverOf('(while :; do printf x >> written; done) & echo ready; wait', folder);
  const size = () => statSync(join(folder, 'written')).size;
  await expect.poll(size, { timeout: 30_000 }).toBeGreaterThan(0);
  // As on a busy machine, the watcher that kills them gets its turn late. It is the server's first child.
  const watcher = Number.parseInt(readFileSync(`/proc/${server.pid}/task/${server.pid}/children`, 'utf8'), 10);
  process.kill(watcher, 'SIGSTOP');
  const resumed = sleep(200).then(() => process.kill(watcher, 'SIGCONT'));
  await server[end]();
  const atEnd = size();
  await resumed;
  await sleep(100);
  // A write that was under way may still land.
  expect(size() - atEnd).toBeLessThanOrEqual(1);
});

it.each([
  ['exit 3', 'exit code 3'],
  ['kill -s KILL 0', 'SIGKILL'],
])('says how a server ended at start-up: %s', async (script, how) => {
  await expect(serverOf(`echo No licence; ${script}`, folderWith())).rejects.toThrow(
    new RegExp(`ended at start-up \\(${how}\\).*\nNo licence`),
  );
});
