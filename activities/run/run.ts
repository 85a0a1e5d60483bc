import { readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod';
import { wallMsLeft } from '../../core/budget.ts';
import { commandOf, isNetworkCall } from '../../core/calls.ts';
import type { Message } from '../../core/command.ts';
import { isOutage, messageOf, StaleLeaseError } from '../../core/errors.ts';
import type { RunContext, TranscriptLine } from '../../core/ledger.ts';
import type { Call, Decision } from '../../core/policy.ts';
import { showMessage } from '../../core/prompt.ts';
import type { Interruption } from '../../core/run.ts';
import { clip, oneLine, redactData } from '../../core/text.ts';
import { Sleeper } from '../../tools/loop.ts';
import type { GatewayContext } from '../gateway/context.ts';
import type { Host } from '../host.ts';
import type { AgentFolders } from '../sandbox/checkout.ts';
import { diskIncident, FULL_DISK, wasFullSince } from '../sandbox/disk.ts';
import { isCheckJob, type Job, type JobName } from '../sandbox/job.ts';
import { readJson, writeJson } from '../sandbox/json-file.ts';
import type { AttemptEnvironment } from '../sandbox/open-sandbox.ts';
import type { JobEnd } from '../sandbox/sandbox.ts';
import type { Cancellation } from './cancellation.ts';

/** The tool call of the response that spent the last tokens is paid for, so it gets a moment to run. */
const SPENT_GRACE_MS = 3000;
/** The worker stops a container at its cap. This much later it stops itself. */
const DEADLINE_SLACK_MS = 5000;
const WAIT_MS = 200;
const MAX_LINE_CHARS = 4000;
const MAX_COMMAND_CHARS = 300;

export interface JobHooks {
  plan(): Promise<Omit<Job, 'deadline' | 'max_output_bytes'>>;
  /** What it works in, if not the session's own workspace. */
  folders?: AgentFolders;
  /** The command that it runs, if not the agent CLI. */
  command?: string;
  tick?(): Promise<void>;
  /** Called whenever `unread` has been brought up to date. */
  onMessages?(): Promise<void>;
}

const isSpent = (interruption: Interruption | null | undefined) =>
  interruption?.kind === 'capped' && (interruption.cap.cap !== 'wall_clock' || interruption.is_share === true);

/** One attempt under way: it polls the ledger, and records why the container must stop. */
export class Run implements GatewayContext {
  readonly host: Host;
  readonly runContext: RunContext;
  readonly environment: AttemptEnvironment;
  readonly isTakenOver: boolean;
  readonly #cancellation: Cancellation;
  readonly #sleeper = new Sleeper();
  /** The next worker must know that a CLI which gave up had been refused, and did not crash. */
  readonly #interruptionFile: string;
  /** The command that was started last, which a request to reach a host names. */
  readonly #commandFile: string;
  #job: { name: JobName; hooks: JobHooks } | undefined;
  #hostMayBeRefused: boolean;
  #interruption: Interruption | undefined;
  #unread: Message[];
  #touchedAt = Date.now();
  #wallMsLeft: number;
  #pulsedAt = Date.now();
  #spentAt: number | undefined;
  #ledgerCalls = 0;

  constructor(host: Host, runContext: RunContext, environment: AttemptEnvironment, cancellation: Cancellation) {
    this.host = host;
    this.runContext = runContext;
    this.environment = environment;
    this.isTakenOver = (['base-setup', 'setup', 'agent'] as const).some((job) => environment.sandbox.wasGiven(job));
    this.#hostMayBeRefused = this.isTakenOver;
    this.#interruptionFile = join(environment.sandbox.folder, 'interruption.json');
    this.#commandFile = join(environment.sandbox.folder, 'command.json');
    this.#interruption = readInterruption(this.#interruptionFile);
    this.#unread = runContext.messages;
    this.#wallMsLeft = wallMsLeft(runContext.item);
    this.#cancellation = cancellation;
    cancellation.signal.addEventListener('abort', this.#sleeper.wake);
  }

  get interruption(): Interruption | undefined {
    return this.#interruption;
  }

  /** Read from the job files, since a running container may call before this worker has re-attached to it. */
  get isAgentsTurn(): boolean {
    const { sandbox } = this.environment;
    return sandbox.wasGiven('agent') && !sandbox.hasBegunCheck();
  }

  get silentMs(): number {
    return this.#ledgerCalls > 0 ? 0 : Date.now() - this.#touchedAt;
  }

  /** What the model has yet to read. */
  get unread(): Message[] {
    return this.#unread;
  }

  get unreadTags(): string[] {
    return this.#unread.map(({ tag }) => tag);
  }

  touch(): void {
    this.#touchedAt = Date.now();
  }

  /** Time spent waiting for the ledger is not the CLI's silence. */
  #waitFor<Result>(call: Promise<Result>): Promise<Result> {
    this.#ledgerCalls++;
    return call.finally(() => {
      this.#ledgerCalls--;
      this.touch();
    });
  }

  interrupt(interruption: Interruption): void {
    this.#sleeper.wake();
    if (this.#interruption) return;
    this.#interruption = interruption;
    writeFileSync(this.#interruptionFile, JSON.stringify(interruption));
  }

  /** Nothing that ran while the disk was full can be believed, so the attempt is given up and the work held. */
  holdForFullDisk(): boolean {
    const { id, folders, ledger } = this.host;
    if (!wasFullSince(folders, this.environment.preparedAt)) return false;
    if (this.#interruption && !['crashed', 'failed'].includes(this.#interruption.kind)) return true;
    // The database may be on the same disk. The sweeper goes on trying.
    ledger.reportIncident(diskIncident(id, FULL_DISK)).catch(() => {});
    this.#interruption = { kind: 'held', reason: FULL_DISK };
    return true;
  }

  noteRefusedHost(): void {
    this.#hostMayBeRefused = true;
  }

  #noteCommand(command: string): void {
    writeJson(this.#commandFile, oneLine(this.host.redact(command), MAX_COMMAND_CHARS));
  }

  async askForRefusedHosts(): Promise<void> {
    if (this.#hostMayBeRefused && (await this.host.ledger.askForRefusedHosts(this.runContext.lease)))
      this.interrupt({ kind: 'approval' });
  }

  async decide(key: string, call: Call): Promise<Decision> {
    const wanted_by = isNetworkCall(call) ? readJson(this.#commandFile, z.string()) : undefined;
    try {
      const decision = await this.#waitFor(
        this.host.ledger.decide(this.runContext.lease, key, { ...redactData(call, this.host.redact), wanted_by }, true),
      );
      if (decision.decision === 'ask') this.#sleeper.wake();
      const command = decision.decision === 'allow' && commandOf(call);
      if (command) this.#noteCommand(command);
      return decision;
    } catch (error) {
      if (error instanceof StaleLeaseError) throw error;
      return { decision: 'deny', reason: `No decision could be had: ${messageOf(error)}` };
    }
  }

  async catchUp(): Promise<string | undefined> {
    await this.#pulse().catch(() => {});
    return (
      this.#unread
        .filter(({ kind }) => kind === 'note')
        .map(showMessage)
        .join('\n\n') || undefined
    );
  }

  async transcribe(lines: TranscriptLine[]): Promise<void> {
    const prepared = lines.map(({ key, kind, text }) => ({
      key: `${this.runContext.lease.attempt_id}:${key}`,
      kind,
      text: clip(this.host.redact(text), MAX_LINE_CHARS),
    }));
    if (prepared.length > 0) await this.#waitFor(this.host.ledger.appendTranscript(this.runContext.lease, prepared));
  }

  /** Waits off the wall clock. True when the run was interrupted meanwhile. */
  async waitWhile(isBusy: () => boolean): Promise<boolean> {
    while (isBusy()) {
      if (await this.#mustStop()) return true;
      await this.#sleeper.wait(WAIT_MS);
    }
    return false;
  }

  /** Runs one container on the wall clock. */
  async job(name: JobName, hooks: JobHooks): Promise<JobEnd> {
    // Checking finished work costs no tokens.
    if (isCheckJob(name) && isSpent(this.#interruption)) {
      this.#interruption = undefined;
      rmSync(this.#interruptionFile, { force: true });
    }
    if (!this.environment.sandbox.hasStarted(name)) this.#noteCommand(hooks.command ?? '');
    this.#job = { name, hooks };
    try {
      return await this.#runContainer(name, hooks);
    } finally {
      this.#job = undefined;
    }
  }

  async #runContainer(name: JobName, hooks: JobHooks): Promise<JobEnd> {
    const { ledger, config } = this.host;
    const { lease } = this.runContext;
    const { sandbox } = this.environment;
    const deadlineFrom = (at: number) => at + this.#wallMsLeft + DEADLINE_SLACK_MS;
    let ordered = 0;
    // Nothing starts for a run that has been stopped while it was being prepared.
    if (!sandbox.hasStarted(name) && (await this.#mustStop())) return { kind: 'interrupted' };

    return sandbox.run(name, {
      sleeper: this.#sleeper,
      folders: hooks.folders,
      plan: async () => ({
        ...(await hooks.plan()),
        deadline: deadlineFrom(Date.now()),
        max_output_bytes: config.sandbox.output_mb * 1024 * 1024,
      }),
      onPull: (text) => this.transcribe([{ key: `pull:${text}`, kind: 'system', text }]),
      abandonsPull: () => this.#mustStop(),
      // These come right after a response, which the CLI may not yet have saved in its conversation.
      stopsGracefully: () =>
        name === 'agent' && ['approval', 'capped', 'held', 'looped', 'outage'].includes(this.#interruption?.kind ?? ''),
      onStart: () => {
        // A set-up command or an image pull is not the CLI's silence.
        this.touch();
        return ledger.startClock(lease);
      },
      onStop: (endedMsAgo) => ledger.stopClock(lease, endedMsAgo),
      tick: async () => {
        if (await this.#mustStop()) return true;
        await hooks.tick?.().catch(ignoreOutage);
        // An extension moves the deadline; a ledger outage does not.
        if (deadlineFrom(this.#pulsedAt) > ordered + DEADLINE_SLACK_MS / 2) {
          ordered = deadlineFrom(this.#pulsedAt);
          sandbox.order(name, { do: 'deadline', at: ordered });
        }
        return this.#interruption !== undefined;
      },
    });
  }

  async #mustStop(): Promise<boolean> {
    if (this.#cancellation.isRequested()) this.interrupt({ kind: 'stopped' });
    this.holdForFullDisk();
    if (!this.#interruption) await this.#pulse().catch(ignoreOutage);
    return this.#interruption !== undefined;
  }

  async #pulse(): Promise<void> {
    const { interruption, messages, wall_ms_left } = await this.host.ledger.pulse(this.runContext.lease);
    // If this worker was suspended, the ledger's clock runs past the container's exit until the sandbox corrects it.
    const isOutOfTime = interruption?.kind === 'capped' && !isSpent(interruption);
    if (isOutOfTime && this.#job && (await this.environment.sandbox.exitOf(this.#job.name))) return;
    this.#unread = messages;
    this.#wallMsLeft = wall_ms_left;
    this.#pulsedAt = Date.now();
    this.#spentAt = isSpent(interruption) ? (this.#spentAt ?? Date.now()) : undefined;
    const mayGoOn =
      this.#spentAt !== undefined && (Date.now() - this.#spentAt < SPENT_GRACE_MS || this.#job?.name !== 'agent');
    if (interruption && !mayGoOn) this.interrupt(interruption);
    else await this.#job?.hooks.onMessages?.();
  }
}

function readInterruption(file: string): Interruption | undefined {
  try {
    return JSON.parse(readFileSync(file, 'utf8'));
  } catch {
    return undefined;
  }
}

/** Without the ledger nothing is spent or decided, so the container can wait for it. */
function ignoreOutage(error: unknown): void {
  if (!isOutage(error)) throw error;
}
