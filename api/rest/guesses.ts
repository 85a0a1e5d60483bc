import { createHash } from 'node:crypto';
import { HttpError } from './problem.ts';

const MAX_GUESSES = 10;
const WINDOW_MS = 60_000;
const MAX_ADDRESSES = 10_000;

/** Limits wrong tokens by address. Only different ones count, so one script with a stale token locks nobody out. */
export class Guesses {
  readonly #now: () => number;
  readonly #byAddress = new Map<string, { until: number; tried: Set<string> }>();

  constructor(now: () => number) {
    this.#now = now;
  }

  requireTurn(address: string): void {
    const record = this.#current(address);
    if (!record || record.tried.size < MAX_GUESSES) return;
    const seconds = Math.ceil((record.until - this.#now()) / 1000);
    throw new HttpError(429, `Too many wrong tokens. Try again in ${seconds} s.`, { 'Retry-After': `${seconds}` });
  }

  recordWrong(address: string, token: string): void {
    const record = this.#current(address) ?? { until: this.#now() + WINDOW_MS, tried: new Set() };
    record.tried.add(createHash('sha256').update(token).digest('base64'));
    this.#byAddress.set(address, record);
    const [oldest = ''] = this.#byAddress.keys();
    if (this.#byAddress.size > MAX_ADDRESSES) this.#byAddress.delete(oldest);
  }

  #current(address: string) {
    if ((this.#byAddress.get(address)?.until ?? 0) <= this.#now()) this.#byAddress.delete(address);
    return this.#byAddress.get(address);
  }
}
