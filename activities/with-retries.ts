import { ApplicationFailure, CancelledFailure } from '@temporalio/common';
import { LASTING_FAILURE } from '../core/activities.ts';
import { codeOf, LastingError, messageOf, NotFoundError, OutageError, StaleLeaseError } from '../core/errors.ts';
import type { Ledger } from '../core/ledger.ts';
import { clip, type Redact } from '../core/text.ts';
import { HandedOver } from './run/cancellation.ts';

/** A fault of no known kind gets this many tries before it counts as lasting. */
const TRIES_WHEN_UNKNOWN = 5;

/** A full disk or a busy database is nobody's work item's fault, and fails none. */
const PASSING_CODES = /^(ENOSPC|SQLITE_FULL|SQLITE_BUSY)/;

export interface RetryContext {
  ledger: Pick<Ledger, 'reportTrouble'>;
  hostId: string;
  redact: Redact;
  onFault?: (activity: string, error: unknown) => void;
}

/** Tells Temporal which faults pass and which last, shows outages in the status, and keeps secrets out of histories. */
export function withRetries<Activities extends object>(activities: Activities, context: RetryContext): Activities {
  const { ledger, hostId, redact, onFault } = context;
  const unknownFaults = new Map<string, number>();

  // The first argument of every activity that can meet an outage is its work item's id.
  async function classify(error: unknown, name: string, id: string): Promise<Error> {
    if (error instanceof CancelledFailure) return error;
    onFault?.(name, error);
    const message = clip(redact(messageOf(error)), 2000);
    if (error instanceof OutageError) {
      const trouble = error.part === 'engine' ? `engine:${hostId}` : error.part;
      // A ledger that takes the report is back, and nothing would clear it.
      if (error.part !== 'ledger')
        await ledger.reportTrouble({ name: trouble, reason: message, work_item_id: id }).catch(() => {});
      return ApplicationFailure.create({ message, type: 'OutageError', nextRetryDelay: error.retryAfterMs });
    }
    if (error instanceof StaleLeaseError || error instanceof HandedOver || PASSING_CODES.test(codeOf(error) ?? ''))
      return ApplicationFailure.create({ message });
    const tries = (unknownFaults.get(name + id) ?? 0) + 1;
    unknownFaults.set(name + id, tries);
    // Work on the database alone has nowhere to report a failure, so it goes on trying.
    const mayGiveUp = ['checkSpawnGate', 'runAgent', 'publish'].includes(name) && tries >= TRIES_WHEN_UNKNOWN;
    if (!(error instanceof LastingError || error instanceof NotFoundError || mayGiveUp))
      return ApplicationFailure.create({ message });
    unknownFaults.delete(name + id);
    return ApplicationFailure.nonRetryable(message, LASTING_FAILURE);
  }

  const wrapped = Object.entries(activities).map(([name, activity]) => [
    name,
    async (id: string, ...rest: unknown[]) => {
      try {
        const result = await activity(id, ...rest);
        unknownFaults.delete(name + id);
        return result;
      } catch (error) {
        throw await classify(error, name, id);
      }
    },
  ]);
  return Object.fromEntries(wrapped);
}
