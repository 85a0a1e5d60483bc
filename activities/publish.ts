import type { Briefing } from '../core/ledger.ts';
import type { Outcome, Publication } from '../core/run.ts';
import type { Host } from './host.ts';
import { publishReview } from './publish/review.ts';
import { publishSplit } from './publish/split.ts';
import { publishCapped, publishWork } from './publish/work.ts';

/** Puts an attempt's result on the forge. Every step first looks for what an earlier try made. */
export async function publish(host: Host, briefing: Briefing, publication: Publication): Promise<Outcome> {
  const outcome = await publishResult(host, briefing, publication);
  // A container that cannot be removed now is left to the sweeper.
  await host.engine.removed(briefing.attempt?.id ?? '').catch(() => {});
  return outcome;
}

async function publishResult(host: Host, briefing: Briefing, publication: Publication): Promise<Outcome> {
  const publisher = { host, briefing };
  if (publication.what === 'capped') return publishCapped(publisher, publication.cap);
  const result = briefing.attempt?.result;
  if (result?.kind !== 'message') return { kind: 'stopped' };

  switch (publication.what) {
    case 'work':
    case 'draft':
      return publishWork(publisher, publication.what === 'draft');
    case 'review':
      return publishReview(publisher, result.message);
    case 'split':
      return publishSplit(publisher, result.message);
  }
}
