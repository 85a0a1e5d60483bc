import { plain, withMarker } from './markdown.ts';
import type { Job } from './schedule.ts';
import { paragraphs } from './text.ts';

export const JOB_REQUEST =
  'Please do what the issue says. If there turns out to be nothing to do, change nothing and say so: the issue is then closed. If a person has to act, ask a question.';

/** The hidden key of a firing's issues. */
export const firingKey = (schedule: string | null, id: string): string =>
  schedule === null ? `new-issue:${id}` : `schedule:${schedule}:${id}`;

/** The schedule and firing that an issue's hidden key names. */
export function firingIn(body: string): { schedule: string; id: string } | undefined {
  const [, schedule, id] = /^<!-- forgehand:schedule:([^\s:]+):(\S+) -->/.exec(body) ?? [];
  return schedule && id ? { schedule, id } : undefined;
}

export function issueBody({ id, schedule, job }: { id: string; schedule: string | null; job: Job }): string {
  const origin =
    schedule === null ? 'The operator opened this issue.' : `The schedule \`${schedule}\` opened this issue.`;
  const rules = `${schedule === null ? '' : ' It opens no other here while this one is open.'} Editing the text does not change the task; mention the bot in a comment instead.`;
  return withMarker(firingKey(schedule, id), paragraphs(plain(job.prompt), '---', origin + rules));
}
