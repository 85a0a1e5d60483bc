import type { Coordinator } from '../../activities/coordinator.ts';
import { isAllowedRepo } from '../../config/repos.ts';
import type { Command } from '../../core/command.ts';
import type { EventOutcome } from '../../core/delivery-outcomes.ts';
import { issueRef } from '../../core/ledger.ts';
import { includesName } from '../../core/names.ts';
import { actorFor, authorOf, botTypeOf, isTrustedAuthor, isWriter } from '../../core/people.ts';
import { route } from '../../core/routing/route.ts';
import type { Route, RoutingContext } from '../../core/routing/types.ts';
import { authorOfReview } from '../../forge/threads.ts';
import { isSubmitted } from '../../forge/timeline.ts';
import { listAgentsByType } from '../../store/agents/agents.ts';
import { giveComments, giveIssueText, giveReviews } from '../../store/inbox/issue-context.ts';
import { getSeen, setCursor, setSeen } from '../../store/inbox/issues-seen.ts';
import { addTrigger, nextUnread, recordIgnored, wasAsked } from '../../store/inbox/triggers.ts';
import { postReaction } from '../../store/outbox.ts';
import { notePullState } from '../../store/outcomes/pulls.ts';
import { releaseBlocked, updateLabels } from '../../store/queue/queue.ts';
import { touchSplit } from '../../store/splits/changes.ts';
import { closeChildIssue, parentOfIssue, reopenChildIssue } from '../../store/work/artifacts.ts';
import { hasReview } from '../../store/work/reviews.ts';
import {
  ensureSession,
  getSession,
  linkPull,
  renameRepo,
  type SessionRow,
  sessionsAt,
  setPullState,
} from '../../store/work/sessions.ts';
import { currentItem, rootIdOf, type WorkItemRow } from '../../store/work/work-items.ts';
import { asFirstWritten, type PayloadsBy, payloadsOn, textAsAsked } from './first-seen.ts';
import type { Entry } from './issue-events.ts';
import type { Reading } from './read-issue.ts';

type Sighting = Reading & { payloadsBy: PayloadsBy };

const PULL_STATES: Partial<Record<Entry['kind'], SessionRow['pull_state']>> = {
  closed: 'closed',
  merged: 'merged',
  reopened: 'open',
};

const TOO_OLD =
  'Older entries start nothing: they are from before the first start, or before the repository was allowed or a bot had access.';

function outcomesOf(entry: Entry, texts: string[]): EventOutcome[] {
  const comment_id = entry.kind === 'comment' ? entry.comment_id : undefined;
  return texts.map((text) => ({ kind: entry.kind, actor: entry.actor, comment_id, text }));
}

const authorityOf = (item: WorkItemRow) => ({ requester: item.requester, root_work_item_id: rootIdOf(item) });

/**
 * Turns what is new in a reading into triggers, and returns each outcome. Call it in one transaction.
 * With `beforeId` it stops at that entry, and must be called again for the rest.
 */
export function routeIssue(
  coordinator: Coordinator,
  reading: Reading,
  beforeId = Number.POSITIVE_INFINITY,
): EventOutcome[] {
  const { store, config } = coordinator;
  const { issue, bot_pull } = reading;
  const entries = reading.entries.filter(({ entry_id }) => entry_id < beforeId);
  const { id: repoId, full_name } = issue.repository;
  renameRepo(store, repoId, full_name);
  if (bot_pull) linkPull(store, repoId, issue.number, bot_pull);
  if (issue.pull_request)
    notePullState(store, repoId, issue.number, issue.pull_request.merged ? 'merged' : issue.state);
  const payloadsBy = payloadsOn(store, issue, reading.heard_since);

  const seen = getSeen(store, repoId, issue.number);
  const known = new Set(seen?.entry_ids);
  const outcomes = entries
    .filter(({ entry_id }) => !known.has(entry_id))
    .flatMap((entry) => {
      if (entry.at < reading.not_before) return outcomesOf(entry, [TOO_OLD]);
      // A non-writer's comments start nothing, and there may be any number of them.
      const counts = isWriter(config, reading.writers, entry.actor);
      const asWritten = counts ? asFirstWritten(payloadsBy, entry) : entry;
      return outcomesOf(entry, routeEntry(coordinator, { ...reading, payloadsBy }, asWritten));
    });
  const entry_ids = [...new Set([...known, ...entries.map(({ entry_id }) => entry_id)])];
  setSeen(store, repoId, issue.number, {
    entry_ids,
    settled_at: reading.is_settled ? issue.updated_at : (seen?.settled_at ?? 0),
  });
  setCursor(store, repoId, issue.number, reading.cursor);

  for (const { number, work_item_id } of sessionsAt(store, repoId, issue.number)) {
    if (number === issue.number && work_item_id)
      updateLabels(
        store,
        work_item_id,
        issue.labels.map(({ name }) => name),
      );
  }
  return outcomes;
}

const takesContext = ({ kind }: Command) => kind === 'request' || kind === 'handoff' || kind === 'reply';

/** The types that `routeIssue` would pass a request to. It stores nothing. */
export function typesAsked(coordinator: Coordinator, reading: Reading): string[] {
  const known = new Set(getSeen(coordinator.store, reading.repo.id, reading.issue.number)?.entry_ids);
  const context = routingContextOf(coordinator, reading);
  const payloadsBy = payloadsOn(coordinator.store, reading.issue, reading.heard_since);
  return reading.entries
    .filter(({ entry_id, at }) => !known.has(entry_id) && at >= reading.not_before)
    .map((entry) => route(context.isWriter(entry.actor) ? asFirstWritten(payloadsBy, entry) : entry, context))
    .flatMap((routing) => (typeof routing === 'string' ? [] : routing))
    .flatMap(({ type, command, refusal }) => (!refusal && takesContext(command) ? type : []));
}

/** One that writes code itself comes before one that delegates. */
function appliersAmong({ types }: Coordinator['config'], writers: string[]): string[] {
  return Object.values(types)
    .filter(({ capability, forgejo_user }) => capability === 'write' && includesName(writers, forgejo_user))
    .sort((one, other) => Number(Boolean(one.delegates_to)) - Number(Boolean(other.delegates_to)))
    .map(({ name }) => name);
}

function routingContextOf(
  { store, config }: Coordinator,
  { issue, review, writers, skip_authors }: Reading,
): RoutingContext {
  const parent = parentOfIssue(store, issueRef(issue.repository.id, issue.number));
  const splitter = parent && config.types[getSession(store, parent.session_id).type];
  // A command to a bot with no work makes a session only to be answered.
  const hasBeenAsked = ({ id, work_item_id }: SessionRow) =>
    work_item_id !== null || nextUnread(store, id) !== undefined;
  return {
    is_pull: Boolean(issue.pull_request),
    is_merged: issue.pull_request?.merged === true,
    skip_authors,
    opened_by: issue.user?.login ?? '',
    types: Object.values(config.types).map(({ name, forgejo_user, capability, triggers }) => ({
      ...{ name, forgejo_user, triggers, reads_only: capability === 'read' },
      labels: listAgentsByType(store, name).flatMap(({ match_labels }) => match_labels ?? []),
    })),
    sessions: sessionsAt(store, issue.repository.id, issue.number)
      .filter(hasBeenAsked)
      .map((session) => {
        const item = currentItem(store, session);
        const pull = { owns_pull: session.pull_number === issue.number, pull_is_open: session.pull_state === 'open' };
        return {
          type: session.type,
          status: item?.status,
          ...pull,
          was_asked: wasAsked(store, session.id),
          authority: item && authorityOf(item),
        };
      }),
    isWriter: (login) => isWriter(config, writers, login),
    review,
    appliers: hasReview(store, issue.repository.id, issue.number) ? appliersAmong(config, writers) : undefined,
    delegation: parent && splitter && { ...authorityOf(parent), by: splitter.forgejo_user },
  };
}

function routeEntry(coordinator: Coordinator, reading: Sighting, entry: Entry): string[] {
  const { store } = coordinator;
  const { issue } = reading;
  const routing = route(entry, routingContextOf(coordinator, reading));

  const state = PULL_STATES[entry.kind];
  if (state) setPullState(store, issue.repository.id, issue.number, state);
  if (entry.kind === 'closed') closeChildIssue(store, issueRef(issue.repository.id, issue.number));
  if (entry.kind === 'reopened') reopenChildIssue(store, issueRef(issue.repository.id, issue.number));
  if (state || entry.kind === 'dependency_removed') touchSplit(store, issue.repository.id, issue.number);
  if (['closed', 'merged', 'dependency_removed'].includes(entry.kind)) releaseBlocked(store);

  const what = `${entry.kind.replaceAll('_', ' ')} by ${entry.actor}`;
  const isNoise =
    ['other', 'retitled'].includes(entry.kind) ||
    (entry.kind === 'comment' && botTypeOf(coordinator.config, entry.actor));
  if (typeof routing === 'string') return isNoise ? [] : [`${what}: ${routing}`];
  return routing.map((one) => `${what}: ${storeRoute(coordinator, reading, entry, one)}`);
}

function storeRoute(
  coordinator: Coordinator,
  reading: Sighting,
  entry: Entry,
  { type, command, refusal, part }: Route,
): string {
  const { store, config } = coordinator;
  const { issue } = reading;
  const { id: repo_id, full_name: repo } = issue.repository;
  const origin = {
    number: issue.number,
    at: entry.at,
    comment_id: entry.kind === 'comment' ? entry.comment_id : undefined,
  };
  const trigger = {
    source: entry.source,
    source_id: part ? `${entry.id}:${part}` : entry.id,
    actor: actorFor(config, entry.actor),
    command,
    origin,
  };
  const isOutside = !isAllowedRepo(config, repo) && !['cancel', 'close', 'pause'].includes(command.kind);
  const objection = refusal ?? (isOutside && `${repo} is not in allowed_repos.`);
  if (objection) {
    recordIgnored(store, { repo_id, repo, type }, trigger, objection);
    return objection;
  }

  const place = { type, repo_id, repo, number: issue.number, is_pull: Number(Boolean(issue.pull_request)) };
  const session =
    sessionsAt(store, repo_id, issue.number).find((known) => known.type === type) ??
    ensureSession(store, { ...place, title: '', body: '', text_at: 0 });
  const isAsking = command.kind === 'request' || command.kind === 'handoff';
  if (isAsking && session.number === issue.number && !takeText(coordinator, reading, entry, session)) {
    const problem =
      'Its author may have edited this since you asked, and I cannot see what it said then. Read it again, then mention me.';
    trigger.command = { kind: 'invalid', problem } satisfies Command;
  }

  // Lists of work show its title.
  if (command.kind === 'apply' && session.number === issue.number) takeText(coordinator, reading, entry, session);

  const id = addTrigger(store, session, trigger);
  if (!id) return `Already passed to ${session.key}.`;
  if (takesContext(command)) addContext(coordinator, reading, entry, session);
  // The lines around a command are meant for the agent.
  else if (entry.kind === 'comment' && command.kind !== 'cancel') giveComments(store, session, [entry]);
  if (isAsking || entry.kind === 'comment') postReaction(store, session.id, id, origin);
  return `Passed to ${session.key} as ${command.kind}.`;
}

/** Gives the session the issue's text as a writer wrote or accepted it. False when that text is unknown. */
function takeText(
  { store, config }: Coordinator,
  { repo, issue, entries, writers, payloadsBy }: Sighting,
  entry: Entry,
  session: SessionRow,
): boolean {
  const author = authorOf(repo, issue);
  const trusted = isTrustedAuthor(config, writers, author);
  // A non-writer's later edit is taken only when a writer assigns or labels the issue again.
  if (!trusted && session.text_at > 0 && entry.kind !== 'assigned' && entry.kind !== 'labelled') return true;
  const text = trusted ? issue : textAsAsked(payloadsBy, issue, entry, entries);
  if (!text) return session.text_at > 0;
  giveIssueText(store, session, text, entry);
  return true;
}

/** Writers' earlier comments and reviews go to the agent with the request. Other people's never do. */
function addContext(
  { store, config }: Coordinator,
  { repo, earlier = [], entries, reviews, writers }: Reading,
  request: Entry,
  session: SessionRow,
): void {
  const byId = new Map([...earlier, ...entries].map((entry) => [entry.entry_id, entry]));
  const comments = [...byId.values()]
    .flatMap((entry) => (entry.kind === 'comment' && entry.entry_id < request.entry_id ? entry : []))
    .sort((one, other) => one.entry_id - other.entry_id);
  giveComments(
    store,
    session,
    comments.filter(({ actor }) => isWriter(config, writers, actor)),
  );
  const later = entries.flatMap((entry) =>
    entry.kind === 'review' && entry.entry_id >= request.entry_id ? entry.review_id : [],
  );
  const given = reviews
    .filter((review) => isSubmitted(review) && !later.includes(review.id))
    .map((review) => ({ ...review, actor: authorOfReview(repo, review) }))
    .filter(({ actor }) => isWriter(config, writers, actor));
  giveReviews(store, session, given);
}
