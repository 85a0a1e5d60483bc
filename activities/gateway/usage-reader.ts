import { createParser } from 'eventsource-parser';
import { NO_USAGE, type Usage } from '../../core/usage.ts';
import type { Dialect } from './dialects.ts';

const CHARS_PER_TOKEN = 4;

export const inputOf = (usage: Usage): number =>
  usage.input_tokens + usage.cache_write_tokens + usage.cache_read_tokens;

/** Reads a response's usage as it passes by. */
export class UsageReader {
  usage: Usage = { ...NO_USAGE };
  /** The provider has given its final count. */
  isFinal = false;
  /** An error that came in mid-stream, after a 200. */
  error: string | undefined;
  #changed = false;
  #streamedChars = 0;
  readonly #dialect: Dialect;
  readonly #decoder = new TextDecoder();
  readonly #parser = createParser({ onEvent: ({ data }) => this.read(data) });

  constructor(dialect: Dialect) {
    this.#dialect = dialect;
  }

  /** True when the chunk changed the usage. */
  feed(chunk: Buffer): boolean {
    this.#changed = false;
    this.#parser.feed(this.#decoder.decode(chunk, { stream: true }));
    return this.#changed;
  }

  /** One event, or a whole response. */
  read(json: string): void {
    let event: { type?: unknown; delta?: unknown };
    try {
      event = JSON.parse(json) ?? {};
    } catch {
      return;
    }
    if (event.type === 'error' || event.type === 'response.failed') this.error = json;
    const { text, thinking, partial_json } = Object(event.delta);
    const piece = typeof event.delta === 'string' ? event.delta : (text ?? thinking ?? partial_json);
    if (typeof piece === 'string') this.#streamedChars += piece.length;

    const usage = piece === undefined ? this.#dialect.usageIn(event) : undefined;
    if (!usage) return;
    this.usage = { ...this.usage, ...usage };
    this.isFinal ||= this.#dialect.isLast(event);
    this.#changed = true;
  }

  /**
   * For a response that was cut: its output as far as it was seen. Input that the provider had not yet counted is
   * estimated from the request's size, with what earlier requests held as read from the cache.
   */
  usageSoFar(requestChars: number, cachedTokens: number): Usage {
    const output_tokens = Math.max(this.usage.output_tokens, Math.floor(this.#streamedChars / CHARS_PER_TOKEN));
    if (inputOf(this.usage) > 0) return { ...this.usage, output_tokens };
    const input = Math.floor(requestChars / CHARS_PER_TOKEN);
    const cache_read_tokens = Math.min(input, cachedTokens);
    return { ...this.usage, input_tokens: input - cache_read_tokens, cache_read_tokens, output_tokens };
  }
}
