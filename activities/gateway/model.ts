import { randomUUID } from 'node:crypto';
import http, { type IncomingMessage, type ServerResponse } from 'node:http';
import https from 'node:https';
import { text as readText } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import pLimit from 'p-limit';
import { resolveProvider } from '../../config/providers.ts';
import { PROVIDER_OF, type Provider } from '../../core/agent.ts';
import { callTo } from '../../core/calls.ts';
import { codeOf, messageOf, OutageError } from '../../core/errors.ts';
import type { UsageReport } from '../../core/ledger.ts';
import { NO_USAGE } from '../../core/usage.ts';
import { DIALECTS, type Dialect, ModelRequest } from './dialects.ts';
import { BadRequest, type Link, readJsonBody, refuse, sendJson } from './link.ts';
import { inputOf, Meter } from './meter.ts';
import { type ModelFault, modelFault } from './model-faults.ts';

const REQUESTS_AT_ONCE = 4;
/** The CLI rides out a short outage itself. A longer one would waste the wall clock, so the run is put off. */
const MAX_FAULTS_IN_A_ROW = 3;
const MAX_WAIT_IN_CONTAINER_MS = 5000;
const SILENCE_MS = 600_000;
const LEDGER_RETRY_MS = 500;

/** The way to the model: adds the key, limits the output, and meters each response as it streams through. */
export class ModelRoute {
  readonly dialect: Dialect;
  readonly #link: Link;
  readonly #provider: Provider;
  readonly #limit = pLimit(REQUESTS_AT_ONCE);
  readonly #underWay = new Set<Promise<void>>();
  readonly #closing = new AbortController();
  #faultsInARow = 0;
  #contextTokens: number;

  constructor(link: Link) {
    this.#link = link;
    this.#provider = PROVIDER_OF[link.briefing.agent.runner];
    this.#contextTokens = link.briefing.session.context_tokens;
    this.dialect = DIALECTS[this.#provider];
  }

  get isBusy(): boolean {
    return this.#underWay.size > 0;
  }

  handle(request: IncomingMessage, response: ServerResponse, isFree: boolean): Promise<void> {
    const served = this.#limit(() =>
      response.destroyed || this.#closing.signal.aborted ? undefined : this.#serve(request, response, isFree),
    );
    this.#underWay.add(served);
    return served.finally(() => this.#underWay.delete(served));
  }

  /** Gives the responses under way `graceMs` to finish, so that they are counted whole; the rest are cut. */
  async close(graceMs: number): Promise<void> {
    const timer = setTimeout(() => this.#closing.abort(), graceMs);
    await Promise.allSettled(this.#underWay);
    clearTimeout(timer);
    this.#closing.abort();
  }

  async #serve(request: IncomingMessage, response: ServerResponse, isFree: boolean): Promise<void> {
    const link = this.#link;
    const { ledger } = link.host;
    const { lease } = link.briefing;
    const { text, json } = await readJsonBody(request);
    const asked = ModelRequest.safeParse(json).data;
    if (!asked) throw new BadRequest('A request must name its model.');

    const objection = this.dialect.objection(asked) ?? (await this.#deniedTool(asked));
    if (objection) return refuse(response, objection);
    if (isFree) return this.#passOn(request, response, asked, async () => {});
    if (link.hostWasRefused && (await ledger.askForRefusedHosts(lease))) link.interrupt({ kind: 'approval' });

    const id = randomUUID();
    const admission = await ledger.admitRequest(lease, id, asked.model);
    if (!admission.allowed) {
      if (admission.interruption) link.interrupt(admission.interruption);
      return refuse(response, admission.reason);
    }
    const tags = link.unreadTags.filter((tag) => text.includes(tag));
    // What is sent is always the parsed request, so the provider cannot read it otherwise than the gateway did.
    const limited = this.dialect.limitOutput(asked, admission.max_output_tokens);
    await this.#passOn(request, response, limited, (report) => this.#record(id, { ...report, tags }));
  }

  /** The response waits for a ledger that is away: the money is spent, and must be counted before it is of use. */
  async #record(id: string, report: UsageReport): Promise<void> {
    const { host, briefing } = this.#link;
    for (;;) {
      try {
        return await host.ledger.recordUsage(briefing.lease, id, report);
      } catch (error) {
        if (!(error instanceof OutageError) || this.#closing.signal.aborted) {
          const about = { workflow_id: briefing.session.key, cost_entry_id: id, usage: report.usage };
          host.log.error(about, `Usage could not be recorded: ${messageOf(error)}`);
          throw error;
        }
        await sleep(LEDGER_RETRY_MS);
      }
    }
  }

  async #deniedTool(request: ModelRequest): Promise<string | undefined> {
    for (const tool of new Set(this.dialect.outsideTools(request))) {
      const { decision, reason } = await this.#link.decide(
        `provider:${this.#link.briefing.lease.attempt_id}`,
        callTo(`provider:${tool.slice(0, 100)}`),
      );
      if (decision !== 'allow') return reason;
    }
    return undefined;
  }

  async #passOn(
    request: IncomingMessage,
    response: ServerResponse,
    body: ModelRequest,
    record: (report: Omit<UsageReport, 'tags'>) => Promise<void>,
  ): Promise<void> {
    const { config, redact } = this.#link.host;
    const { baseUrl, apiKey, keySource } = resolveProvider(config, this.#provider);
    const meter = new Meter(this.dialect);
    const sent = JSON.stringify(body);
    let reached = true;
    let accepted = false;
    try {
      const upstream = await this.#send(baseUrl, apiKey ?? '', request, sent);
      const { statusCode = 502, headers } = upstream;
      const type = { 'content-type': headers['content-type'] ?? 'application/json' };
      if (statusCode !== 200) {
        const text = redact(await readText(upstream));
        await record({ usage: NO_USAGE, state: 'complete' });
        await this.#react(modelFault(statusCode, text, headers['retry-after'], keySource));
        return void response
          .writeHead(statusCode, { ...type, ...(headers['retry-after'] && { 'retry-after': headers['retry-after'] }) })
          .end(text);
      }

      accepted = true;
      response.writeHead(200, type);
      if (type['content-type'].includes('event-stream')) {
        // Usage is stored before the bytes that carry it go on. If the client leaves, the rest is still read and counted.
        for await (const chunk of upstream) {
          this.#link.touch();
          if (meter.feed(chunk)) await record({ usage: meter.usage, state: meter.isFinal ? 'complete' : 'streaming' });
          if (!response.destroyed) response.write(chunk);
        }
      } else {
        const whole = await readText(upstream);
        meter.read(whole);
        if (meter.isFinal) await record({ usage: meter.usage, state: 'complete' });
        response.write(whole);
      }
      response.end();
      if (meter.error) await this.#react(modelFault(529, redact(meter.error), undefined, keySource));
    } catch (error) {
      reached = !['ECONNREFUSED', 'ENOTFOUND', 'EAI_AGAIN'].includes(codeOf(error) ?? '');
      if (!this.#closing.signal.aborted)
        await this.#react({
          kind: 'outage',
          reason: `Cannot reach the model API (${codeOf(error) ?? redact(messageOf(error))}).`,
        });
      if (response.headersSent) response.destroy();
      else
        sendJson(response, 502, {
          type: 'error',
          error: { type: 'api_error', message: 'The model API cannot be reached.' },
        });
    }

    if (!meter.isFinal) {
      // A request that the provider refused or failed is not charged.
      const usage = meter.usageSoFar(accepted && !meter.error ? sent.length : 0, this.#contextTokens);
      return record({ usage, state: reached ? 'cut' : 'complete' });
    }
    // A repeat, in case the ledger failed when the final count came.
    if (!response.writableEnded) await record({ usage: meter.usage, state: 'complete' });
    this.#faultsInARow = 0;
    this.#contextTokens = Math.max(this.#contextTokens, inputOf(meter.usage));
    this.#link.responded();
  }

  #send(baseUrl: string, key: string, request: IncomingMessage, body: string): Promise<IncomingMessage> {
    const { pathname, searchParams } = new URL(request.url ?? '', 'http://gateway');
    const passed = Object.entries(request.headers).filter(([name]) => this.dialect.passedHeaders.test(name));
    const headers = {
      ...Object.fromEntries(passed),
      ...this.dialect.keyHeaders(key),
      'content-type': 'application/json',
      'accept-encoding': 'identity',
    };
    const url = `${baseUrl}${pathname}${searchParams.has('beta') ? '?beta=true' : ''}`;
    return new Promise((resolve, reject) => {
      const call = (url.startsWith('https:') ? https : http).request(
        url,
        { method: 'POST', headers, signal: this.#closing.signal },
        resolve,
      );
      call.setTimeout(SILENCE_MS, () => call.destroy(new Error('no answer for ten minutes')));
      call.on('error', reject).end(body);
    });
  }

  async #react(fault: ModelFault): Promise<void> {
    if (fault.kind === 'request') return;
    if (
      fault.kind === 'outage' &&
      ++this.#faultsInARow < MAX_FAULTS_IN_A_ROW &&
      (fault.retry_after_ms ?? 0) <= MAX_WAIT_IN_CONTAINER_MS
    )
      return;
    if (fault.kind !== 'failed') {
      const trouble = { name: `model:${this.#provider}`, reason: fault.reason, holds: fault.kind === 'held' };
      await this.#link.host.ledger.reportTrouble(trouble).catch(() => {});
    }
    this.#link.interrupt(fault);
  }
}
