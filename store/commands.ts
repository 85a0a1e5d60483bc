import type { Config } from '../config/config.ts';
import { budgetFor } from '../config/repos.ts';
import { addToBudget, type Budget, toMicros, trippedCap } from '../core/budget.ts';
import type { Command } from '../core/command.ts';
import { inert } from '../core/markdown.ts';
import { addressed, describeBudget, describeCap } from '../core/notices.ts';
import { personOf } from '../core/session.ts';
import { clip, oneLine } from '../core/text.ts';
import { hasEnded, isActive, reception } from '../core/work-item.ts';
import { lastAttempt, nextTurn } from './attempts.ts';
import { appendEvent } from './events.ts';
import { declined, done, type Handling, notNow, type Situation } from './handling.ts';
import { addMessage, forgetWarnings } from './messages.ts';
import { postComment, tellRequester, touchStatusComment } from './posts.ts';
import { closeSession, getSession } from './sessions.ts';
import { applyStop } from './settle.ts';
import type { Store } from './store.ts';
import { hasLaterRequest, nextUnread } from './triggers.ts';
import { decide } from './verdicts.ts';
import {
  budgetOf,
  currentItem,
  getWorkItem,
  meterOf,
  openWorkItem,
  rootIdOf,
  type Stop,
  setStatus,
  type WorkItemRow,
} from './work-items.ts';

const MAX_CI_REPAIRS = 2;

/** Handles a session's unread triggers in order. Those behind a pause or cancel wait until its container is gone. */
export function handleTriggers(store: Store, config: Config, sessionId: string): void {
  for (let trigger = nextUnread(store, sessionId); trigger; trigger = nextUnread(store, sessionId)) {
    const session = getSession(store, sessionId);
    const item = currentItem(store, session);
    if (item?.stop) return;

    const { done, outcome, reply } = handle({ store, config, session, item, trigger }, trigger.command);
    const { id, actor, source, origin, command } = trigger;
    const { work_item_id } = getSession(store, sessionId);
    store.update('trigger', id, { status: done ? 'handled' : 'ignored', outcome, work_item_id });
    const data = {
      trigger_id: id,
      ...command,
      source,
      ...('text' in command && { text: clip(command.text, 2000) }),
      outcome,
    };
    appendEvent(store, {
      type: done ? 'trigger.handled' : 'trigger.ignored',
      actor,
      company_id: session.company_id,
      work_item_id,
      data,
    });
    if (reply && origin) postComment(store, sessionId, origin.number, `reply:${id}`, addressed(actor, inert(outcome)));
  }
}

function handle(situation: Situation, command: Command): Handling {
  const { store, item, trigger } = situation;
  // An issue and its pull request are read apart, so the earlier of two acts can come second.
  if ((command.kind === 'cancel' || command.kind === 'close') && hasLaterRequest(store, trigger))
    return { done: false, outcome: 'A later request stands.' };
  switch (command.kind) {
    case 'request':
    case 'reply':
    case 'feedback':
    case 'handoff':
      return receive(situation, command);
    case 'pause':
      return item && isActive(item.status) ? stop(situation, item, 'paused', command.reason) : notNow('pause', item);
    case 'cancel':
      if (item && !hasEnded(item.status)) return stop(situation, item, 'cancelled', command.reason);
      // Unassigning a bot that has finished needs no answer.
      return { ...notNow('cancel', item), reply: trigger.origin?.comment_id !== undefined };
    case 'close':
      closeSession(store, situation.session.id);
      return item && !hasEnded(item.status)
        ? stop(situation, item, 'cancelled', command.reason)
        : done('Closed the session.');
    case 'resume':
      if (item?.status !== 'paused') return notNow('resume', item);
      setStatus(store, item, 'queued', { actor: trigger.actor });
      return done('Resumed.');
    case 'retry':
      if (!item || !hasEnded(item.status) || item.status === 'completed') return notNow('retry', item);
      return receive(situation, {
        kind: 'request',
        cause: 'retry',
        text: [item.request, command.reason ?? ''].join('\n\n').trim(),
      });
    case 'extend':
      return item && (!hasEnded(item.status) || item.status === 'completed')
        ? extend(situation, item, command.amounts)
        : notNow('extend', item);
    case 'approve':
    case 'deny':
      return decide(situation, command, (text) => receive(situation, { kind: 'reply', text }));
    case 'invalid':
      return declined(command.problem);
  }
}

function receive(
  { store, config, session, item, trigger }: Situation,
  command: Extract<Command, { text: string }>,
): Handling {
  const handoff = command.kind === 'handoff' ? command : undefined;
  // A bot's request opens work once for each thing that a person began; after that it is part of the same exchange.
  const opensExchange = handoff && (!item || (hasEnded(item.status) && rootIdOf(item) !== handoff.root_work_item_id));
  const arrival = command.kind !== 'handoff' ? command.kind : opensExchange ? 'request' : 'feedback';
  const effect = reception(item?.status, arrival);
  if (effect === 'ignore' || (arrival === 'feedback' && session.state !== 'open')) {
    return {
      done: false,
      outcome: `It starts nothing while the work is ${session.state === 'open' ? (item?.status ?? 'not begun') : 'closed'}.`,
    };
  }
  if (item && effect === 'reopen' && command.kind === 'feedback' && command.cause === 'ci_failure') {
    if (item.ci_repairs >= MAX_CI_REPAIRS) {
      tellRequester(
        store,
        item,
        `ci-given-up:${item.id}`,
        `CI still fails after ${MAX_CI_REPAIRS} repairs, so I have stopped trying. Mention me to have another go.`,
      );
      return { done: false, outcome: `CI was already repaired ${MAX_CI_REPAIRS} times.` };
    }
    store.update('work_item', item.id, { ci_repairs: item.ci_repairs + 1 });
  }

  const { text, source } = command;
  const key = source?.kind === 'comment' ? `comment:${source.comment_id}` : trigger.id;
  store.run("DELETE FROM message WHERE session_id = ? AND key = ? AND kind = 'context'", session.id, key);
  // Being assigned or labelled as well tells an agent at work nothing new.
  const isEcho = effect === 'join' && 'cause' in command && ['assignment', 'label'].includes(command.cause);
  const kind = isEcho ? 'context' : arrival === 'feedback' ? 'feedback' : 'request';
  addMessage(store, session.id, key, { author: trigger.actor, kind, text, source });

  if (effect === 'open' || !item) {
    const fresh = {
      trigger_id: trigger.id,
      requester: handoff?.requester ?? trigger.actor,
      request: text,
      root_work_item_id: handoff?.root_work_item_id ?? null,
      queue_order: trigger.seq,
      budget: budgetFor(config, session.type, session.repo),
    };
    openWorkItem(store, session, fresh, trigger.actor);
    return done('Opened a work item.');
  }
  if (effect === 'answer' || effect === 'reopen') {
    setStatus(store, item, 'queued', { actor: trigger.actor, columns: { queue_order: trigger.seq } });
    return done(effect === 'answer' ? 'Answered; the work goes on.' : 'Reopened the work item.');
  }
  if (effect === 'remind')
    return {
      ...done('I have kept this, but the work is capped. Comment `/extend` and I will go on with it.'),
      reply: true,
    };
  return done(effect === 'join' ? 'Passed to the work under way.' : 'Kept until the work goes on.');
}

function stop({ store, trigger: { actor } }: Situation, item: WorkItemRow, to: Stop['to'], why?: string): Handling {
  const order: Stop = { to, actor, reason: oneLine(why ?? `By ${personOf(actor) ?? actor}.`, 500) };
  if (item.status === 'running') store.update('work_item', item.id, { stop: JSON.stringify(order) });
  else applyStop(store, item, order);
  return done(to === 'paused' ? 'Paused.' : 'Cancelled.');
}

function extend(
  { store, config, session, trigger }: Situation,
  item: WorkItemRow,
  amounts?: Partial<Budget>,
): Handling {
  const more = amounts ?? budgetFor(config, session.type, session.repo);
  const budget = addToBudget(budgetOf(item), more);
  store.update('work_item', item.id, { budget: JSON.stringify(budget) });
  if (item.root_work_item_id) {
    const sql = 'UPDATE work_item SET family_extra_micros = family_extra_micros + ? WHERE id = ?';
    store.run(sql, toMicros(more.max_cost_usd ?? 0), item.root_work_item_id);
  }
  forgetWarnings(store, session.id);
  touchStatusComment(store, item);

  const outcome = `The budget is now ${describeBudget(budget)}.`;
  if (item.status !== 'capped') return done(outcome);
  const cap = trippedCap(
    meterOf(store, getWorkItem(store, item.id)),
    nextTurn(lastAttempt(store, item.id)) === 'iteration',
  );
  if (cap) return { ...done(`${outcome} The work is still at ${describeCap(cap)}; extend that too.`), reply: true };
  setStatus(store, item, 'queued', { actor: trigger.actor });
  return done(outcome);
}
