import { isAllowedRepo } from '../../config/repos.ts';
import { LastingError, messageOf, OutageError } from '../../core/errors.ts';
import { botTypeOf } from '../../core/people.ts';
import { DAY_MS } from '../../core/period.ts';
import { forgeOf } from '../../forge/bots.ts';
import { type Forge, isRefusal } from '../../forge/client.ts';
import { searchChangedIssues } from '../../forge/issues.ts';
import type { Issue } from '../../forge/models.ts';
import { getVersion, listPossibleAssignees } from '../../forge/repos.ts';
import { addDelivery, hasSentWebhooks, isPollBeingRetried, retryExhaustedDeliveries } from '../../store/deliveries.ts';
import { getSeen } from '../../store/issues-seen.ts';
import { hasUnendedWork, sessionsToWatchCi } from '../../store/sessions.ts';
import { getSetting, setSetting } from '../../store/settings.ts';
import { clearTrouble, raiseTrouble } from '../../store/troubles.ts';
import { type Stoppable, startLoop } from '../../tools/loop.ts';
import { checkCi } from './ci.ts';
import { firstStart, pollCursorKey } from './first-start.ts';
import { type LoggedBooks, MAX_TRIES } from './relay.ts';

/** The forge stamps a change before it commits and indexes it. */
const OVERLAP_MS = 60_000;
const RETRY_MS = 3000;
const CI_CHECKS_PER_POLL = 20;
const CI_WATCH_MS = 2 * DAY_MS;

/** Finds what no webhook told of, and feeds it to the same relay. */
export function startPoll(books: LoggedBooks): Stoppable {
  const { store, config, log } = books;
  let dueAt = 0;
  let lastChecked = '';
  return startLoop('poll', Math.min(1000, config.poll_seconds * 1000), log, async () => {
    if (Date.now() < dueAt) return;
    dueAt = Date.now() + config.poll_seconds * 1000;
    try {
      await pollIssues(books);
      clearTrouble(store, 'forge');
      retryExhaustedDeliveries(store, MAX_TRIES);
      lastChecked = await pollChecks(books, lastChecked);
    } catch (error) {
      if (!(error instanceof OutageError)) throw error;
      dueAt = Math.min(dueAt, Date.now() + Math.max(RETRY_MS, error.retryAfterMs ?? 0));
      raiseTrouble(store, { name: 'forge', reason: error.message });
    }
  });
}

async function pollIssues(books: LoggedBooks): Promise<void> {
  const { store, config } = books;
  const changed = new Map<string, Issue>();
  const cursors = new Map<string, number>();
  const isOurs = new Map<number, boolean>();

  for (const type of Object.keys(config.types)) {
    const forge = forgeOf(config, type);
    try {
      const cursor = getSetting(store, pollCursorKey(type));
      if (!cursor) await getVersion(forge);
      const askedAt = Date.now();
      const since = cursor ? Number(cursor) - OVERLAP_MS : firstStart(store, forge);
      for (const issue of await searchChangedIssues(forge, since)) {
        const { id } = issue.repository;
        if (issue.updated_at <= (getSeen(store, id, issue.number)?.settled_at ?? 0)) continue;
        if (!isOurs.has(id)) isOurs.set(id, await concernsUs(books, forge, issue.repository));
        if (isOurs.get(id) || hasUnendedWork(store, id, issue.number)) changed.set(`${id}#${issue.number}`, issue);
      }
      cursors.set(type, forge.lastDate - (Date.now() - askedAt));
      clearTrouble(store, `token:${type}`);
    } catch (error) {
      if (!(error instanceof LastingError)) throw error;
      raiseTrouble(store, { name: `token:${type}`, reason: messageOf(error) });
    }
  }

  store.transaction(() => {
    for (const { repository, number } of [...changed.values()].sort(
      (one, other) => one.updated_at - other.updated_at || one.number - other.number,
    )) {
      const about = { repo_id: repository.id, repo: repository.full_name, number };
      if (!isPollBeingRetried(store, repository.id, number))
        addDelivery(store, { ...about, event: 'poll', action: null, sender: null, body: '{}' });
    }
    for (const [type, at] of cursors) setSetting(store, pollCursorKey(type), String(at));
  });
}

/** The search also covers every public repository, where anyone is a writer of their own. */
async function concernsUs(books: LoggedBooks, forge: Forge, repo: Issue['repository']): Promise<boolean> {
  const { store, config } = books;
  if (!isAllowedRepo(config, repo.full_name)) return false;
  if (hasSentWebhooks(store, repo.id)) return true;
  const writers = await listPossibleAssignees(forge, repo.full_name).catch(passOver(books, repo.full_name));
  return writers?.some((login) => botTypeOf(config, login)) ?? false;
}

/** Forgejo sends no event for outside CI. Each poll takes the next few open pull requests, and returns its place. */
async function pollChecks(books: LoggedBooks, after: string): Promise<string> {
  const { store, config } = books;
  const sessions = sessionsToWatchCi(store, store.now() - CI_WATCH_MS, after, CI_CHECKS_PER_POLL);
  for (const session of sessions.filter(({ type }) => config.types[type]?.triggers.ci_failure)) {
    await checkCi(books, session).catch(passOver(books, session.key));
  }
  return sessions.length === CI_CHECKS_PER_POLL ? (sessions.at(-1)?.id ?? '') : '';
}

/** For `.catch`: a fault in one repository or pull request must not stop the poll of the others. */
function passOver({ log }: LoggedBooks, what: string): (error: unknown) => null {
  return (error) => {
    if (error instanceof OutageError) throw error;
    if (!isRefusal(error, 401, 403, 404)) log.warn(`The poll passed over ${what}: ${messageOf(error)}`);
    return null;
  };
}
