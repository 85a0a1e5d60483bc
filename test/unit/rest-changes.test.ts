import { expect, it } from 'vitest';
import { createAgent, deleteAgent, getAgent } from '../../store/agents/agents.ts';
import { addSkill } from '../../store/agents/skills.ts';
import { addRule, listRules } from '../../store/policy/policy-rules.ts';
import { skillNamed } from '../support/crowd.ts';
import { says } from '../support/ledger.ts';
import { operatorSite } from '../support/operator.ts';
import { pagingForge } from '../support/paging-forge.ts';

it.each([
  ['agents', { name: 'dev ui', type: 'dev' }, 'name', /^Use up to 64 letters.*\.$/],
  ['agents', { name: 'dev-default', type: 'dev' }, 'name', /already/],
  ['agents', { name: 'x', type: 'dev', provider: 'nope' }, 'provider', /no provider/],
  ['policy-rules', { tool: ' ', max_authority: 0 }, 'tool', /^Must not be blank\.$/],
  ['work-items/x/extend', { max_cost_usd: 0 }, 'max_cost_usd', /^Must be more than 0\.$/],
  ['work-items/x/extend', { max_tokens: 1.5 }, 'max_tokens', /^Must be a whole number\.$/],
  ['work-items/x/extend', { max_iterations: 1e6 }, 'max_iterations', /^Must be at most 10,000\.$/],
])('names the wrong field of POST %s %j in plain words', async (path, body, field, message) => {
  const { api } = await operatorSite();
  expect((await api('POST', path, body)).body.errors).toEqual([{ field, message: expect.stringMatching(message) }]);
});

it('refuses to overwrite only a field that has changed since it was read', async () => {
  const { api, store } = await operatorSite();
  const patch = (body) => api('PATCH', 'agents/dev-default', body);
  await patch({ model: 'theirs' });
  expect((await patch({ notes: 'Mine.', expected: { notes: null } })).status).toBe(200);
  expect(await patch({ model: 'mine', expected: { model: null } })).toMatchObject({
    status: 409,
    body: { errors: [{ field: 'model', message: expect.stringContaining('theirs') }] },
  });
  expect(getAgent(store, 'dev-default')).toMatchObject({ model: 'theirs', notes: 'Mine.' });
});

it('answers an open question only with a text that is meant for it', async () => {
  const forge = await pagingForge({ now: Date.now() }, 5);
  forge.addRepo('acme/widgets');
  forge.addIssue();
  const site = await operatorSite({ forgejo_url: forge.url });
  const issue = await site.running();
  await issue.end(says('clarification.requested', { question: 'May I delete the table?' }));
  const start = (more) => site.api('POST', 'work-items', { type: 'dev', repo: 'acme/widgets', number: 1, ...more });
  for (const more of [{}, { may_answer: true }, { text: 'Add tests.', may_answer: false }]) {
    expect((await start(more)).body).toMatchObject({
      status: 409,
      detail: expect.stringContaining('delete the table?'),
    });
  }
  expect(issue.status()).toBe('waiting_input');
  await start({ text: 'No.' });
  expect([issue.status(), issue.unread().at(-1)]).toEqual(['queued', 'No.']);
});

it('moves a rule to the environment of its new tool, and flags one that matches nothing', async () => {
  const { api, cli } = await operatorSite();
  const { body } = await api('POST', 'policy-rules', { tool: 'net:a.example', max_authority: 0, on_exceed: 'deny' });
  await api('PATCH', `policy-rules/${body.id}`, { tool: 'Bash' });
  expect((await api('POST', 'policy-rules/explain', { tool: 'Bash' })).body.decision).toBe('deny');
  expect(await cli.text('policy', 'update', body.id, '--tool', 'Bash(rm *)')).toContain('Write Bash alone');
  expect((await api('GET', 'policy-rules')).body.items.at(-1).matches_nothing).toBe(true);
});

it('deletes an agent’s rules with it, but keeps them for a run under way until the name is used again', async () => {
  const site = await operatorSite();
  const { store, config } = site;
  const ruled = () => listRules(store).flatMap(({ agent }) => agent ?? []);
  for (const agent of ['dev-default', 'boss-default'])
    addRule(store, { tool: 'Bash', max_authority: 0, agent }, 'system');
  await site.running();
  for (const agent of ruled()) deleteAgent(store, agent, 'system');
  expect(ruled()).toEqual(['dev-default']);
  createAgent(store, config, { name: 'DEV-default', type: 'dev' }, 'system');
  expect(ruled()).toEqual([]);
});

it('replaces a skill’s text under its own name, and keeps its other files', async () => {
  const { api, store } = await operatorSite();
  addSkill(store, { files: [...skillNamed('pdf').files, { path: 'run.sh', base64: 'bHM=' }] }, 'system');
  const { text } = (await api('GET', 'skills/pdf')).body;
  expect((await api('PATCH', 'skills/pdf', { text: text.replace('name: pdf', 'name: doc') })).status).toBe(400);
  await api('PATCH', 'skills/pdf', { text: `${text} Twice.` });
  expect((await api('GET', 'skills/pdf')).body).toMatchObject({
    text: `${text} Twice.`,
    paths: ['SKILL.md', 'run.sh'],
  });
});
