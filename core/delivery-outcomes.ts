import { sameName } from './names.ts';
import type { IssueEvent } from './routing/types.ts';
import { clip } from './text.ts';

// One reading of an issue serves several deliveries, and may see events whose webhooks have yet to come.

export const MAX_OUTCOME_CHARS = 2000;
const NOTHING_NEW = 'Nothing new: an earlier delivery covered it, or it is not a request.';

/** What came of one event on an issue. */
export interface EventOutcome {
  kind: IssueEvent['kind'];
  actor: string;
  comment_id?: number;
  text: string;
}

export interface Announcement {
  event: string;
  action: string | null;
  sender: string | null;
  comment_id: number | null;
}

/** A delivery's own outcomes, and those that were found with it and have no delivery so far. */
export interface Share {
  own: EventOutcome[];
  others: EventOutcome[];
}

const ACTIONS: Partial<Record<IssueEvent['kind'], string>> = {
  comment: 'created',
  labelled: 'label_updated',
  review: 'reviewed',
  pushed: 'synchronized',
  left_draft: 'edited',
  retitled: 'edited',
  merged: 'closed',
};

function announces({ action, sender, comment_id }: Announcement, outcome: EventOutcome): boolean {
  if (action !== (ACTIONS[outcome.kind] ?? outcome.kind)) return false;
  return comment_id && outcome.comment_id ? comment_id === outcome.comment_id : sameName(sender ?? '', outcome.actor);
}

/** Gives each outcome to the delivery of its event. `waiting` came from earlier readings. Lists start with the oldest. */
export function shareOutcomes<Delivery extends Announcement>(
  deliveries: Delivery[],
  fresh: EventOutcome[],
  waiting: EventOutcome[],
): (Delivery & Share)[] {
  const shares = deliveries.map((delivery): Delivery & Share => ({ ...delivery, own: [], others: [] }));
  const isBare = ({ own }: Share) => own.length === 0;
  for (const outcome of fresh) {
    const fitting = shares.filter((share) => announces(share, outcome));
    const owner = fitting.find(isBare) ?? fitting.at(-1) ?? shares.find(({ event }) => event === 'poll');
    (owner?.own ?? shares.at(-1)?.others)?.push(outcome);
  }
  for (const outcome of waiting) shares.find((share) => isBare(share) && announces(share, outcome))?.own.push(outcome);
  return shares;
}

export function describeOutcomes(own: string[], others: string[] = []): string {
  const lines = [
    ...(own.length > 0 ? own : [NOTHING_NEW]),
    ...others.map((text) => `Also found on the issue: ${text}`),
  ];
  return clip([...new Set(lines)].join('\n'), MAX_OUTCOME_CHARS);
}
