import { expect, it } from 'vitest';
import { dueSteps } from '../../activities/schedules/steps.ts';
import { listRules } from '../../store/policy/policy-rules.ts';
import { forgeWithIssues } from '../support/issue-forge.ts';
import { apiClient, operatorSite } from '../support/operator.ts';
import { pagingForge } from '../support/paging-forge.ts';

const KEY = { 'Idempotency-Key': 'one' };

it('does a request once for each key and caller, and repeats its answer', async () => {
  const site = await operatorSite();
  const issue = site.queued();
  const extend = (api, max_tokens) => api('POST', `work-items/${issue.item().id}/extend`, { max_tokens }, KEY);
  const [first, again] = [await extend(site.api, 500), await extend(site.api, 500)];
  expect([again.status, again.body]).toEqual([200, first.body]);
  expect((await extend(site.api, 7)).status).toBe(422);
  await extend(apiClient(site.url, site.token('operator')), 30);
  expect(issue.meter().budget.max_tokens).toBe(100_530);
});

it('leaves the key of a refused request free, and stores no token', async () => {
  const { api, store } = await operatorSite();
  const add = async (agent) =>
    (await api('POST', 'policy-rules', { tool: 'Bash', max_authority: 0, agent }, KEY)).status;
  expect([await add('nobody'), await add(null), await add(null)]).toEqual([404, 201, 201]);
  expect(listRules(store).filter(({ tool }) => tool === 'Bash')).toHaveLength(1);
  await api('POST', 'tokens', { name: 'ann', role: 'viewer' }, { 'Idempotency-Key': 'two' });
  expect(store.all('SELECT key FROM request_key')).toEqual([{ key: 'one' }]);
});

/** Sends a request, loses its answer as a crash would, and sends it again once the key is free. */
async function sendAcrossCrash(site, path, body) {
  const first = await site.api('POST', path, body, KEY);
  site.store.run('UPDATE request_key SET answer = NULL');
  expect((await site.api('POST', path, body, KEY)).headers.get('Retry-After')).toBe('2');
  site.clock.now += 121_000;
  const again = await site.api('POST', path, body, KEY);
  expect([first.status, again.status, again.body.trigger_id]).toEqual([200, 200, first.body.trigger_id]);
}

async function workOff(site) {
  for (let step = dueSteps(site)[0]; step; step = dueSteps(site)[0]) await step.run();
}

it('raises a budget once across a crash', async () => {
  const site = await operatorSite();
  const issue = site.queued();
  await sendAcrossCrash(site, `work-items/${issue.item().id}/extend`, { max_tokens: 500 });
  expect(issue.meter().budget.max_tokens).toBe(100_500);
});

it('asks a question once across a crash', async () => {
  const forge = await pagingForge({ now: Date.now() }, 5);
  forge.addRepo('acme/widgets');
  const site = await operatorSite({ forgejo_url: forge.url });
  await sendAcrossCrash(site, 'work-items', { type: 'reviewer', repo: 'acme/widgets', text: 'Why?' });
  expect(site.store.all('SELECT id FROM work_item')).toHaveLength(1);
});

it.each([
  ['of its own', false],
  ['that it joined', true],
])('answers a request to fire a schedule, repeated after a crash, with the firing %s', async (_, isPending) => {
  const forge = await forgeWithIssues({ 'acme/api': {} });
  const bump = { cron: '@daily', type: 'dev', repos: ['acme/api'], title: 'Bump', prompt: 'Bump it.' };
  const site = await operatorSite({ forgejo_url: forge.url, schedules: { bump } });
  if (isPending) await site.api('POST', 'schedules/bump/run', {});
  const first = await site.api('POST', 'schedules/bump/run', {}, KEY);
  await workOff(site);
  site.store.run('UPDATE request_key SET answer = NULL');
  site.clock.now += 121_000;
  expect((await site.api('POST', 'schedules/bump/run', {}, KEY)).body).toMatchObject({
    id: first.body.id,
    status: 'done',
  });
});

it('opens one issue for a request that is repeated through an outage, and another a day later', async () => {
  const forge = await forgeWithIssues({ 'acme/api': {} });
  const site = await operatorSite({ forgejo_url: forge.url });
  const start = async () =>
    (await site.api('POST', 'work-items', { type: 'dev', repo: 'acme/api', text: 'Fix it', new_issue: true }, KEY))
      .status;
  forge.fault = (call) => call.startsWith('POST') && 503;
  expect([await start(), await start()]).toEqual([503, 503]);
  forge.fault = () => false;
  site.clock.now += 60_000;
  await workOff(site);
  expect([await start(), forge.issues.length]).toEqual([200, 1]);
  site.clock.now += 25 * 3_600_000;
  expect([await start(), forge.issues.length]).toEqual([200, 2]);
});
