import type { z } from 'zod';
import type { Config } from '../config/config.ts';
import { knownSecrets, readSecret } from '../config/secrets.ts';
import { LastingError, messageOf, networkCause, OutageError } from '../core/errors.ts';
import { DAY_MS } from '../core/period.ts';
import { errorBodyMessage, oneLine, redactData, redactor } from '../core/text.ts';
import { requestText, type TextResponse } from '../tools/http.ts';
import { awaitLateWrites, expectLateWrite } from './late-writes.ts';
import { PAGE_SIZE, type Page, type Paging, readPages } from './paging.ts';

const VERSION_PATH = '/api/v1/version';
const TIMEOUT_MS = 20_000;
/** A proxy gave up on the forge, which may still have the request. */
const PROXY_GAVE_UP = [502, 504];

/** The forge understood the call and refused it. */
export class ForgeRefusal extends LastingError {
  readonly status: number;

  constructor(status: number, message: string) {
    super(message);
    this.status = status;
  }
}

export const isRefusal = (error: unknown, ...statuses: number[]): boolean =>
  error instanceof ForgeRefusal && statuses.includes(error.status);

/** For `.catch`: turns the given refusals into null. */
export function unless(...statuses: number[]): (error: unknown) => null {
  return (error) => {
    if (isRefusal(error, ...statuses)) return null;
    throw error;
  };
}

/** `Retry-After` holds seconds or a date. */
function retryAfterMs({ 'retry-after': value = '', date = '' }: TextResponse['headers']): number | undefined {
  const ms = /^[\d.]+$/.test(value) ? Number(value) * 1000 : Date.parse(value) - (Date.parse(date) || Date.now());
  return ms > 0 ? Math.min(ms, DAY_MS) : undefined;
}

/** Returns when the request should be retried, or throws to give up. */
export type OutageHandler = (outage: OutageError) => Promise<void>;

export interface Account {
  forgejo_user: string;
  token_file: string;
}

/** The forge's API as one bot sees it. The endpoints are functions over it, in the files beside this one. */
export class Forge {
  readonly url: string;
  readonly account: Account;
  readonly #config: Config;
  readonly #onOutage: OutageHandler | undefined;
  /** The forge's clock at its last answer, in whole seconds. */
  lastDate = 0;
  /** This host's clock at that moment. */
  lastAnswerAt = 0;

  constructor(config: Config, account: Account, onOutage?: OutageHandler) {
    this.url = config.forgejo_url;
    this.account = account;
    this.#config = config;
    this.#onOutage = onOutage;
  }

  get<Result>(path: string, schema: z.ZodType<Result>): Promise<Result> {
    return this.call('GET', path, schema);
  }

  /** Every page of a list. `schema` reads one page. */
  getAll<Item>(path: string, schema: z.ZodType<Item[]>, paging?: Paging): Promise<Item[]> {
    return readPages((page) => this.getPage(path, schema, page), paging);
  }

  async getPage<Item>(path: string, schema: z.ZodType<Item[]>, page: number, limit = PAGE_SIZE): Promise<Page<Item>> {
    const query = `${path.includes('?') ? '&' : '?'}limit=${limit}&page=${page}`;
    const answer = await this.#request('GET', `/api/v1${path}${query}`);
    const { json, result: items } = this.#parse(answer, path, schema);
    return { items, length: Array.isArray(json) ? json.length : items.length, headers: answer.headers };
  }

  async call<Result>(method: string, path: string, schema: z.ZodType<Result>, body?: unknown): Promise<Result> {
    const json =
      body === undefined ? undefined : JSON.stringify(redactData(body, redactor(knownSecrets(this.#config))));
    return this.#parse(await this.#request(method, `/api/v1${path}`, json), path, schema).result;
  }

  /** The whole lines among the last `maxBytes` of a plain text. */
  async getLastLines(path: string, maxBytes: number): Promise<string> {
    const { text, headers } = await this.#request('GET', `/api/v1${path}`, undefined, { range: `bytes=-${maxBytes}` });
    return /^bytes [1-9]/.test(headers['content-range'] ?? '') ? text.slice(text.indexOf('\n') + 1) : text;
  }

  async #request(method: string, path: string, body?: string, moreHeaders?: { range: string }): Promise<TextResponse> {
    for (;;) {
      try {
        if (path !== VERSION_PATH) await awaitLateWrites(this.#config, () => this.#ping());
        return await this.#requestOnce(method, path, body, moreHeaders);
      } catch (error) {
        if (!(error instanceof OutageError && this.#onOutage)) throw error;
        await this.#onOutage(error);
      }
    }
  }

  /** `path` starts at the forge's root. The token never follows a redirect to another host. */
  async #requestOnce(
    method: string,
    path: string,
    body?: string,
    moreHeaders?: { range: string },
  ): Promise<TextResponse> {
    const headers = {
      authorization: `token ${readSecret(this.account.token_file)}`,
      'content-type': 'application/json',
      ...moreHeaders,
    };
    const isWrite = method !== 'GET';
    const ask = (url: URL) =>
      requestText(url, { method, headers, body, timeoutMs: TIMEOUT_MS }).catch((error) => {
        if (isWrite && networkCause(error) !== 'ECONNREFUSED') expectLateWrite(this.#config);
        throw this.#unreachable(error);
      });
    let response = await ask(new URL(this.url + path));
    // A renamed repository redirects.
    const moved = [301, 307, 308].includes(response.status) && new URL(response.headers.location ?? '', this.url);
    if (moved) response = await ask(new URL(new URL(this.url).origin + moved.pathname + moved.search));
    this.lastDate = Date.parse(response.headers.date ?? '') || Date.now();
    this.lastAnswerAt = Date.now();
    if (response.status >= 200 && response.status < 300) return response;
    if (isWrite && PROXY_GAVE_UP.includes(response.status)) expectLateWrite(this.#config);
    throw await this.#failure(response, `${method} ${path.split('?')[0]}`);
  }

  #parse<Result>({ text }: TextResponse, path: string, schema: z.ZodType<Result>): { json: unknown; result: Result } {
    try {
      const json: unknown = text ? JSON.parse(text) : null;
      return { json, result: schema.parse(json) };
    } catch (error) {
      throw new Error(`The forge's answer to ${path} is not what its API promises: ${oneLine(messageOf(error), 300)}`);
    }
  }

  /** A refusal also shows that the forge is up. */
  async #ping(): Promise<void> {
    await this.#requestOnce('GET', VERSION_PATH).catch((error) => {
      if (!(error instanceof ForgeRefusal)) throw error;
    });
  }

  #isUp(): Promise<boolean> {
    return this.#ping().then(
      () => true,
      () => false,
    );
  }

  #unreachable(error: unknown): OutageError {
    return new OutageError('forge', `Cannot reach the forge at ${this.url} (${networkCause(error)}).`);
  }

  async #failure({ status, headers, text }: TextResponse, call: string): Promise<Error> {
    const answersOtherCalls = async () => !call.endsWith(VERSION_PATH) && (await this.#isUp());
    // While the forge answers other calls, a 500 is this call's fault: it gets a few tries, and holds up nothing else.
    if (status === 500 && (await answersOtherCalls())) return new Error(`The forge answered 500 to ${call}.`);
    // Some proxies answer 404 while the forge behind them restarts. The forge's own refusals are JSON.
    if (status === 404 && !text.trimStart().startsWith('{') && !(await answersOtherCalls()))
      return new OutageError('forge', `Something answers at ${this.url}, but not the forge (404 to ${call}).`);
    if (status === 429 || status >= 500) {
      return new OutageError('forge', `The forge answered ${status} to ${call}.`, retryAfterMs(headers));
    }
    const { forgejo_user } = this.account;
    const said = errorBodyMessage(text, 200);
    const advice: Record<number, string> = {
      401: `The forge does not accept the token of ${forgejo_user}. Put a valid one in its token_file.`,
      403: `Check that ${forgejo_user} has access to the repository, and that its token has the scopes write:issue and write:repository.`,
      404: `It is gone, or ${forgejo_user} has no access to it. Gitea also answers so to a user without a second factor, if it requires one.`,
    };
    return new ForgeRefusal(status, `The forge refused ${call} (${status}: ${said}). ${advice[status] ?? ''}`.trim());
  }
}

export const repoPath = (repo: string): string => `/repos/${repo.split('/').map(encodeURIComponent).join('/')}`;
