import { randomUUID } from 'node:crypto';
import * as z from 'zod';
import { type Config, findType } from '../config/config.ts';
import { isAllowedRepo } from '../config/repos.ts';
import { MAX_MESSAGE_CHARS } from '../core/command.ts';
import { ConflictError, InputError } from '../core/errors.ts';
import { mentions } from '../core/markdown.ts';
import { includesName } from '../core/names.ts';
import { authorOf, isWriter } from '../core/people.ts';
import { MAX_SIGNAL_CHARS } from '../core/session.ts';
import { clip, oneLine } from '../core/text.ts';
import { forgeOf } from '../forge/bots.ts';
import type { Forge } from '../forge/client.ts';
import { getIssue, listComments } from '../forge/issues.ts';
import type { Repo } from '../forge/models.ts';
import { getRepo } from '../forge/repos.ts';
import { listWriters } from '../forge/writers.ts';
import { giveComments, giveIssueText } from '../store/inbox/issue-context.ts';
import { getSeen } from '../store/inbox/issues-seen.ts';
import { pollFrom } from '../store/inbox/poll-cursors.ts';
import { addTrigger, getTrigger } from '../store/inbox/triggers.ts';
import type { Store } from '../store/store.ts';
import { questionOf } from '../store/views/question.ts';
import { ensureSession, getSession, type SessionRow, sessionsAt } from '../store/work/sessions.ts';
import { getWorkItem } from '../store/work/work-items.ts';
import { startOnNewIssue } from './schedules/new-issue.ts';

export const WorkRequest = z.strictObject({
  type: z.string().trim().min(1),
  repo: z
    .string()
    .trim()
    .regex(/^[\w.-]+\/[\w.-]+$/, 'Give the repository as owner/name.'),
  number: z.int().positive().optional(),
  text: z.string().trim().min(1).max(MAX_SIGNAL_CHARS).optional(),
  new_issue: z.boolean().optional().describe('Open an issue for the text, whose first line is its title.'),
  may_answer: z.boolean().optional().describe('Whether the text may answer an open question; by default it may.'),
});

async function writersComments(config: Config, forge: Forge, repo: Repo, number: number) {
  const [comments, writers] = await Promise.all([
    listComments(forge, repo.full_name, number),
    listWriters(forge, repo.full_name),
  ]);
  return comments
    .map((comment) => ({
      comment_id: comment.id,
      at: comment.created_at,
      actor: authorOf(repo, comment),
      text: clip(comment.body, MAX_MESSAGE_CHARS),
    }))
    .filter(({ actor }) => isWriter(config, writers, actor));
}

/** A request to work that waits for an answer would be taken for that answer. */
function refuseIfAsking(store: Store, { work_item_id, type }: SessionRow): void {
  const item = work_item_id ? getWorkItem(store, work_item_id) : undefined;
  if (item?.status !== 'waiting_input') return;
  const question = questionOf(store, item) ?? '';
  const message = `${type} is waiting there for an answer. Give yours as the text. It asks: ${question}`;
  throw new ConflictError(message)
    .about('question', question)
    .about('text', `${type} is waiting for an answer to the question above. Nothing was sent.`);
}

/** Stores an operator's request, once for each `id`. The relay of a running service takes it from there. */
export async function startWork(
  store: Store,
  config: Config,
  request: z.infer<typeof WorkRequest>,
  actor: string,
  id: string = randomUUID(),
): Promise<{ trigger_id: string; workflow_id: string }> {
  const stored = getTrigger(store, id);
  if (stored?.session_id) return { trigger_id: id, workflow_id: getSession(store, stored.session_id).key };
  const type = findType(config, request.type);
  if (!type)
    throw new InputError(
      `There is no type "${request.type}". The types are ${Object.keys(config.types).join(', ')}.`,
    ).about('type');
  const { number = null, text } = request;
  if (request.new_issue) {
    if (number !== null) throw new InputError(`Name the issue #${number} or ask for a new one, not both.`);
    if (!text) throw new InputError('A new issue needs a text. Say what is to be done.').about('text');
    return startOnNewIssue({ store, config }, { ...request, text }, actor, id);
  }
  if (number === null && type.capability !== 'read') {
    throw new InputError(
      `${type.name} makes changes, so it needs an open issue. Name one, as in ${request.repo}#7, or give --new-issue.`,
    ).about('repo', `${type.name} makes changes, so it needs an issue, as in ${request.repo}#7.`);
  }
  if (number === null && !text) throw new InputError('Give a question, or name an issue.').about('text');

  const forge = forgeOf(config, type.name);
  const repo = await getRepo(forge, request.repo);
  // Its webhooks would be ignored, so nobody could answer or stop the work there.
  if (!isAllowedRepo(config, repo.full_name))
    throw new InputError(`${repo.full_name} is not in allowed_repos. Add it there.`).about('repo');
  const issue = number === null ? undefined : await getIssue(forge, repo.full_name, number);
  const comments = number === null ? [] : await writersComments(config, forge, repo, number);
  return store.transaction(() => {
    const session =
      sessionsAt(store, repo.id, number ?? 0).find((known) => known.type === type.name) ??
      ensureSession(store, {
        type: type.name,
        repo_id: repo.id,
        repo: repo.full_name,
        number,
        is_pull: Number(Boolean(issue?.pull_request)),
        title: issue?.title ?? oneLine(text ?? '', 100),
        body: issue?.body ?? '',
        text_at: forge.lastDate,
      });
    if (!text || request.may_answer === false) refuseIfAsking(store, session);
    if (issue && session.number === number) giveIssueText(store, session, issue, { id, at: forge.lastDate });
    // The relay will pass on, as a request, a mention that it has yet to read.
    const routed = new Set(getSeen(store, repo.id, number ?? 0)?.entry_ids);
    const readUpTo = pollFrom(store, Object.keys(config.types));
    const isUnreadRequest = ({ comment_id, at, text }: (typeof comments)[number]) =>
      at >= readUpTo && !routed.has(comment_id) && includesName(mentions(text), type.forgejo_user);
    giveComments(
      store,
      session,
      comments.filter((comment) => !isUnreadRequest(comment)),
    );
    const command = { kind: 'request', cause: 'command_line', text: text ?? 'Please take this on.' } as const;
    addTrigger(store, session, { id, source: 'command_line', source_id: id, actor, command });
    return { trigger_id: id, workflow_id: session.key };
  });
}
