import { setTimeout as sleep } from 'node:timers/promises';
import { isAllowedRepo } from '../../config/repos.ts';
import { isOutage, LastingError, messageOf, OutageError } from '../../core/errors.ts';
import { botTypeOf } from '../../core/people.ts';
import { DAY_MS } from '../../core/period.ts';
import { Forge, isRefusal, type OutageHandler } from '../../forge/client.ts';
import { countChangedIssues, searchChangedIssues } from '../../forge/issues.ts';
import type { Issue } from '../../forge/models.ts';
import { PAGE_SIZE } from '../../forge/paging.ts';
import { getVersion, listPossibleAssignees } from '../../forge/repos.ts';
import {
  addDelivery,
  hasSentWebhooks,
  isPollBeingRetried,
  retryExhaustedDeliveries,
} from '../../store/inbox/deliveries.ts';
import { getSeen } from '../../store/inbox/issues-seen.ts';
import { addPollCursors, getPollCursor, POLL_OVERLAP_MS, setPollCursor } from '../../store/inbox/poll-cursors.ts';
import { getRepoSince } from '../../store/inbox/repos-seen.ts';
import { clearIncident, raiseIncident } from '../../store/queue/incidents.ts';
import type { Store } from '../../store/store.ts';
import { hasUnendedWork, sessionsToWatch } from '../../store/work/sessions.ts';
import { type Stoppable, startLoop } from '../../tools/loop.ts';
import { checkCi } from './ci.ts';
import { pollConflict } from './conflicts.ts';
import { accessSince, firstStart } from './first-start.ts';
import { Owners } from './owners.ts';
import { type CoordinatorWithLog, MAX_TRIES } from './relay.ts';

const RETRY_MS = 3000;
/** How many outages one poll waits out in place before it starts again. */
const MAX_WAITS = 20;
/** With more owners than this, one search of the whole forge may be cheaper than one for each. */
const FEW_OWNERS = 5;
/** After this many polls in a row that met a fault, the operator is told. */
const MAX_FAULTY_POLLS = 3;
const PULLS_PER_POLL = 20;
const CI_WATCH_MS = 2 * DAY_MS;

/** Finds changes that no webhook reported, and feeds them to the same relay. */
export function startPoll(coordinator: CoordinatorWithLog): Stoppable {
  const { store, config, log } = coordinator;
  const owners = new Owners(coordinator);
  const checks = { after: '' };
  const conflicts = { after: '', reported: new Map<string, string>() };
  const stopping = new AbortController();
  let dueAt = 0;
  // A reload may shorten the interval, or allow a repository in which someone has already asked.
  store.changes.on('config', () => {
    dueAt = 0;
  });
  let faultyPolls = 0;

  const loop = startLoop('poll', Math.min(1000, config.poll_seconds * 1000), log, async () => {
    if (Date.now() < dueAt || store.outage) return;
    dueAt = Date.now() + config.poll_seconds * 1000;
    let waits = 0;
    // The request that met the outage is made again, so the pages before it are not.
    const waitOut: OutageHandler = async (outage) => {
      if (outage.retryAfterMs === undefined && ++waits > MAX_WAITS) throw outage;
      raiseIncident(store, { name: 'forge', reason: outage.message });
      await sleep(outage.retryAfterMs ?? RETRY_MS, undefined, { signal: stopping.signal }).catch(() => {
        throw outage;
      });
    };
    try {
      const [fault] = await pollIssues(coordinator, owners, waitOut);
      faultyPolls = fault ? faultyPolls + 1 : 0;
      if (!fault) clearIncident(store, 'poll');
      if (faultyPolls >= MAX_FAULTY_POLLS)
        raiseIncident(store, { name: 'poll', reason: `The poll cannot find what webhooks missed. ${fault}` });
      clearIncident(store, 'forge');
      retryExhaustedDeliveries(store, MAX_TRIES);
      await pollChecks(coordinator, checks);
      await pollConflicts(coordinator, conflicts);
    } catch (error) {
      if (!(error instanceof OutageError)) throw error;
      dueAt = Date.now() + (error.retryAfterMs ?? RETRY_MS);
      raiseIncident(store, { name: 'forge', reason: error.message });
    }
  });
  return {
    stop() {
      const stopped = loop.stop();
      stopping.abort();
      return stopped;
    },
  };
}

/** Returns its errors. An error blocks no other owner or bot, and the next poll covers that period again. */
async function pollIssues(coordinator: CoordinatorWithLog, owners: Owners, waitOut: OutageHandler): Promise<string[]> {
  const { store, config } = coordinator;
  const changed = new Map<string, Issue>();
  const finished: { type: string; from: number; to: number }[] = [];
  const isOurs = new Map<number, boolean>();
  const faults: string[] = [];
  function noteFault(error: unknown): never[] {
    if (isOutage(error) || error instanceof LastingError) throw error;
    faults.push(messageOf(error));
    return [];
  }

  async function pollAs(type: string, forge: Forge): Promise<void> {
    const faultsBefore = faults.length;
    const from = getPollCursor(store, type);
    if (from === 0) await getVersion(forge);
    const askedAt = Date.now();
    const scope = await owners.of(forge);
    const since = Math.max(Math.min(from, scope.missedSince ?? from) - POLL_OVERLAP_MS, firstStart(store, forge));
    for (const owner of await searchesFor(forge, scope.owners, since)) {
      for (const issue of await searchChangedIssues(forge, since, owner).catch(noteFault)) {
        const { repository, number } = issue;
        const { id } = repository;
        if (issue.updated_at <= (getSeen(store, id, number)?.settled_at ?? 0)) continue;
        if (!isOurs.has(id)) isOurs.set(id, await isRelevantRepo(coordinator, forge, repository));
        if (!isOurs.get(id) && !hasUnendedWork(store, id, number)) continue;
        accessSince(coordinator, forge, repository, scope.missedSince);
        changed.set(`${id}#${number}`, issue);
      }
    }
    // With no owner to search, the forge was not asked.
    if (forge.lastDate > 0 && faults.length === faultsBefore)
      finished.push({ type, from, to: forge.lastDate - (forge.lastAnswerAt - askedAt) });
  }

  addPollCursors(store, Object.keys(config.types));
  try {
    for (const [type, account] of Object.entries(config.types)) {
      try {
        await pollAs(type, new Forge(config, account, waitOut)).catch(noteFault);
        clearIncident(store, `token:${type}`);
      } catch (error) {
        if (!(error instanceof LastingError)) throw error;
        raiseIncident(store, { name: `token:${type}`, reason: messageOf(error) });
      }
    }
  } finally {
    store.transaction(() => {
      deliver(store, [...changed.values()]);
      // A change of allowed_repos may have set a cursor back meanwhile.
      for (const { type, from, to } of finished)
        if (getPollCursor(store, type) === from) setPollCursor(store, type, to);
    });
  }
  return faults;
}

/** The owners to search one by one; `undefined` stands for the whole forge. */
async function searchesFor(forge: Forge, owners: string[] | null, since: number): Promise<(string | undefined)[]> {
  const isQuiet =
    owners && owners.length > FEW_OWNERS && (await countChangedIssues(forge, since)) < owners.length * PAGE_SIZE;
  return !owners || isQuiet ? [undefined] : owners;
}

function deliver(store: Store, issues: Issue[]): void {
  issues.sort((one, other) => one.updated_at - other.updated_at || one.number - other.number);
  for (const { repository, number } of issues) {
    const about = { repo_id: repository.id, repo: repository.full_name, number };
    if (!isPollBeingRetried(store, repository.id, number))
      addDelivery(store, { ...about, event: 'poll', action: null, sender: null, body: '{}' });
  }
}

/** A search also covers public repositories that no bot was given, and anyone is a writer of their own repository. */
async function isRelevantRepo(
  coordinator: CoordinatorWithLog,
  forge: Forge,
  repo: Issue['repository'],
): Promise<boolean> {
  const { store, config } = coordinator;
  if (!isAllowedRepo(config, repo.full_name)) return false;
  if (hasSentWebhooks(store, repo.id)) return true;
  const writers = await listPossibleAssignees(forge, repo.full_name).catch(logAndSkip(coordinator, repo.full_name));
  return writers?.some((login) => botTypeOf(config, login)) ?? getRepoSince(store, repo.id) !== undefined;
}

/** Forgejo sends no event for outside CI. Each poll takes the next few open pull requests, and moves `place` past each. */
async function pollChecks(coordinator: CoordinatorWithLog, place: { after: string }): Promise<void> {
  const { store, config } = coordinator;
  const sessions = sessionsToWatch(store, store.now() - CI_WATCH_MS, place.after, PULLS_PER_POLL);
  for (const session of sessions) {
    if (config.types[session.type]?.triggers.ci_failure)
      await checkCi(coordinator, session).catch(logAndSkip(coordinator, session.key));
    place.after = session.id;
  }
  if (sessions.length < PULLS_PER_POLL) place.after = '';
}

/** A push to its base leaves no trace in a pull request's timeline. The pull requests are taken in turn, as for CI. */
async function pollConflicts(
  coordinator: CoordinatorWithLog,
  place: { after: string; reported: Map<string, string> },
): Promise<void> {
  const sessions = sessionsToWatch(coordinator.store, 0, place.after, PULLS_PER_POLL);
  for (const session of sessions) {
    const { id, key } = session;
    const state = await pollConflict(coordinator, session, place.reported.get(id)).catch(logAndSkip(coordinator, key));
    if (state) place.reported.set(id, state);
    else place.reported.delete(id);
    place.after = id;
  }
  if (sessions.length < PULLS_PER_POLL) place.after = '';
}

/** For `.catch`: a fault in one repository or pull request must not stop the poll of the others. */
function logAndSkip({ log }: CoordinatorWithLog, what: string): (error: unknown) => null {
  return (error) => {
    if (error instanceof OutageError) throw error;
    if (!isRefusal(error, 401, 403, 404)) log.warn(`The poll passed over ${what}: ${messageOf(error)}`);
    return null;
  };
}
