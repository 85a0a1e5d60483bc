import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtemp, rm } from 'node:fs/promises';
import { createServer } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Client, Connection } from '@temporalio/client';
import { afterAll, beforeAll, expect, it, onTestFinished } from 'vitest';
import { startLocalForge } from '../../cli/demo/local-forge.ts';
import { findTool } from '../../tools/find-tool.ts';
import { freePort } from '../../tools/free-port.ts';
import { packagePath } from '../../tools/package-root.ts';
import { startEmbeddedTemporal } from '../../worker/embedded-temporal.ts';

let folder;

beforeAll(async () => {
  folder = await mkdtemp(join(tmpdir(), 'forgehand-servers-'));
  await Promise.all([findTool('temporal'), findTool('gitea')]);
});

afterAll(() => rm(folder, { recursive: true, force: true }));

async function listener() {
  const events: unknown[] = [];
  const port = await freePort();
  const server = createServer((request, response) => {
    events.push(request.headers['x-gitea-event-type']);
    response.end();
  });
  await once(server.listen(port, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  return { port, events };
}

const temporalIn = async (name) => ({
  folder: join(folder, name),
  port: await freePort(),
  uiPort: await freePort(),
  searchAttributes: ['Repository'],
});

it('starts Temporal again with its workflows after its parent was killed', async () => {
  const options = await temporalIn('killed');
  const program = `import { startEmbeddedTemporal } from './worker/embedded-temporal.ts';
    globalThis.server = await startEmbeddedTemporal(${JSON.stringify(options)}); console.log('ready');`;
  const parent = spawn(process.execPath, ['--import=tsx', '--input-type=module', '--eval', program], {
    cwd: packagePath(),
    stdio: ['ignore', 'pipe', 'inherit'],
  });
  onTestFinished(() => void parent.kill('SIGKILL'));
  await once(parent.stdout, 'data');
  const connection = await Connection.connect({ address: `127.0.0.1:${options.port}` });
  onTestFinished(() => connection.close());
  const start = (workflowId, searchAttributes) =>
    new Client({ connection }).workflow.start('waits', { workflowId, taskQueue: 'nobody', searchAttributes });
  const workflow = await start('kept', { Repository: ['acme/widgets'] });
  await expect(startEmbeddedTemporal(await temporalIn('killed'))).rejects.toThrow('Another Forgehand runs Temporal');

  parent.kill('SIGKILL');
  const temporal = await startEmbeddedTemporal({ ...options, searchAttributes: ['Repository', 'Added'] });
  onTestFinished(temporal.stop);
  expect((await workflow.describe()).searchAttributes.Repository).toEqual(['acme/widgets']);
  const later = await start('later', { Added: ['yes'] });
  expect((await later.describe()).searchAttributes.Added).toEqual(['yes']);
});

it('says which port is taken', async () => {
  const { port } = await listener();
  await expect(startEmbeddedTemporal({ ...(await temporalIn('taken')), uiPort: port })).rejects.toThrow(
    `Port ${port}, for the Temporal UI, is in use`,
  );
});

it('runs a forge under a path, delivers its webhooks and keeps its data through a kill', async () => {
  const forge = await startLocalForge({ folder: join(folder, 'forge'), subPath: '/git/' });
  onTestFinished(forge.stop);
  const { port, events } = await listener();
  const alice = await forge.createUser('alice');
  await forge.createOrg('acme');
  const files = { 'src/a.txt': 'é\n' };
  await forge.createRepo('acme', 'widgets', { private: true, defaultBranch: 'trunk', writers: ['alice'], files });
  await forge.addWebhook('acme', `http://127.0.0.1:${port}`, 'secret');

  await forge.kill();
  await forge.start();
  expect(await forge.api(alice.token, 'GET', '/repos/acme/widgets/raw/src/a.txt?ref=trunk')).toBe('é\n');
  await forge.api(alice.token, 'POST', '/repos/acme/widgets/issues', { title: 'Hello' });
  await expect.poll(() => events, { timeout: 30_000 }).toContain('issues');
  await expect(forge.api(alice.token, 'GET', '/admin/users')).rejects.toThrow('answered 403');
});
