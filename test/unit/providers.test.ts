import { dirname } from 'node:path';
import { describe, expect, it } from 'vitest';
import { loadConfig } from '../../config/load.ts';
import { costMicros } from '../../config/prices.ts';
import { ANY_REPO } from '../../config/provider-access.ts';
import { missingHeaders, missingKey, providerRequest } from '../../config/providers.ts';
import { createRedactor } from '../../config/redact.ts';
import { takeSnapshot, withSnapshot } from '../../config/snapshot.ts';
import { endpointUrl } from '../../core/provider.ts';
import { NO_USAGE } from '../../core/usage.ts';
import { createAgent, resolveAgent, updateAgent } from '../../store/agents/agents.ts';
import { lackOfProvider } from '../../store/queue/provider-choice.ts';
import { providerHealth } from '../../store/queue/provider-health.ts';
import { advanceQueue } from '../../store/queue/queue.ts';
import { prospectsOf } from '../../store/work/escalations.ts';
import { renameRepo } from '../../store/work/sessions.ts';
import { commandLine, configWith, settings, typeBlock, writeConfig } from '../support/config-files.ts';
import { installation, says } from '../support/ledger.ts';

const desk = { api: 'anthropic-messages', base_url: 'http://127.0.0.1:11434', local: true };
const dev = (more) => ({ types: { dev: typeBlock('dev', more) } });
const addAgent = ({ store, config }, name, more) => createAgent(store, config, { name, type: 'dev', ...more }, 'test');

describe('a provider', () => {
  it.each([
    ['anthropic-messages', 'http://h:1', '/v1/messages', 'http://h:1/v1/messages'],
    ['anthropic-messages', 'http://h/api/v1', '/v1/messages?beta=true', 'http://h/api/v1/messages?beta=true'],
    ['anthropic-messages', 'http://h/v1/me/anthropic', '/v1/messages', 'http://h/v1/me/anthropic/v1/messages'],
    ['openai-chat', 'http://h/api', '/v1/chat/completions', 'http://h/api/v1/chat/completions'],
    ['openai-chat', 'http://h/v1beta/openai', '/v1/chat/completions', 'http://h/v1beta/openai/chat/completions'],
    ['openai-chat', 'http://h/api/paas/v4', '/v1/chat/completions', 'http://h/api/paas/v4/chat/completions'],
    ['openai-chat', 'http://h/llm/chat/completions', '/v1/models', 'http://h/llm/models'],
    ['openai-responses', 'http://v1/', '/v1/responses', 'http://v1/v1/responses'],
  ])('of %s at %s gets %s at %s', (api: any, base_url, path, url) => {
    expect(endpointUrl({ api, base_url, is_implicit: false }, path)).toBe(url);
  });

  it.each([
    [{ api: 'anthropic-messages', api_key_env: 'KEY' }, { 'x-api-key': 'k' }],
    [{ api: 'anthropic-messages', api_key_env: 'KEY', auth: 'bearer' }, { authorization: 'Bearer k' }],
    [{ api: 'openai-chat', api_key_env: 'KEY' }, { authorization: 'Bearer k' }],
    [{ api: 'openai-chat', api_key_env: 'KEY', auth: 'x-api-key' }, { 'x-api-key': 'k' }],
    [{ api: 'openai-chat', headers: { 'X-Title': 'Ours' } }, { 'x-title': 'Ours' }],
  ])('with %j is sent %j, and never the usual key', (block, expected) => {
    const config = configWith({ providers: { own: { base_url: 'http://h', ...block } } });
    const env = { KEY: 'k', OPENAI_API_KEY: 'usual', ANTHROPIC_API_KEY: 'usual' };
    const { 'anthropic-version': _, ...headers } = providerRequest(config, 'own', '/v1/models', env).headers;
    expect(headers).toEqual(expected);
  });

  it('lacks a key only if it names one', () => {
    const config = configWith({ providers: { desk, paid: { ...desk, api_key_env: 'KEY' } } });
    expect(missingKey(config, 'desk', {})).toBeUndefined();
    expect(missingKey(config, 'paid', {})).toContain('providers.paid.api_key_file, or set KEY');
  });

  it.each([
    [dev({ provider: 'dsek' }), /types.dev.provider: there is no provider "dsek". Did you mean "desk"/],
    [dev({ provider: 'desk', runner: 'codex-cli' }), /codex-cli cannot speak anthropic-messages.*claude-cli or pi/],
    [{ repos: { '*': { providers: ['nobody'] } } }, /providers\[0\]: there is no provider "nobody"/],
    [{ providers: { desk, Desk: desk } }, /only in letter case/],
    [{ providers: { anthropic: desk }, anthropic: { api_key_env: 'KEY' } }, /also defined as providers.anthropic/],
    [{ providers: { desk: { ...desk, api_key_file: 'none' } } }, /providers.desk.api_key_file: cannot read/],
    [{ providers: { desk: { ...desk, headers: { Host: 'h' } } } }, /is set by Forgehand/],
    [{ providers: { desk: { ...desk, headers: { a: 'b\r\nc: d' } } } }, /one line/],
  ])('in %j is a config fault', (more, fault) => {
    expect(() => configWith({ providers: { desk }, ...more })).toThrow(fault);
  });

  it('keeps its key and headers out of the snapshot, and a further host finds its own', () => {
    const headers = { 'X-Auth-Token': 'Bearer header-secret', 'X-Title': 'Forgehand' };
    const load = (more = {}) => {
      const providers = { desk: { ...desk, api_key_file: 'key', headers, ...more } };
      return loadConfig(writeConfig(settings({ providers, ...dev({ provider: 'DESK' }) }), { key: 'key-secret' }));
    };
    const config = load();
    const stored = JSON.stringify(takeSnapshot(config, 'dev', 'acme/a')).replaceAll(dirname(config.file), '/elsewhere');
    expect(stored).not.toMatch(/(key|header)-secret/);
    expect(createRedactor(config)('key-secret header-secret Forgehand')).toBe('[redacted] [redacted] Forgehand');

    const snapshot = JSON.parse(stored);
    expect(providerRequest(withSnapshot(load(), snapshot), 'desk', '/v1/messages').headers).toMatchObject({
      'x-api-key': 'key-secret',
      'x-auth-token': 'Bearer header-secret',
    });
    const elsewhere = withSnapshot(load({ base_url: 'http://other' }), snapshot);
    expect(missingHeaders(elsewhere, snapshot.provider)).toContain('X-Auth-Token');
  });

  it('keeps its secret headers out of what `config check` prints', async () => {
    const headers = { Authorization: 'Bearer abc', 'X-Title': 'Forgehand' };
    const file = writeConfig(settings({ providers: { desk: { ...desk, headers } }, openai: { headers } }));
    const { config } = await commandLine(file).json('config', 'check');
    for (const block of [config.providers.desk, config.openai])
      expect(block.headers).toEqual({ Authorization: '[redacted]', 'X-Title': 'Forgehand' });
  });

  it("of an agent's own must exist and fit its runner", () => {
    const site = installation({ providers: { desk } });
    const { store, config } = site;
    expect(() => addAgent(site, 'a', { provider: 'nobody' })).toThrow('There is no provider "nobody"');
    expect(() => addAgent(site, 'a', { provider: 'openai' })).toThrow('claude-cli cannot speak');
    expect(addAgent(site, 'a', { provider: 'Desk' }).provider).toBe('desk');
    updateAgent(store, config, 'a', { provider: null }, 'test');
    expect(resolveAgent(store, config, 'a').provider).toBe('anthropic');
  });
});

it.each([
  ['claude-sonnet-4-5[1m]', {}, {}, 18_000],
  ['anthropic/claude-sonnet-4.5', { base_url: 'https://models.example.com' }, {}, 18_000],
  ['openrouter/anthropic/claude-sonnet-4-5', {}, {}, 18_000],
  ['own[1m]', {}, {}, 3000],
  ['maker/own', {}, {}, 3000],
  ['claude-sonnet-4-5', {}, { charged_micros: 7 }, 7],
  ['claude-sonnet-4-5', { local: true }, { charged_micros: 7 }, 0],
  ['qwen3.5:9b', { local: true }, {}, 0],
  ['qwen3.5:9b', {}, {}, null],
])('%s at %j with %j costs %s micro-dollars', (model, seller, more, micros) => {
  const usage = { ...NO_USAGE, input_tokens: 1000, output_tokens: 1000, ...more };
  expect(costMicros({ own: { input: 1, output: 2 } }, seller, model, usage)).toBe(micros);
});

describe('the queue', () => {
  const types = { dev: typeBlock('dev', { provider: 'desk', runs_per_agent: 5 }), qa: typeBlock('qa') };
  const start = (...issues) =>
    issues.map((issue) => (issue.takeSlot() === 'running' ? issue.item().agent : issue.item().reason));

  it('gives a local provider one run at a time, and passes the rest to an agent with another', async () => {
    const site = installation({ providers: { desk }, types });
    const [first, second] = [await site.running(), site.queued()];
    expect(start(second, site.queued({ type: 'qa' }))).toEqual([
      expect.stringContaining('"desk", which is busy'),
      'qa-default',
    ]);
    await first.end(says('task.completed'));
    addAgent(site, 'paid', { provider: 'anthropic' });
    expect(start(second, site.queued())).toEqual(['dev-default', 'paid']);
  });

  it("holds only that provider's work, probes it with one item, and shows its health", async () => {
    const site = installation({ providers: { desk: { ...desk, max_concurrent: 5 } }, types });
    const health = () => Object.fromEntries(providerHealth(site.store, site.config).map((one) => [one.name, one]));
    await site.ledger.reportIncident({ name: 'model:desk', reason: 'No key.', holds: true });
    const [one, two] = [site.queued(), site.queued()];
    expect(start(one, two, site.queued({ type: 'qa' }))).toEqual(['No key.', 'No key.', 'qa-default']);
    expect(health()).toMatchObject({
      desk: { status: 'held', reason: 'No key.' },
      anthropic: { status: 'unknown', running: 1 },
    });

    site.clock.now += 5000;
    expect(start(one, two)).toEqual(['dev-default', 'No key.']);
    await one.run();
    await one.spend({ input_tokens: 1 });
    expect(start(two)).toEqual(['dev-default']);
    expect(health().desk).toMatchObject({ status: 'ok', reason: null, failure: 'No key.', running: 2 });
  });
});

describe("a repository's providers", () => {
  const repos = { 'acme/vault': { providers: ['DESK'] } };
  const refusal = ({ store, config }, issue) => lackOfProvider(store, config, issue.item(), 'dev', []);

  it('refuse work that no agent may take, and pick the agent that may', () => {
    const site = installation({ providers: { desk }, repos });
    const issue = site.queued({ repo: 'Acme/Vault' });
    expect(refusal(site, issue)).toContain('"anthropic" may not see Acme/Vault, which allows DESK');
    expect(issue.takeSlot()).toBe('queued');
    expect(advanceQueue(site.store, site.config)).toEqual([issue.session.key]);

    addAgent(site, 'private', { provider: 'desk' });
    expect([refusal(site, issue), issue.takeSlot(), issue.item().agent]).toEqual([undefined, 'running', 'private']);
  });

  it('refuse an agent whose provider has left the config', () => {
    const site = installation({ providers: { desk } });
    updateAgent(site.store, site.config, 'dev-default', { provider: 'desk' }, 'test');
    site.config.providers = {};
    expect(refusal(site, site.queued())).toMatch(/no provider "desk".*agent update dev-default/);
  });

  it.each(['acme/vault', ANY_REPO])('keep %s from work in another repository', async (repo) => {
    const site = installation({ providers: { desk }, repos });
    const issue = await site.running();
    expect(await site.ledger.admitRepo(issue.lease, repo)).toContain('may not see');
    expect(await site.ledger.admitRepo(issue.lease, 'acme/library')).toBeNull();
    expect(await issue.admit()).toMatchObject({ allowed: true });

    site.config.repos = { 'acme/library': { providers: [] } };
    expect(await issue.admit()).toMatchObject({ allowed: false, interruption: { kind: 'held' } });
    expect(refusal(site, issue)).toMatch(/^This work has read another repository[^/]*$/);
  });

  it.each([
    [repos, true],
    [{ 'acme/*': { providers: ['desk'] }, '*': { providers: ['desk', 'anthropic'] } }, true],
    [{ ...repos, 'open/safe': { approve_before_push: true } }, true],
    [{ ...repos, 'open/safe': { providers: ['anthropic'] } }, false],
    [{ 'open/safe': { providers: ['desk'] } }, true],
    [{ 'acme/other': { providers: [] } }, false],
  ])('under %j, after two renames, bar its own work and reads by any name: %s', async (repos, isBarred) => {
    const site = installation({ providers: { desk }, repos });
    const reader = await site.running({ repo: 'open/reader' });
    const issue = site.queued({ repo: 'acme/vault' });
    for (const name of ['open/between', 'open/safe']) renameRepo(site.store, issue.session.repo_id, name);
    expect(refusal(site, issue) !== undefined).toBe(isBarred);
    for (const name of ['Acme/Vault', 'open/between', 'open/safe'])
      expect((await site.ledger.admitRepo(reader.lease, name)) !== null).toBe(isBarred);
  });

  it('follow a submodule that the forge finds under a new name', async () => {
    const site = installation({ providers: { desk }, repos });
    const { lease } = await site.running();
    const refused = await site.ledger.admitRepo(lease, 'acme/safe', { id: 70, asked_as: 'acme/vault' });
    expect(refused).toMatch(/may not see acme\/vault.*former name of acme\/safe/);
  });

  it('keep work that has read it from escalating to another provider', async () => {
    const escalate_to = [{ provider: 'anthropic', model: 'claude-sonnet-4-5' }];
    const site = installation({ providers: { desk }, repos, ...dev({ provider: 'desk', escalate_to }) });
    const issue = await site.running();
    const steps = () => prospectsOf(site.store, site.config, issue.item()).steps;
    expect(steps()).toHaveLength(1);
    expect(await site.ledger.admitRepo(issue.lease, 'acme/vault')).toBeNull();
    expect(steps()).toEqual([]);
  });
});
