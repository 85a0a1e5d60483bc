import { expect, it, onTestFinished } from 'vitest';
import { bash, httpError, say } from '../../cli/demo/replies.ts';
import { startScriptedModel } from '../../cli/demo/scripted-model.ts';

const hello = { model: 'm', max_tokens: 50, messages: [{ role: 'user', content: 'Hello' }] };

async function modelWith(script) {
  const model = await startScriptedModel(script);
  onTestFinished(model.stop);
  const post = (body, path = '/v1/messages?beta=true') =>
    fetch(model.url + path, { method: 'POST', headers: { 'x-api-key': 'key' }, body: JSON.stringify(body) });
  return { ...model, post };
}

const afterCall = (name, ...content) => [
  ...hello.messages,
  { role: 'assistant', content: [{ type: 'tool_use', id: 't', name, input: {} }] },
  { role: 'user', content },
];
const result = { type: 'tool_result', tool_use_id: 't', content: [{ type: 'text', text: 'a.txt' }] };

it('shows the script the conversation and sums what it served', async () => {
  const model = await modelWith(() => ({ ...say('Hi'), usage: { cacheRead: 7 } }));
  await model.post(hello);
  await model.post({ ...hello, system: 'Be brief', tools: [{ name: 'Bash' }], messages: afterCall('Bash', result) });
  expect(model.requests[1]).toMatchObject({
    ...{ api: 'anthropic', apiKey: 'key', system: 'Be brief', tools: ['Bash'], maxTokens: 50 },
    ...{ text: 'Hello\na.txt', latest: 'a.txt', turn: 1 },
  });
  expect(model.served()).toEqual({ input: 200, cacheWrite: 0, cacheRead: 14, output: 40 });
  expect(model.served(({ turn }) => turn === 1).input).toBe(100);
});

it('stops at the output limit in both APIs', async () => {
  const model = await modelWith(() => ({ ...bash('ls'), usage: { output: 9000 } }));
  expect(await (await model.post(hello)).json()).toMatchObject({
    stop_reason: 'max_tokens',
    content: [{ type: 'text' }],
    usage: { output_tokens: 50 },
  });
  const response = await model.post({ model: 'm', input: 'Hello', max_output_tokens: 30 }, '/v1/responses');
  expect(await response.json()).toMatchObject({ status: 'incomplete', usage: { output_tokens: 30 } });
});

it('ends the turn after accepted structured output, but not after a rejection or a new prompt', async () => {
  const model = await modelWith(() => say('From the script'));
  const textAfter = async (...content) =>
    (await (await model.post({ ...hello, messages: afterCall('StructuredOutput', ...content) })).json()).content[0]
      .text;
  expect(await textAfter(result)).toBe('Done.');
  expect(await textAfter({ ...result, is_error: true })).toBe('From the script');
  expect(await textAfter(result, { type: 'text', text: 'Go on' })).toBe('From the script');
});

it('notes a client that leaves in mid-stream, and counts only what it was told', async () => {
  const model = await modelWith(() => ({ ...say('Hi'), stallMs: 600_000 }));
  const reader = (await model.post({ ...hello, stream: true })).body.getReader();
  expect(Buffer.from((await reader.read()).value).toString()).toContain('event: message_start');
  await reader.cancel();
  await expect.poll(() => model.requests[0].cut, { timeout: 10_000 }).toBe(true);
  expect(model.served()).toMatchObject({ input: 100, output: 1 });
});

it('serves scripted errors, and reports a script that throws', async () => {
  const replies = [httpError(429, 'rate_limit_error', 'Slow down', { 'retry-after': '3' })];
  const model = await modelWith(() => replies.shift() ?? Promise.reject(new Error('out of lines')));
  const limited = await model.post(hello);
  expect([limited.status, limited.headers.get('retry-after')]).toEqual([429, '3']);
  expect((await limited.json()).error).toEqual({ type: 'rate_limit_error', message: 'Slow down' });
  expect((await (await model.post(hello)).json()).error.message).toBe('Scripted model: out of lines');
  expect(model.served().input).toBe(0);
});
