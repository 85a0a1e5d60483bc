import { randomUUID } from 'node:crypto';
import { text } from 'node:stream/consumers';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { sendUnsentUsage } from '../../activities/gateway/unsent-usage.ts';
import { UsageReader } from '../../activities/gateway/usage-reader.ts';
import { WIRE_FORMATS } from '../../activities/gateway/wire-formats/index.ts';
import { httpError, say } from '../../cli/demo/replies.ts';
import { costMicros } from '../../config/prices.ts';
import { DatabaseOutageError, OutageError } from '../../core/errors.ts';
import { LEDGER_CALLS } from '../../core/ledger-calls.ts';
import { route } from '../support/model-route.ts';
import { listen } from '../support/tap.ts';

describe('a request', () => {
  it('reaches the provider as the gateway read it, with its output limited', async () => {
    const seen = [];
    const provider = await listen(async (request, response) => {
      seen.push(await text(request));
      response.writeHead(400).end('{}');
    });
    onTestFinished(async () => void (await provider.stop()));
    const { send } = await route([], { url: provider.url });
    await send('{"model": "type-model", "max_tokens": 5}');
    await send('{"model": "type-model", "max_tokens": 999999, "max_tokens": 5}');
    await send('{"model": "type-model", "max_tokens": 999999}');
    expect(seen).toEqual([
      '{"model":"type-model","max_tokens":5}',
      '{"model":"type-model","max_tokens":5}',
      '{"model":"type-model","max_tokens":100000}',
    ]);
  });
});

describe('a response', () => {
  const whole = { state: 'complete', input_tokens: 100, output_tokens: 20 };

  it('is counted whole when its client leaves', async () => {
    const { send, entry } = await route([{ ...say('Hi'), stallMs: 200 }]);
    await (await send()).body.cancel();
    await vi.waitFor(() => expect(entry()).toMatchObject(whole), 20_000);
  });

  it('does not end for the agent before its final count is recorded', async () => {
    const changeLedger = (ledger) => ({
      ...ledger,
      recordUsage: (lease, id, report) =>
        report.state === 'complete' ? Promise.reject(new Error('Full.')) : ledger.recordUsage(lease, id, report),
    });
    const { send, entry } = await route([say('Hi')], { changeLedger });
    let received = '';
    await expect(async () => {
      for await (const chunk of (await send()).body) received += Buffer.from(chunk);
    }).rejects.toThrow();
    expect(received).not.toContain('message_stop');
    expect(entry()).toMatchObject({ input_tokens: 100 });
  });

  it.each([new OutageError('ledger', 'Away.'), new DatabaseOutageError('Full.', false)])(
    'waits for a ledger that says %s',
    async (error) => {
      let failures = 2;
      const changeLedger = (ledger) => ({
        ...ledger,
        recordUsage: (...args) => (failures-- > 0 ? Promise.reject(error) : ledger.recordUsage(...args)),
      });
      const { send, entry } = await route([say('Hi')], { changeLedger });
      expect(await (await send()).text()).toContain('message_stop');
      expect(entry()).toMatchObject(whole);
    },
  );

  it('is counted later, and once, when the ledger is away as its gateway closes', async () => {
    const recordUsage = vi.fn(() => Promise.reject(new OutageError('ledger', 'Away.')));
    const changeLedger = (ledger) => ({ ...ledger, recordUsage });
    const { way, read, entry, host, site } = await route([say('Hi')], { changeLedger });
    const reading = read({ stream: false }).catch(() => 'broken');
    await vi.waitFor(() => expect(recordUsage).toHaveBeenCalled(), 20_000);
    await way.close(0);
    expect([await reading, entry().input_tokens]).toEqual(['broken', 0]);
    for (const _turn of [1, 2]) await sendUnsentUsage({ ...host, ledger: site.ledger });
    expect(entry()).toMatchObject(whole);
    expect(site.events('model.responded')).toHaveLength(1);
  });

  it.each([
    ['codex-cli', 'stallMs'],
    ['claude-cli', 'delayMs'],
  ])('to %s that is cut in its %s, before any count, is estimated from its request', async (runner, wait) => {
    const { way, model, send, entry } = await route([{ ...say('Hi'), [wait]: 60_000 }], { runner });
    const sent = send().catch(() => {});
    await vi.waitFor(() => expect(model.requests).toHaveLength(1), 20_000);
    await Promise.all([way.close(0), sent]);
    expect(entry()).toMatchObject({ state: 'cut', cache_read_tokens: 600, input_tokens: expect.closeTo(420, -2) });
  });

  it('costs nothing when its connection is reset at once', async () => {
    const provider = await listen((request) => text(request).then(() => request.socket.destroy()));
    onTestFinished(async () => void (await provider.stop()));
    const { send, entry } = await route([], { url: provider.url });
    expect((await send()).status).toBe(502);
    expect(entry()).toBeUndefined();
  });

  it('costs nothing when the provider cannot be reached', async () => {
    const { model, send, entry } = await route([]);
    await model.stop();
    expect((await send()).status).toBe(502);
    expect(entry()).toBeUndefined();
  });
});

describe("a provider's error", () => {
  const invalid = (message) => httpError(400, 'invalid_request_error', message);
  const [forbidden, unknown] = [httpError(403, 'permission_error', 'No.'), httpError(404, 'not_found_error', 'No.')];
  const overloaded = httpError(529, 'overloaded_error', 'Busy.');

  it.each([
    ['for want of credit', [invalid('Your credit balance is too low to access the API.')], ['held']],
    ['at a usage limit', [invalid('You have reached your specified API usage limits. Back at 00:00 UTC.')], ['held']],
    ['that echoes a field', [invalid('Your credit balance is too low billing_error: Extra inputs')], []],
    ['403 at first', [forbidden], ['held']],
    ['404 at first', [unknown], ['failed']],
    ['403 or 404 after a good response', [say('Hi'), forbidden, unknown], []],
    ['401 after a good response', [say('Hi'), httpError(401, 'authentication_error', 'No.')], ['held']],
    ['that passes', [overloaded, overloaded, say('Hi'), overloaded], []],
    ['that lasts', [overloaded, overloaded, overloaded], ['outage']],
  ])('%s ends the run only if it must', async (_what, replies, ends) => {
    const { send, interruptions } = await route([...replies]);
    for (const _reply of replies) await (await send()).text();
    expect(interruptions).toEqual(ends);
  });

  it("in a call of the worker's own does not end the run", async () => {
    const { way, interruptions } = await route([unknown, say('Hi')]);
    await expect(way.ask('type-model', 'Hello')).rejects.toThrow('refused');
    expect(await way.ask('type-model', 'Hello')).toBe('Hi');
    expect(interruptions).toEqual([]);
  });
});

describe('the price of a response', () => {
  const hour = { cache_creation_input_tokens: 1000, cache_creation: { ephemeral_1h_input_tokens: 1000 } };
  const searches = { server_tool_use: { web_search_requests: 2 } };

  it.each([
    ['five-minute cache writes', 'claude-sonnet-4-5', { cache_creation_input_tokens: 1000 }, 3750],
    ['one-hour cache writes', 'claude-sonnet-4-5', hour, 6000],
    ['one-hour cache writes', 'own', hour, 2000],
    ['searches', 'claude-sonnet-4-5', searches, 20_000],
    ['searches', 'own', searches, 20_000],
    ['compaction', 'own', { input_tokens: 10, iterations: [{ input_tokens: 990 }, { input_tokens: 10 }] }, 1000],
  ])('includes %s for %s', (_what, model, usage, micros) => {
    const meter = new UsageReader(WIRE_FORMATS['anthropic-messages']);
    meter.readWhole(JSON.stringify({ type: 'message', usage }));
    expect(costMicros({ own: { input: 1, output: 5 } }, {}, model, meter.reported)).toBe(micros);

    const lease = { work_item_id: 'item', attempt_id: null, epoch: 1 };
    const fromAnotherHost = [lease, randomUUID(), { usage: meter.reported, state: 'complete', tags: [] }];
    expect(LEDGER_CALLS.recordUsage.parse(fromAnotherHost)).toEqual(fromAnotherHost);
  });

  it("includes OpenAI's searches", () => {
    const meter = new UsageReader(WIRE_FORMATS['openai-responses']);
    meter.readWhole(
      JSON.stringify({ response: { usage: {}, output: [{ type: 'web_search_call' }, { type: 'message' }] } }),
    );
    expect(costMicros({}, {}, 'gpt-5', meter.reported)).toBe(10_000);
  });

  it.each([
    ['anthropic-messages', { speed: 'fast' }],
    ['openai-responses', { service_tier: 'priority' }],
    ['openai-responses', { background: true }],
  ])('cannot be known for %s with %j, so that is refused', (api, request) => {
    expect(WIRE_FORMATS[api].objection(request as any)).toMatch(/meter/);
  });
});

it.each([
  ['anthropic-messages', { tools: [{ name: 'Bash' }, { type: 'bash_20250124' }] }, []],
  ['anthropic-messages', { tools: [5, { type: 'web_fetch_20250910' }], mcp_servers: [{}] }, ['web_fetch', 'mcp']],
  [
    'anthropic-messages',
    { messages: [{ content: [{ source: { type: 'url', url: 'https://example.test' } }] }] },
    ['fetch'],
  ],
  ['openai-responses', { tools: [{ type: 'function' }, { type: 'namespace', tools: [{ type: 'mcp' }] }] }, ['mcp']],
  ['openai-responses', { input: [{ tools: [{ type: 'web_search' }] }] }, ['web_search']],
  ['openai-responses', { previous_response_id: 'resp_1' }, ['fetch']],
])('a request to %s with %j has the provider reach %j', (api, request, tools) => {
  expect(WIRE_FORMATS[api].providerTools(request as any)).toEqual(tools);
});
