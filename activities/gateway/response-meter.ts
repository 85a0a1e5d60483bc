import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { isOutage, messageOf, StaleLeaseError } from '../../core/errors.ts';
import type { Admission, Allowance, UsageReport } from '../../core/ledger.ts';
import { withRepeatsCached } from '../../core/repeated-input.ts';
import { inputOf, NO_USAGE, type Usage } from '../../core/usage.ts';
import type { GatewayContext } from './context.ts';
import type { StreamFaults } from './fault-watch.ts';
import { keepUnsentUsage } from './unsent-usage.ts';
import type { Exchange, Observer } from './upstream.ts';
import { UsageReader } from './usage-reader.ts';
import type { WireFormat } from './wire-formats/wire-format.ts';

/** A stream's usage is recorded, and checked against the limits, after at most this much output. */
const CHECK_EVERY_TOKENS = 256;
const RETRY_MS = 250;
/** A report that the ledger has not confirmed after this time is kept on disk. */
const SLOW_LEDGER_MS = 1000;

const NOT_CHARGED: UsageReport = { usage: NO_USAGE, state: 'complete', tags: [] };

export interface MeteredRequest {
  format: WireFormat;
  model: string;
  /** An estimate. */
  input: Usage;
  /** The input that counts as read from the cache, whatever the provider says. */
  repeatedTokens: number;
  max_output_tokens: number | undefined;
  /** The messages that the request carries. */
  tags: string[];
  isWorkerCall: boolean;
}

/** One model request in the ledger: it is admitted, recorded as it streams, cut at a limit, and settled. */
export class ResponseMeter implements Observer {
  readonly #id = randomUUID();
  readonly #context: GatewayContext;
  readonly #request: MeteredRequest;
  readonly #closing: AbortSignal;
  readonly #reader: UsageReader;
  #checkAt = CHECK_EVERY_TOKENS;
  #isSettled = false;

  constructor(context: GatewayContext, request: MeteredRequest, closing: AbortSignal) {
    this.#context = context;
    this.#request = request;
    this.#closing = closing;
    this.#reader = new UsageReader(request.format);
  }

  get faults(): StreamFaults {
    return { errorInStream: this.#reader.error, isRefusal: this.#reader.isRefusal };
  }

  /** The size of the input, as the provider counted it or else as estimated. */
  get inputTokens(): number {
    return inputOf(this.#reader.usage(this.#request.input).usage);
  }

  get reported(): Usage {
    return this.#reader.reported;
  }

  /** Waits while other requests have reserved what is left. Undefined when the gateway closes or the client leaves first. */
  async admit(hasLeft: () => boolean): Promise<Admission | undefined> {
    const { host, runContext } = this.#context;
    const { model, isWorkerCall, input, max_output_tokens } = this.#request;
    for (; !this.#closing.aborted && !hasLeft(); await sleep(RETRY_MS)) {
      const admission = await host.ledger
        .admitRequest(runContext.lease, this.#id, model, isWorkerCall, { input, max_output_tokens })
        .catch((error) => {
          // If only the answer was lost, this releases the reservation.
          if (!(error instanceof StaleLeaseError)) this.#keep(NOT_CHARGED);
          throw error;
        });
      // The ledger may have taken so long that the client has given up, and asked again.
      if (admission.allowed && hasLeft()) return void (await this.#settleWith(NOT_CHARGED));
      if (admission.allowed || !admission.must_wait) return admission;
    }
    return undefined;
  }

  async event(bytes: Buffer): Promise<boolean> {
    const reader = this.#reader;
    const { reported, hasEnded } = reader;
    reader.readStream(bytes);
    if (this.#isSettled) return true;
    const isLast = reader.hasEnded && !hasEnded;
    // A response that has ended is paid for, so it is never cut.
    if (isLast) this.#checkAt = reader.outputTokens + CHECK_EVERY_TOKENS;
    const isDue = reader.outputTokens >= this.#checkAt;
    if (!isDue && !isLast && reader.reported === reported) return true;

    const { usage, estimated } = reader.usage(this.#request.input);
    // Where a count is missing, it may still follow the last event.
    if (reader.hasEnded && reader.isComplete && !estimated)
      return this.#settleWith(this.#finalReport()).then(() => true);
    // Until there is output to pay for, an estimate would only trip a cap that the real count may not.
    const soFar = isDue || reader.hasEnded ? usage : reader.reported;
    // The agent acts on the last event, also if this worker dies before the stream closes.
    const tags = reader.hasEnded && reader.isComplete ? this.#request.tags : [];
    const { output_tokens_left } = await this.#record({ usage: soFar, state: 'streaming', tags });
    if (!isDue) return true;
    this.#checkAt = reader.outputTokens + Math.min(output_tokens_left, CHECK_EVERY_TOKENS);
    return output_tokens_left > 0;
  }

  async whole(body: string): Promise<void> {
    this.#reader.readWhole(body);
    await this.settle({ kind: 'answered' });
  }

  /** Records the response's final usage, which releases its reservation. */
  async settle(result: Exchange): Promise<void> {
    if (this.#isSettled) return;
    const reader = this.#reader;
    const wasTaken = 'mayBeCharged' in result ? result.mayBeCharged : result.kind !== 'refused';
    if (!wasTaken || (reader.error && reader.isEmpty)) return void (await this.#settleWith(NOT_CHARGED));
    const { interruption } = await this.#settleWith(this.#finalReport());
    if (interruption && result.kind === 'cut') this.#context.interrupt(interruption);
  }

  #finalReport(): UsageReport {
    const { input, tags } = this.#request;
    return { ...this.#reader.usage(input), state: this.#reader.isComplete ? 'complete' : 'cut', tags };
  }

  async #settleWith(report: UsageReport): Promise<Allowance> {
    const allowance = await this.#record(report);
    this.#isSettled = true;
    return allowance;
  }

  /** Holds the response while the ledger is unreachable: its cost must be recorded before the agent can use it. */
  async #record(counted: UsageReport): Promise<Allowance> {
    const report = { ...counted, usage: withRepeatsCached(counted.usage, this.#request.repeatedTokens) };
    const { host, runContext } = this.#context;
    const slow = setTimeout(() => this.#keep(report), SLOW_LEDGER_MS);
    try {
      for (; ; await sleep(RETRY_MS)) {
        try {
          return await host.ledger.recordUsage(runContext.lease, this.#id, report);
        } catch (error) {
          if (isOutage(error) && !this.#closing.aborted) continue;
          this.#keep(report);
          throw error;
        }
      }
    } finally {
      clearTimeout(slow);
    }
  }

  #keep(report: UsageReport): void {
    const { host, runContext } = this.#context;
    // The agent may never get this response, so the messages in its request stay unread.
    const unread = { ...report, tags: [] };
    try {
      keepUnsentUsage(host, [runContext.lease, this.#id, unread]);
    } catch (error) {
      const about = { workflow_id: runContext.session.key, cost_entry_id: this.#id, usage: report.usage };
      host.log.error(about, `Usage could be neither recorded nor kept on disk: ${messageOf(error)}`);
      void this.#keepInMemory(unread);
    }
  }

  /** A full disk takes neither the report nor its file. This outlasts the gateway, but not the process. */
  async #keepInMemory(report: UsageReport): Promise<void> {
    const { host, runContext } = this.#context;
    do await sleep(RETRY_MS, undefined, { ref: false });
    while (await host.ledger.recordUsage(runContext.lease, this.#id, report).then(() => false, isOutage));
  }
}
