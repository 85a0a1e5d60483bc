import {
  CancellationScope,
  condition,
  defineQuery,
  defineSignal,
  setCurrentDetails,
  setDefaultSignalHandler,
  setHandler,
  upsertSearchAttributes,
  uuid4,
  workflowInfo,
} from '@temporalio/workflow';
import type { Outcome } from '../core/run.ts';
import {
  MAX_SIGNAL_CHARS,
  OPERATOR_SIGNALS,
  type ReceivedSignal,
  SEARCH_ATTRIBUTES,
  type SessionInput,
} from '../core/session.ts';
import { type SessionState, viewOf, type WorkItemState, type WorkItemView } from '../core/work-item.ts';
import { home } from './activities.ts';
import { UNREADABLE } from './payload-converter.ts';

const DEFAULT_MAX_HISTORY = 2000;

/** Keeps one activity's input far below Temporal's payload limit. */
const SIGNALS_PER_READ = 20;

/** What the workflow knows: the ledger's last word on the session, and the signals that it has yet to pass on. */
export class Control {
  readonly #input: SessionInput;
  readonly #signals: ReceivedSignal[];
  #state: SessionState | undefined;
  #rung = true;
  #woken = false;
  #shown = '';

  constructor(input: SessionInput) {
    this.#input = input;
    this.#signals = [...(input.signals ?? [])];
    // Handlers only enqueue: whatever they are sent, they cannot fail the workflow.
    for (const name of ['trigger', ...OPERATOR_SIGNALS]) {
      setHandler(defineSignal<[unknown]>(name), (input) => this.#receive(name, input));
    }
    setDefaultSignalHandler((name, input) => this.#receive(name, input));
    setHandler(defineSignal('wake'), () => {
      this.#woken = true;
    });
    setHandler(defineQuery<WorkItemView | null>('status'), () => (this.item ? viewOf(this.item) : null));
  }

  get item(): WorkItemState | null {
    return this.#state?.item ?? null;
  }

  get state(): SessionState {
    if (!this.#state) throw new Error('The session has not been read yet.');
    return this.#state;
  }

  get hasMail(): boolean {
    return this.#rung || this.#signals.length > 0 || (this.state.has_unread && !this.item?.stopping);
  }

  get historyIsLong(): boolean {
    const { historyLength, continueAsNewSuggested } = workflowInfo();
    return continueAsNewSuggested || historyLength > (this.#input.max_history ?? DEFAULT_MAX_HISTORY);
  }

  /** The input for the next run of this workflow, with the signals that this one has not passed on. */
  get continuation(): SessionInput {
    return { ...this.#input, signals: this.#signals };
  }

  async readMessages(): Promise<void> {
    this.#rung = false;
    const signals = this.#signals.splice(0, SIGNALS_PER_READ);
    await this.update(() => home.readMessages(this.#input.session_id, signals));
  }

  refresh(): Promise<void> {
    return this.update(() => home.readMessages(this.#input.session_id, []));
  }

  settle(item: WorkItemState, outcome: Outcome, attemptId: string | null = null): Promise<void> {
    return this.update(() => home.settle(item.id, attemptId, outcome));
  }

  expire(what: 'approval' | 'session'): Promise<void> {
    return this.update(() => home.expire(this.#input.session_id, what));
  }

  /** A change to the ledger is always seen through, so that the workflow never acts on what it no longer says. */
  async update(change: () => Promise<SessionState>): Promise<void> {
    const state = await CancellationScope.nonCancellable(change);
    if (state.revision < (this.#state?.revision ?? 0)) return;
    this.#state = state;
    this.#show(state);
  }

  /** Waits until the queue says that it may be this work item's turn. */
  async untilWoken(timeoutMs: number): Promise<void> {
    await condition(() => this.#woken, timeoutMs);
    this.#woken = false;
  }

  #receive(name: string, input: unknown): void {
    const problem =
      input === UNREADABLE
        ? 'The input is not valid JSON.'
        : (JSON.stringify(input)?.length ?? 0) > MAX_SIGNAL_CHARS
          ? `The input is longer than ${MAX_SIGNAL_CHARS} characters.`
          : undefined;
    this.#signals.push({ id: uuid4(), name: name.slice(0, 100), ...(problem ? { problem } : { input }) });
  }

  #show({ type, repo, number, item }: SessionState): void {
    const values = {
      type,
      repo,
      issue: String(number ?? 'none'),
      agent: item?.agent ?? 'none',
      status: item?.status ?? 'none',
    };
    setCurrentDetails(
      `**${values.status}** as \`${values.agent}\`${item?.pull_request ? `: ${item.pull_request}` : ''}`,
    );
    if (!this.#input.search_attributes || this.#shown === JSON.stringify(values)) return;
    this.#shown = JSON.stringify(values);
    const names = Object.keys(values) as (keyof typeof values)[];
    upsertSearchAttributes(
      names.map((name) => ({ key: { name: SEARCH_ATTRIBUTES[name], type: 'KEYWORD' }, value: values[name] })),
    );
  }
}
