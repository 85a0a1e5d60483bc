import { LastingError } from '../../core/errors.ts';
import { inert } from '../../core/markdown.ts';
import { CLOCK_MARGIN_MS } from '../../core/period.ts';
import { isFailure, titleOf } from '../../core/schedule.ts';
import { firingIn, firingKey, issueBody } from '../../core/schedule-issue.ts';
import { unless } from '../../forge/client.ts';
import { createIssue, getIssue, isOwn, listOpenIssuesOf, listOwnIssues } from '../../forge/issues.ts';
import type { Issue } from '../../forge/models.ts';
import { restoredAt } from '../../store/recovery/pending.ts';
import { concludeRun, type FiringRow, getFiring, lastSessionOf, type RunRow } from '../../store/schedules/firings.ts';
import { requestWork } from '../../store/schedules/request-work.ts';
import type { Store } from '../../store/store.ts';
import { getSession, sessionsAt } from '../../store/work/sessions.ts';
import { currentItem } from '../../store/work/work-items.ts';
import type { Coordinator } from '../coordinator.ts';
import { type BotRepo, findRepo } from '../repos/find-repo.ts';

/** Opens a firing's issue in one repository and asks for the work, unless the last one is open. It may run twice. */
export async function openIssue({ store, config }: Coordinator, run: RunRow): Promise<void> {
  const firing = getFiring(store, run.firing);
  const { id, schedule, job } = firing;
  const place = await findRepo(config, run.repo, job.type);
  const { forge, repo } = place;
  if (repo.archived || repo.has_issues === false) {
    const fix = repo.archived ? 'is archived. Unarchive it' : 'has issues switched off. Switch them on in its settings';
    throw new LastingError(`${repo.full_name} ${fix}, so that an issue can be opened.`);
  }

  const recent = await listOwnIssues(forge, repo.full_name, firing.at - CLOCK_MARGIN_MS);
  const own = recent.find((issue) => isOwn(forge, firingKey(schedule, id), issue));
  const last = !own && schedule !== null && (await lastOpenIssue(store, place, schedule));
  if (last) return skip(store, run, last);
  const issue =
    own ?? (await createIssue(forge, repo.full_name, { title: inert(titleOf(job)), body: issueBody(firing) }));
  store.transaction(() => request(store, firing, run, place, issue));
}

/** The database knows an issue whose hidden key was edited away, and the forge one that a restore has lost. */
async function lastOpenIssue(store: Store, { forge, repo }: BotRepo, schedule: string): Promise<Issue | undefined> {
  const sessionId = lastSessionOf(store, schedule, repo.id);
  const number = sessionId && getSession(store, sessionId).number;
  const known = number ? await getIssue(forge, repo.full_name, number).catch(unless(404)) : null;
  if (known?.state === 'open') return known;
  return (await listOpenIssuesOf(forge, repo.full_name)).find(({ body }) => firingIn(body)?.schedule === schedule);
}

/** Waiting behind failed work is a failure too, or a broken schedule would be skipped for ever, in silence. */
function skip(store: Store, run: RunRow, { repository, number, html_url: issue }: Issue): void {
  const failed = sessionsAt(store, repository.id, number)
    .map((session) => (session.fixed_text ? currentItem(store, session) : undefined))
    .find((item) => isFailure(item?.status));
  if (!failed) concludeRun(store, run, { status: 'skipped', issue, reason: `#${number} is still open.` });
  else {
    const reason = `#${number} is still open, and its work ${failed.status === 'failed' ? 'failed' : 'was refused'}: ${failed.reason}`;
    concludeRun(store, run, { status: 'failed', issue, reason });
  }
}

function request(store: Store, firing: FiringRow, run: RunRow, { type, repo }: BotRepo, issue: Issue): void {
  const { number, html_url } = issue;
  // A restore makes a session for each issue that shows work.
  const hasRun = issue.created_at < restoredAt(store) && sessionsAt(store, repo.id, number).length > 0;
  if (hasRun || issue.state === 'closed') {
    concludeRun(store, run, { status: 'skipped', issue: html_url, reason: `It has already run, in #${number}.` });
    return;
  }
  const place = { type: type.name, repo_id: repo.id, repo: repo.full_name, number, created_at: issue.created_at };
  const { session_id, trigger_id } = requestWork(store, firing, place);
  // A renamed repository may be listed under both its names.
  if (!trigger_id) concludeRun(store, run, { status: 'skipped', issue: html_url, reason: `It is ${repo.full_name}.` });
  else concludeRun(store, run, { status: 'opened', issue: html_url, session_id, trigger_id });
}
