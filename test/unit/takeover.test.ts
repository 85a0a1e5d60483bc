import { once } from 'node:events';
import { request } from 'node:http';
import { describe, expect, it, onTestFinished } from 'vitest';
import { openGateway } from '../../activities/gateway/gateway.ts';
import { setUp } from '../../activities/run/commands.ts';
import { Run } from '../../activities/run/run.ts';
import { hostFolders } from '../../activities/sandbox/folders.ts';
import { jobFile, SOCKET_FILE } from '../../activities/sandbox/job.ts';
import { Sandbox } from '../../activities/sandbox/sandbox.ts';
import { say } from '../../cli/demo/replies.ts';
import { startScriptedModel } from '../../cli/demo/scripted-model.ts';
import { folderWith } from '../support/config-files.ts';
import { HOST, installation } from '../support/ledger.ts';

/** A run as a new worker has it before it looks for containers. The last worker gave out `jobs`. */
async function takenOver(jobs, settings = {}) {
  const model = await startScriptedModel(() => say('Hello.'));
  onTestFinished(() => model.stop());
  const site = installation({ anthropic: { base_url: model.url, api_key_env: 'FORGEHAND_TEST_NO_KEY' }, ...settings });
  const { lease } = await site.running();
  const briefing = await site.ledger.takeLease(lease.work_item_id, HOST, site.clock.now);
  const host: any = { ...site, folders: hostFolders(folderWith()), redact: (text) => text };
  const sandbox = new Sandbox(host, lease.attempt_id, {} as any);
  for (const job of jobs) await sandbox.give(jobFile(job), '{}');
  const bench: any = { sandbox, footing: { repo: briefing.session.repo } };
  return new Run(host, briefing, bench, { signal: new AbortController().signal, isRequested: () => false });
}

describe('a run that is taken over', () => {
  it.each([
    [['agent'], 200],
    [['setup', 'agent'], 200],
    [['setup'], 400],
    [['agent', 'check'], 400],
    [['check'], 400],
  ])('answers a model request that was waiting, after the jobs %j, with %i', async (jobs, status) => {
    const run = await takenOver(jobs);
    const gateway = await openGateway(run);
    onTestFinished(() => gateway.close(1000));
    const call = request({ socketPath: run.bench.sandbox.given(SOCKET_FILE), method: 'POST', path: '/v1/messages' });
    const [response] = await once(call.end(JSON.stringify({ model: 'type-model', messages: [] })), 'response');
    expect(response.resume().statusCode).toBe(status);
  });

  it.each(['agent', 'check'])('runs no new set-up command beside its %s', async (job) => {
    const run = await takenOver([job], { repos: { '*/*': { setup_command: 'make' } } });
    expect(await setUp(run)).toBeUndefined();
    expect(run.bench.sandbox.wasGiven('setup')).toBe(false);
  });
});
