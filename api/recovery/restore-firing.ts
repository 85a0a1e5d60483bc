import type { Coordinator } from '../../activities/coordinator.ts';
import { findSchedule } from '../../config/schedules.ts';
import { matchesGlob } from '../../core/glob.ts';
import { sameName } from '../../core/names.ts';
import { botTypeOf } from '../../core/people.ts';
import { CLOCK_MARGIN_MS } from '../../core/period.ts';
import { scheduleActor } from '../../core/schedule.ts';
import { firingIn } from '../../core/schedule-issue.ts';
import type { Issue } from '../../forge/models.ts';
import { addRestoredRun } from '../../store/schedules/firings.ts';
import { requestWork } from '../../store/schedules/request-work.ts';
import { sessionsAt } from '../../store/work/sessions.ts';

/**
 * Stores the request of an issue that a schedule opened after the backup, since its timeline does not show one.
 * Writers can edit the hidden key, so the task is the config's, and only for the bot and repositories that it names.
 */
export function restoreFiring(
  { store, config }: Coordinator,
  issue: Issue,
  { since, wasBegun }: { since: number; wasBegun: boolean },
): void {
  const { repository, number, created_at } = issue;
  if (created_at <= since - CLOCK_MARGIN_MS || (issue.state !== 'open' && !wasBegun)) return;
  const fired = firingIn(issue.body);
  const job = fired && findSchedule(config, fired.schedule);
  const type = botTypeOf(config, issue.user?.login ?? '');
  if (!fired || !job || !type || issue.pull_request || !sameName(type, job.type)) return;
  if (!job.repos.some((glob) => matchesGlob(glob, repository.full_name))) return;
  if (sessionsAt(store, repository.id, number).length > 0) return;

  const firing = { ...fired, actor: scheduleActor(job.name), at: created_at, job };
  const place = { type, repo_id: repository.id, repo: repository.full_name, number, created_at };
  const request = requestWork(store, firing, place);
  addRestoredRun(store, firing, { repo: place.repo, issue: issue.html_url, ...request });
}
