import type { Budget, Meter, Used } from './budget.ts';

export const STATUSES = [
  'queued',
  'running',
  'waiting_input',
  'waiting_approval',
  'paused',
  'capped',
  'completed',
  'failed',
  'cancelled',
  'refused',
] as const;
export type Status = (typeof STATUSES)[number];

export const ENDED_STATUSES: readonly Status[] = ['completed', 'failed', 'cancelled', 'refused'];

export const isActive = (status: Status | undefined): boolean => status === 'queued' || status === 'running';
export const hasEnded = (status: Status): boolean => ENDED_STATUSES.includes(status);

/** What `work list --json` and the `status` query give. */
export interface WorkItemView {
  id: string;
  workflow_id: string;
  agent: string | null;
  status: Status;
  reason: string | null;
  budget: Budget;
  used: Used;
  /** The pull request's URL. */
  pull_request: string | null;
}

/** What the next turn of the loop is: a new iteration, another attempt at this one, or acting on a stored result. */
export type NextTurn = 'iteration' | 'attempt' | 'conclusion';

export interface WorkItemState extends WorkItemView, Meter {
  next: NextTurn;
  /** A pause or cancel waits for the container to go. */
  stopping: boolean;
  host: string | null;
  /** When the backoff after an outage ends. */
  not_before: number;
  approval_expires_at: number | null;
}

/** The ledger's word on a session: all that its workflow decides on. */
export interface SessionState {
  /** Rises with the event log, so that a late answer never replaces a newer one. */
  revision: number;
  type: string;
  repo: string;
  number: number | null;
  item: WorkItemState | null;
  has_unread: boolean;
  closed: boolean;
  ttl_ms: number;
}

export function viewOf({
  id,
  workflow_id,
  agent,
  status,
  reason,
  budget,
  used,
  pull_request,
}: WorkItemView): WorkItemView {
  return { id, workflow_id, agent, status, reason, budget, used, pull_request };
}

export type Arrival = 'request' | 'reply' | 'feedback';
export type Reception = 'open' | 'join' | 'answer' | 'keep' | 'remind' | 'reopen' | 'ignore';

/** The table of statuses: what a person's request, a plain reply, or a bot's review or failed CI does. */
export function reception(status: Status | undefined, arrival: Arrival): Reception {
  // A reply is routed only to work that waits for one; if that is under way again, another reply came just before.
  if (arrival === 'reply') return status === 'waiting_input' ? 'answer' : isActive(status) ? 'join' : 'ignore';
  const fromPerson = arrival === 'request';
  switch (status) {
    case 'queued':
    case 'running':
      return 'join';
    case 'waiting_input':
      return fromPerson ? 'answer' : 'keep';
    case 'waiting_approval':
    case 'paused':
      return 'keep';
    case 'capped':
      return fromPerson ? 'remind' : 'keep';
    case 'completed':
      return fromPerson ? 'open' : 'reopen';
    default:
      return fromPerson ? 'open' : 'ignore';
  }
}
