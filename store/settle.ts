import type { Config } from '../config/config.ts';
import { actorOf } from '../core/agent.ts';
import { isLifted } from '../core/budget.ts';
import { hashed } from '../core/calls.ts';
import { SYSTEM } from '../core/event.ts';
import * as notices from '../core/notices.ts';
import type { Outcome, RunResult } from '../core/run.ts';
import { oneLine, paragraphs } from '../core/text.ts';
import { hasEnded, isActive, type Status } from '../core/work-item.ts';
import { closeApproval, OWN_ACTION, pendingApproval, requestApproval } from './approvals.ts';
import { type AttemptRow, concludeAttempt, lastAttempt, stopClock } from './attempts.ts';
import { count } from './counters.ts';
import { addNote, dropWaiting, forgetWarnings, listMessages } from './messages.ts';
import { tellRequester } from './posts.ts';
import { getSession } from './sessions.ts';
import type { Store } from './store.ts';
import { getWorkItem, logItemEvent, meterOf, type Stop, setStatus, type WorkItemRow } from './work-items.ts';

type Reported = Extract<RunResult, { kind: 'message' }>;

function withdrawApproval(store: Store, item: WorkItemRow, actor = SYSTEM): void {
  const approval = pendingApproval(store, item.id);
  if (approval) closeApproval(store, item, approval, 'withdrawn', actor);
}

/** Ends a work item from outside its loop, leaving nothing pending. */
export function endItem(
  store: Store,
  item: WorkItemRow,
  status: 'cancelled' | 'failed',
  reason: string,
  actor = SYSTEM,
): void {
  const attempt = lastAttempt(store, item.id);
  if (attempt?.concluded_as === null) concludeAttempt(store, attempt, status);
  withdrawApproval(store, item, actor);
  dropWaiting(store, item.session_id, status === 'cancelled' ? ['request', 'feedback', 'note'] : ['note']);
  setStatus(store, item, status, { reason, actor });
}

export function applyStop(store: Store, item: WorkItemRow, { to, reason, actor }: Stop): void {
  if (hasEnded(item.status)) {
    const outcome = `It came too late: the work was ${item.status} before it could be ${to}.`;
    logItemEvent(store, item, 'trigger.ignored', { kind: to === 'paused' ? 'pause' : 'cancel', outcome }, actor);
  } else if (to === 'cancelled') endItem(store, item, to, reason, actor);
  else if (isActive(item.status)) setStatus(store, item, to, { reason, actor });
}

/** An attempt stays open while its message has yet to be published, so the paid work is not done again. */
function staysOpen(attempt: AttemptRow, outcome: Outcome): boolean {
  if (outcome.kind === 'approval') return outcome.for === 'publishing';
  return outcome.kind === 'stopped' && attempt.result?.kind === 'message';
}

/**
 * Stores what the workflow decided, with its events and comments. `attemptId` names the attempt that it rests on:
 * an outcome for one that is already concluded is a repeat, and changes nothing.
 */
export function settle(store: Store, config: Config, itemId: string, attemptId: string | null, decided: Outcome): void {
  const item = getWorkItem(store, itemId);
  // A pause or cancel wins over a wait that it crosses. After a resume the work comes to that wait again.
  const isWait = ['question', 'approval', 'capped'].includes(decided.kind);
  const outcome: Outcome = item.stop && isWait ? { kind: 'stopped' } : decided;
  const last = lastAttempt(store, itemId);
  const open = last?.concluded_as === null ? last : undefined;
  if (!isActive(item.status) || (attemptId !== null && open?.id !== attemptId)) return;
  // No container runs from here on, even where the attempt stays open.
  if (open) stopClock(store, open.id, store.now());
  // The answer came before the question was posted, so there is nothing to wait for.
  if (outcome.kind === 'approval' && outcome.for === 'publishing' && !pendingApproval(store, itemId)) return;

  if (open && !staysOpen(open, outcome)) concludeAttempt(store, open, outcome.kind);
  applyOutcome(
    store,
    config,
    item,
    outcome,
    open?.result?.kind === 'message' ? open.result : undefined,
    open?.id ?? `${item.id}:${store.now()}`,
  );
  if (item.stop) applyStop(store, getWorkItem(store, itemId), JSON.parse(item.stop));
}

function applyOutcome(
  store: Store,
  config: Config,
  item: WorkItemRow,
  outcome: Outcome,
  reported: Reported | undefined,
  key: string,
): void {
  const tell = (text: string) => tellRequester(store, item, `${outcome.kind}:${key}`, text);
  const become = (status: Status, reason?: string) =>
    setStatus(store, item, status, { reason: reason && oneLine(reason, 500) });
  // A message that the agent has not read keeps the work going.
  const unread = (...kinds: string[]) =>
    listMessages(store, item.session_id, 'waiting').some(({ kind }) => kinds.includes(kind));

  switch (outcome.kind) {
    case 'continue': {
      const note =
        outcome.note ?? (reported?.check?.passed === false ? notices.checkFailure(reported.check) : undefined);
      if (note) addNote(store, item.session_id, `after:${key}`, note);
      return;
    }
    case 'requeue':
      count(store, 'retries', 'attempt');
      setStatus(store, item, 'queued', {
        reason: outcome.reason,
        columns: { not_before: store.now() + outcome.delay_ms, queue_place: 0 },
      });
      return;
    case 'completed':
      if (!outcome.told) tell(paragraphs(reported && notices.report(reported.message), outcome.note));
      else if (reported?.message.type === 'review.approved') tell(notices.APPROVED_NOTICE);
      withdrawApproval(store, item);
      forgetWarnings(store, item.session_id);
      dropWaiting(store, item.session_id, ['note']);
      if (!unread('request', 'feedback')) become('completed');
      return;
    case 'question':
      if (reported) tell(notices.questionNotice(reported.message, reported.triage));
      if (!unread('request'))
        become('waiting_input', reported?.message.question ?? reported?.triage?.text ?? reported?.message.summary);
      return;
    case 'approval':
      awaitApproval(store, config, item, outcome.for === 'agent' ? reported : undefined);
      return;
    case 'capped':
      // An extension that came while the work was being pushed must not be asked for again.
      if (isLifted(meterOf(store, item), outcome.cap)) return;
      count(store, 'caps', outcome.cap.cap);
      logItemEvent(store, item, 'run.capped', { ...outcome.cap });
      tell(notices.cappedNotice(outcome.cap, paragraphs(outcome.note, leftOpen(store, item, unread('feedback')))));
      become('capped', `Stopped at ${notices.describeCap(outcome.cap)}.`);
      return;
    case 'failed': {
      const reason = outcome.reason ?? paragraphs(reported?.message.summary, reported?.message.details);
      tell(notices.failedNotice(reason));
      endItem(store, item, 'failed', oneLine(reason, 500));
      return;
    }
    case 'refused':
      tell(notices.refusedNotice(outcome.reason ?? ''));
      withdrawApproval(store, item);
      become('refused', outcome.reason);
      return;
    case 'stopped':
      return;
  }
}

function leftOpen(store: Store, item: WorkItemRow, hasFeedback: boolean): string | false {
  const isReviewing = item.root_work_item_id !== null && getSession(store, item.session_id).is_pull === 1;
  return isReviewing ? notices.UNANSWERED.review : hasFeedback && notices.UNANSWERED.feedback;
}

function awaitApproval(store: Store, config: Config, item: WorkItemRow, asked: Reported | undefined): void {
  if (asked) {
    const { action, summary } = asked.message;
    const input = { action: action ?? asked.triage?.text ?? summary, why: summary };
    const actor = item.resolved_agent ? actorOf(JSON.parse(item.resolved_agent)) : SYSTEM;
    requestApproval(
      store,
      config,
      item,
      [hashed({ tool: OWN_ACTION, environment: 'internal', authority: 1, input })],
      actor,
    );
  }
  const approval = pendingApproval(store, item.id);
  if (!approval) return;
  tellRequester(store, item, `approval:${approval.id}`, notices.approvalNotice(approval));
  setStatus(store, item, 'waiting_approval', {
    reason: oneLine(approval.calls.map(notices.describeCall).join(', '), 500),
  });
}
