import { join } from 'node:path';
import { Client, Connection } from '@temporalio/client';
import { expect, it } from 'vitest';
import { freePort } from '../../tools/free-port.ts';
import { startEmbeddedTemporal } from '../../worker/embedded-temporal.ts';
import { commandLine, folderWith } from '../support/config-files.ts';

async function withTemporal(stateDir, use) {
  const ports = { port: await freePort(), uiPort: await freePort() };
  const server = await startEmbeddedTemporal({ folder: join(stateDir, 'temporal'), ...ports, searchAttributes: [] });
  try {
    const connection = await Connection.connect({ address: server.address });
    await use(new Client({ connection }).workflow).finally(() => connection.close());
  } finally {
    await server.stop();
  }
}

it('brings back the workflows that a running Temporal server had at the backup', async () => {
  const cli = commandLine();
  const archive = join(folderWith(), 'state.tar.gz');
  await cli.text('agent', 'list');
  await withTemporal(cli.stateDir, async (workflows) => {
    await workflows.start('session', { workflowId: 'before', taskQueue: 'unserved' });
    await cli.text('backup', archive);
    await workflows.start('session', { workflowId: 'after', taskQueue: 'unserved' });
  });

  await cli.text('restore', archive);

  await withTemporal(cli.stateDir, async (workflows) => {
    expect((await workflows.getHandle('before').describe()).status.name).toBe('RUNNING');
    await expect(workflows.getHandle('after').describe()).rejects.toThrow(/not found/);
  });
});
