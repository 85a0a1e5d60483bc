import * as z from 'zod';
import type { Provider } from '../../core/agent.ts';
import type { Usage } from '../../core/usage.ts';

export const ModelRequest = z.looseObject({ model: z.string().min(1).max(200) });
export type ModelRequest = z.infer<typeof ModelRequest>;

/** What the gateway must know of a provider's API. */
export interface Dialect {
  path: string;
  /** Calls that cost nothing. */
  freePaths: string[];
  passedHeaders: RegExp;
  keyHeaders(key: string): Record<string, string>;
  /** The request with its output limited, or the same object where it already is. */
  limitOutput(request: ModelRequest, maxTokens: number): ModelRequest;
  /** What the request asks the provider to reach on its behalf. */
  outsideTools(request: ModelRequest): string[];
  /** Why the request cannot be metered, if it cannot. */
  objection(request: ModelRequest): string | undefined;
  /** The fields of usage that an event or a whole response carries; each replaces its earlier value. */
  usageIn(event: unknown): Partial<Usage> | undefined;
  isLast(event: { type?: unknown }): boolean;
  /** A request for one short answer, and how to read it. */
  ask(model: string, prompt: string): { body: ModelRequest; answerIn(response: unknown): string };
}

const tokens = z.int().nonnegative().nullish();
const Typed = z.array(z.looseObject({ type: z.string().nullish(), tools: z.unknown().optional() }).catch({})).catch([]);
const defined = (usage: Record<string, number | null | undefined>) =>
  Object.fromEntries(Object.entries(usage).filter(([, count]) => typeof count === 'number'));
const within = (asked: unknown, limit: number) => typeof asked === 'number' && asked <= limit;
const Texts = z.array(z.object({ text: z.string().optional() }));

const OWN_DATA = new Set(['input', 'input_schema', 'parameters']);

/** Whether some object in `value` passes the test. Tools' inputs and schemas are the model's own data, and are skipped. */
function contains(value: unknown, test: (object: Record<string, unknown>) => boolean, depth = 0): boolean {
  if (typeof value !== 'object' || value === null) return false;
  if (depth > 20) return true;
  const object: Record<string, unknown> = Object(value);
  return (
    test(object) || Object.keys(object).some((key) => !OWN_DATA.has(key) && contains(object[key], test, depth + 1))
  );
}

const AnthropicTokens = z.object({
  input_tokens: tokens,
  cache_creation_input_tokens: tokens,
  cache_read_input_tokens: tokens,
  output_tokens: tokens,
});
const AnthropicUsage = AnthropicTokens.extend({
  cache_creation: z.object({ ephemeral_1h_input_tokens: tokens }).nullish().catch(null),
  server_tool_use: z.object({ web_search_requests: tokens }).nullish().catch(null),
  iterations: z.array(AnthropicTokens).nullish().catch(null),
});
const AnthropicEvent = z.object({
  usage: AnthropicUsage.nullish(),
  message: z.object({ usage: AnthropicUsage.nullish() }).nullish(),
});
const MIN_THINKING_TOKENS = 1024;

const anthropic: Dialect = {
  path: '/v1/messages',
  freePaths: ['/v1/messages/count_tokens'],
  passedHeaders: /^(anthropic-(version|beta)|user-agent|x-app)$/,
  keyHeaders: (key) => ({ 'x-api-key': key }),

  limitOutput(request, maxTokens) {
    if (within(request.max_tokens, maxTokens)) return request;
    const { thinking, ...rest } = request;
    const budget = z.object({ budget_tokens: z.number() }).safeParse(thinking).data?.budget_tokens;
    if (budget === undefined || budget < maxTokens) return { ...request, max_tokens: maxTokens };
    // The API wants the thinking budget below the output limit; the edits that clear thinking want it on.
    if (maxTokens <= MIN_THINKING_TOKENS) return { ...rest, context_management: undefined, max_tokens: maxTokens };
    // In one step, since each change of it empties the provider's cache of the conversation.
    return { ...request, max_tokens: maxTokens, thinking: { ...Object(thinking), budget_tokens: MIN_THINKING_TOKENS } };
  },

  outsideTools(request) {
    const hosted = Typed.parse(request.tools).flatMap(({ type }) =>
      !type || /^(custom$|bash_|text_editor_)/.test(type) ? [] : type.replace(/_\d+$/, ''),
    );
    const mcp = Array.isArray(request.mcp_servers) && request.mcp_servers.length > 0;
    const byReference = contains(
      [request.messages, request.system],
      ({ type, url, file_id }) => (type === 'url' && url !== undefined) || file_id !== undefined,
    );
    return [
      ...hosted,
      ...(mcp ? ['mcp'] : []),
      ...(request.container ? ['container'] : []),
      ...(byReference ? ['fetch'] : []),
    ];
  },

  objection: (request) =>
    request.speed === 'fast' ? 'Fast mode has prices that the gateway cannot meter.' : undefined,

  usageIn(event) {
    const { data } = AnthropicEvent.safeParse(event);
    const usage = data?.usage ?? data?.message?.usage;
    if (!usage) return undefined;
    // Steps that the provider adds, such as compaction, are charged but appear only among the iterations.
    const count = (kind: keyof z.infer<typeof AnthropicTokens>) => {
      const inSteps = (usage.iterations ?? []).reduce((sum, step) => sum + (step[kind] ?? 0), 0);
      return inSteps > (usage[kind] ?? 0) ? inSteps : usage[kind];
    };
    return defined({
      input_tokens: count('input_tokens'),
      output_tokens: count('output_tokens'),
      cache_write_tokens: count('cache_creation_input_tokens'),
      cache_read_tokens: count('cache_read_input_tokens'),
      cache_write_1h_tokens: usage.cache_creation?.ephemeral_1h_input_tokens,
      web_searches: usage.server_tool_use?.web_search_requests,
    });
  },

  isLast: ({ type }) => type === 'message_delta' || type === 'message',

  ask: (model, content) => ({
    body: { model, max_tokens: 1000, messages: [{ role: 'user', content }] },
    answerIn: (response) =>
      z
        .object({ content: Texts })
        .parse(response)
        .content.map(({ text }) => text ?? '')
        .join(''),
  }),
};

const OpenAiUsage = z.object({
  input_tokens: tokens,
  output_tokens: tokens,
  input_tokens_details: z.object({ cached_tokens: tokens, cache_write_tokens: tokens }).nullish(),
});
const OpenAiResponse = z.object({ usage: OpenAiUsage.nullish(), output: Typed });
const OpenAiEvent = OpenAiResponse.extend({ response: OpenAiResponse.nullish() });
const METERED_TIERS: unknown[] = ['auto', 'default', 'flex'];
const MIN_OPENAI_OUTPUT = 16;
const LOCAL_OPENAI_TOOLS = ['function', 'custom', 'namespace', 'local_shell', 'apply_patch', 'tool_search'];

const openai: Dialect = {
  path: '/v1/responses',
  freePaths: [],
  passedHeaders: /^(openai-beta|user-agent|originator|session[_-]id)$/,
  keyHeaders: (key) => ({ authorization: `Bearer ${key}` }),

  limitOutput: (request, maxTokens) =>
    within(request.max_output_tokens, maxTokens)
      ? request
      : { ...request, max_output_tokens: Math.max(MIN_OPENAI_OUTPUT, maxTokens) },

  outsideTools(request) {
    // Tools may also be offered by an item of the input, and inside a namespace.
    const offered = [request, ...Typed.parse(request.input)].flatMap(({ tools }) => Typed.parse(tools));
    const hosted = [...offered, ...offered.flatMap(({ tools }) => Typed.parse(tools))].flatMap(({ type }) =>
      !type || LOCAL_OPENAI_TOOLS.includes(type) ? [] : type,
    );
    const isRemote = (url: unknown) => typeof url === 'string' && !url.startsWith('data:');
    const byReference = contains(
      request.input,
      ({ image_url, file_url, file_id }) => isRemote(image_url) || isRemote(file_url) || isRemote(file_id),
    );
    const isStored = request.prompt || request.conversation || request.previous_response_id;
    return [...hosted, ...(byReference || isStored ? ['fetch'] : [])];
  },

  objection({ background, service_tier }) {
    if (background) return 'A background response cannot be metered.';
    return METERED_TIERS.includes(service_tier ?? 'auto')
      ? undefined
      : 'That service tier has prices that the gateway cannot meter.';
  },

  usageIn(event) {
    const { data } = OpenAiEvent.safeParse(event);
    const { usage, output = [] } = data?.response ?? data ?? {};
    if (!usage) return undefined;
    // Here cached tokens are part of the input, not extra.
    const cache_read_tokens = usage.input_tokens_details?.cached_tokens ?? 0;
    const cache_write_tokens = usage.input_tokens_details?.cache_write_tokens ?? 0;
    const input_tokens = Math.max(0, (usage.input_tokens ?? 0) - cache_read_tokens - cache_write_tokens);
    const web_searches = output.filter(({ type }) => type === 'web_search_call').length;
    const output_tokens = usage.output_tokens ?? 0;
    return {
      input_tokens,
      cache_read_tokens,
      cache_write_tokens,
      output_tokens,
      ...(web_searches > 0 && { web_searches }),
    };
  },

  isLast: () => true,

  ask: (model, input) => ({
    body: {
      model,
      max_output_tokens: 2000,
      store: false,
      input: [{ type: 'message', role: 'user', content: [{ type: 'input_text', text: input }] }],
    },
    answerIn: (response) =>
      z
        .object({ output: z.array(z.object({ content: Texts.nullish() })) })
        .parse(response)
        .output.flatMap(({ content }) => content ?? [])
        .map(({ text }) => text ?? '')
        .join(''),
  }),
};

export const DIALECTS: Record<Provider, Dialect> = { anthropic, openai };
