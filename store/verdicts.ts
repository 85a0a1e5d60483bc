import type { Verdict } from '../core/command.ts';
import { includesName } from '../core/names.ts';
import { isOperator, personOf } from '../core/session.ts';
import { clip } from '../core/text.ts';
import { allowAlways, answerApproval, pendingApproval } from './approvals.ts';
import { lastAttempt } from './attempts.ts';
import { declined, done, type Handling, notNow, type Situation } from './handling.ts';
import { postedCommentId } from './posts.ts';

const TOO_EARLY =
  'That came before the pending request was posted, so it does not cover it. Read the request and answer again.';

/** Comments are ordered by their ids on the forge; anything else by the ledger's clock. */
function cameBefore({ store, trigger }: Situation, postKey: string, askedAt: number): boolean {
  const commentId = trigger.origin?.comment_id;
  if (!commentId) return trigger.created_at < askedAt;
  return (postedCommentId(store, postKey) ?? Number.POSITIVE_INFINITY) > commentId;
}

/** Settles the pending request for approval. A verdict on a plan or a question is passed to `answer`. */
export function decide(situation: Situation, verdict: Verdict, answer: (text: string) => Handling): Handling {
  const { store, config, item, trigger } = situation;
  const { actor } = trigger;
  if (!personOf(actor) && !isOperator(actor)) return { done: false, outcome: 'Only a person can approve or deny.' };
  if (item?.status === 'waiting_input' && !verdict.id) {
    if (cameBefore(situation, `question:${lastAttempt(store, item.id)?.id}`, item.updated_at))
      return declined(TOO_EARLY);
    return answer(`${verdict.kind === 'approve' ? 'Approved.' : 'Denied.'} ${verdict.note ?? ''}`.trim());
  }
  const approval = item && pendingApproval(store, item.id);
  if (!item || !approval) return notNow(verdict.kind, item);
  if (verdict.id && !approval.id.startsWith(verdict.id.toLowerCase())) {
    return declined(`"${clip(verdict.id, 40)}" is not the pending request, which is ${approval.id}.`);
  }
  if (!verdict.id && cameBefore(situation, `approval:${approval.id}`, approval.created_at)) return declined(TOO_EARLY);
  if (trigger.created_at > approval.expires_at) return declined('That request has expired.');

  if (verdict.kind === 'deny') {
    answerApproval(store, item, approval, 'denied', actor, verdict.note);
    return done('Denied.');
  }
  if (verdict.always && !isOperator(actor) && !includesName(config.admin_users, personOf(actor) ?? '')) {
    return declined('Only the operator or one of `admin_users` can approve for always. The request is still pending.');
  }
  if (!verdict.always && approval.calls.some(({ exact }) => exact)) {
    return declined(
      'A private address needs a rule that names it, so an admin must approve this for always. The request is still pending.',
    );
  }
  if (verdict.always) allowAlways(store, item, approval, actor);
  answerApproval(store, item, approval, 'approved', actor, verdict.note);
  return done(verdict.always ? 'Approved, with a rule for the future.' : 'Approved.');
}
