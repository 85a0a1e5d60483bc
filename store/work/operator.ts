import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Command, Verdict } from '../../core/command.ts';
import { ConflictError, InputError, NotFoundError } from '../../core/errors.ts';
import { parseSignal } from '../../core/parse-command.ts';
import { MAX_SIGNAL_CHARS } from '../../core/session.ts';
import { oneLine } from '../../core/text.ts';
import type { Status } from '../../core/work-item.ts';
import type { RepoIds } from '../filter.ts';
import { addTrigger, getTrigger } from '../inbox/triggers.ts';
import { listApprovals, pendingApproval } from '../policy/approvals.ts';
import { listHosts } from '../queue/hosts.ts';
import { clearIncident, listIncidents, OPERATOR_HOLD, raiseIncident } from '../queue/incidents.ts';
import type { Store } from '../store.ts';
import { findWorkItem } from '../views/work-list.ts';
import { getSession } from './sessions.ts';
import { getWorkItem, type WorkItemRow } from './work-items.ts';

export type Control = 'pause' | 'resume' | 'cancel' | 'steer' | 'extend' | 'retry' | 'escalate';

/** The result of an operator's command. `stored` means that the service has yet to handle it. */
export interface Receipt {
  trigger_id: string;
  workflow_id: string;
  work_item_id: string | null;
  /** As it is now. A command may be handled and leave the work capped, or open work that is refused. */
  work_status: Status | null;
  status: 'handled' | 'ignored' | 'stored';
  outcome: string;
}

const WAIT_MS = { forWorker: 15_000, withNoWorker: 2000 };
const POLL_MS = 50;

function send(store: Store, item: WorkItemRow, command: Command, actor: string, id: string): string {
  if (command.kind === 'invalid') throw new InputError(command.problem);
  if (Object.values(command).some((value) => typeof value === 'string' && value.length > MAX_SIGNAL_CHARS)) {
    throw new InputError(`The text is longer than ${MAX_SIGNAL_CHARS} characters. Shorten it.`);
  }
  return store.transaction(() => {
    const session = getSession(store, item.session_id);
    if (session.work_item_id !== item.id) {
      throw new ConflictError(
        `Work item ${item.id.slice(0, 8)} is over, and ${session.key} has gone on to ${session.work_item_id?.slice(0, 8)}. Name that one.`,
      );
    }
    addTrigger(store, session, { id, source: 'command_line', source_id: id, actor, command });
    return id;
  });
}

/** Stores a command for the work item's workflow, once for each `id`, and returns that. `input` is as for the signal. */
export function controlWork(
  store: Store,
  name: string,
  control: Control,
  input: unknown,
  actor: string,
  id: string = randomUUID(),
): string {
  if (getTrigger(store, id)) return id;
  // A retry is not a signal, but takes a reason as signals do.
  const parsed = parseSignal({ name: control === 'retry' ? 'resume' : control, input });
  const command: Command = control === 'retry' && parsed.kind === 'resume' ? { ...parsed, kind: control } : parsed;
  return send(store, findWorkItem(store, name), command, actor, id);
}

/** `name` is a request's id, or a work item that waits on a request or a plan. */
export function findToDecide(store: Store, name: string, repo_ids?: RepoIds) {
  const [approval, another] = listApprovals(store, { id_prefix: name.trim() || '-', limit: 2, repo_ids });
  if (another) throw new InputError(`Several requests start with ${name}. Give more of the id.`);
  return { approval, item: approval ? getWorkItem(store, approval.work_item_id) : itemToDecide(store, name, repo_ids) };
}

export function decideApproval(
  store: Store,
  name: string,
  verdict: Omit<Verdict, 'id'>,
  actor: string,
  triggerId: string = randomUUID(),
): string {
  if (getTrigger(store, triggerId)) return triggerId;
  const { approval, item } = findToDecide(store, name);
  if (approval && approval.status !== 'pending') {
    throw new ConflictError(`Request ${approval.id.slice(0, 8)} is already ${approval.status}.`);
  }
  const id = (approval ?? pendingApproval(store, item.id))?.id;
  if (!id && item.status !== 'waiting_input') {
    throw new ConflictError(`There is nothing to ${verdict.kind}: ${name} has no pending request.`);
  }
  return send(store, item, { ...verdict, id }, actor, triggerId);
}

function itemToDecide(store: Store, name: string, repoIds: RepoIds): WorkItemRow {
  try {
    return findWorkItem(store, name, repoIds);
  } catch (error) {
    if (!(error instanceof NotFoundError)) throw error;
    throw new NotFoundError(`No request or work item is named "${name}". See \`forgehand approval list\`.`);
  }
}

export function receiptOf(store: Store, triggerId: string): Receipt {
  const trigger = getTrigger(store, triggerId);
  if (!trigger?.session_id) throw new NotFoundError(`There is no command ${triggerId}.`);
  const { status, outcome, work_item_id } = trigger;
  const work_status = work_item_id ? getWorkItem(store, work_item_id).status : null;
  const about = {
    trigger_id: triggerId,
    workflow_id: getSession(store, trigger.session_id).key,
    work_item_id,
    work_status,
  };
  if (status === 'handled' || status === 'ignored') return { ...about, status, outcome: outcome ?? '' };
  const when = status === 'signalled' ? 'a worker gets to it' : 'the service runs (`forgehand serve`)';
  return { ...about, status: 'stored', outcome: `The command is stored, and will be handled when ${when}.` };
}

/** Waits a little for the workflow's answer. */
export async function awaitReceipt(store: Store, triggerId: string): Promise<Receipt> {
  const patience = listHosts(store).some(({ alive }) => alive) ? WAIT_MS.forWorker : WAIT_MS.withNoWorker;
  for (let waited = 0; ; waited += POLL_MS) {
    const receipt = receiptOf(store, triggerId);
    if (receipt.status !== 'stored' || waited >= patience) return receipt;
    await sleep(POLL_MS);
  }
}

export interface Hold {
  paused: boolean;
  outcome: string;
}

export function pauseAll(store: Store, why: string | undefined, actor: string): Hold {
  const reason = oneLine(`The operator has paused all work${why?.trim() ? `: ${why}` : '.'}`, 500);
  raiseIncident(store, { name: OPERATOR_HOLD, reason, holds: true }, actor);
  return { paused: true, outcome: 'All work is paused: running agents stop, and nothing starts.' };
}

export function resumeAll(store: Store, actor: string): Hold {
  const wasPaused = listIncidents(store).some(({ name }) => name === OPERATOR_HOLD);
  clearIncident(store, OPERATOR_HOLD, actor);
  const stillHeld = listIncidents(store).flatMap(({ holds, reason }) => (holds ? `Still holding work: ${reason}` : []));
  return {
    paused: false,
    outcome: [wasPaused ? 'Work goes on.' : 'The installation was not paused.', ...stillHeld].join(' '),
  };
}
