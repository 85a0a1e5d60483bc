import type { Config } from '../config/config.ts';
import type { SessionRow } from './sessions.ts';
import type { Store } from './store.ts';
import type { Trigger } from './triggers.ts';
import type { WorkItemRow } from './work-items.ts';

/** `reply` is posted when the command came from a comment. */
export interface Handling {
  done: boolean;
  outcome: string;
  reply?: boolean;
}

export interface Situation {
  store: Store;
  config: Config;
  session: SessionRow;
  item: WorkItemRow | undefined;
  trigger: Trigger;
}

export const done = (outcome: string): Handling => ({ done: true, outcome });
export const declined = (outcome: string): Handling => ({ done: false, outcome, reply: true });
export const notNow = (what: string, item: WorkItemRow | undefined) =>
  declined(
    `There is nothing to ${what}: ${item ? `the work is ${item.status.replace('_', ' for ')}` : 'no work has been asked for'}.`,
  );
