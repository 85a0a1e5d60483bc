import { type Checkpoint, checkpointsIn, triggerKey } from './checkpoint.ts';
import type { Command, Origin } from './command.ts';
import { MAX_REASON_CHARS } from './lifecycle/wording.ts';
import { isDraftTitle } from './notices.ts';
import { STATUS_WORDS } from './status-comment.ts';
import { oneLine } from './text.ts';
import { isActive, STATUSES, type Status } from './work-item.ts';

// What the bots' own comments and pull requests say about their work. After a restore, the ledger catches up with it.

/** A comment, issue or pull request that a bot wrote. */
export interface BotText {
  type: string;
  repo_id: number;
  repo: string;
  /** The issue or pull request that it is, or is on. */
  number: number;
  url: string;
  comment_id?: number;
  title?: string;
  body: string;
  created_at: number;
  updated_at: number;
}

/** A work item as the status comment shows it. */
export interface ShownWork extends Pick<BotText, 'type' | 'repo_id' | 'repo' | 'number'> {
  item_id: string;
  comment_id: number;
  status: Status;
  /** The status is read from its outcome, since the service stopped before the status comment showed it. */
  is_inferred?: true;
  reason: string | undefined;
  began_at: number;
  /** When it reached this status, by the ledger's clock if there is a checkpoint. */
  changed_at: number;
  /** When that was written, by the forge's clock. */
  written_at: number;
  /** Missing in the comments of Forgehand 0.2. */
  checkpoint: Checkpoint | undefined;
  /** Its last question. */
  question: { comment_id: number; text: string } | undefined;
  pull_number: number | undefined;
  children: { number: number; url: string }[];
}

const MARKER = /^<!-- forgehand:(\w+):(([0-9a-f-]{36})(?:-\d+-\d+)?)\S* -->\r?\n/;

/** The status that follows each kind of marked text. */
const STATUS_AFTER: Record<string, Status> = {
  completed: 'completed',
  pull: 'completed',
  question: 'waiting_input',
  capped: 'capped',
  failed: 'failed',
  refused: 'refused',
};

/** The forge's clock has whole seconds. */
const endOfSecond = (at: number) => at + 999;

type Marked = BotText & { kind: string; attempt_id: string; item_id: string; text: string; checkpoint?: Checkpoint };

function marked(one: BotText): Marked[] {
  const [line, kind = '', attempt_id = '', item_id = ''] = MARKER.exec(one.body) ?? [];
  if (!line) return [];
  const whole = { ...one, kind, attempt_id, item_id, text: one.body.slice(line.length) };
  // A status comment shows all bots' work items on its issue. One of Forgehand 0.2 shows one, and has no checkpoint.
  const checkpoints = kind === 'status' ? checkpointsIn(one.body) : [];
  if (checkpoints.length === 0) return [whole];
  return checkpoints.map((checkpoint) => ({ ...whole, checkpoint, item_id: checkpoint.id, type: checkpoint.type }));
}

/** The work items that the texts show, in the order in which they began. */
export function shownWork(texts: BotText[]): ShownWork[] {
  const byItem = new Map<string, Marked[]>();
  for (const one of texts.flatMap(marked).sort((one, other) => one.created_at - other.created_at))
    byItem.set(one.item_id, [...(byItem.get(one.item_id) ?? []), one]);
  return [...byItem.values()]
    .flatMap(readItem)
    .sort((one, other) => one.began_at - other.began_at || one.comment_id - other.comment_id);
}

function stateIn({ text, checkpoint }: Marked): Partial<Pick<Checkpoint, 'status' | 'reason' | 'pull_number'>> {
  if (checkpoint) return checkpoint;
  const [, words, reason] = /^\*\*(.+?)\*\*(?: \(place \d+\))?(?:: (.*))?/.exec(text) ?? [];
  const [, linked] = /^Pull request: \S+\/(\d+)\r?$/m.exec(text) ?? [];
  return {
    status: STATUSES.find((one) => STATUS_WORDS[one] === words),
    reason,
    pull_number: Number(linked) || undefined,
  };
}

function readItem(texts: Marked[]): ShownWork[] {
  const comment = texts.find(({ kind }) => kind === 'status');
  const { status, reason, pull_number } = comment ? stateIn(comment) : {};
  if (!comment?.comment_id || !status) return [];

  const { type, repo_id, repo, number, item_id, comment_id, created_at, updated_at, checkpoint } = comment;
  const own = texts.filter((one) => one.type === type && one.repo_id === repo_id);
  const question = own.findLast(({ kind }) => kind === 'question');
  const failure = (status === 'failed' || status === 'refused') && own.findLast(({ kind }) => kind === status);
  const shown: ShownWork = {
    ...{ type, repo_id, repo, number, item_id, comment_id, status, checkpoint },
    reason:
      reason ?? (failure ? oneLine(failure.text.split('\n\n').slice(1, -1).join(' '), MAX_REASON_CHARS) : undefined),
    began_at: checkpoint?.began_at ?? created_at,
    changed_at: checkpoint?.at ?? endOfSecond(updated_at),
    written_at: updated_at,
    question: question?.comment_id ? { comment_id: question.comment_id, text: question.text } : undefined,
    pull_number: own.findLast(({ kind }) => kind === 'pull')?.number ?? pull_number,
    children: own.filter(({ kind }) => kind === 'child').map(({ number, url }) => ({ number, url })),
  };

  // The status comment is edited a moment after the outcome, and the service may have stopped in between.
  const outcome = own.findLast(({ kind, title = '' }) => kind in STATUS_AFTER && !isDraftTitle(title));
  if (!outcome || !isActive(status) || outcome.created_at < updated_at || outcome.attempt_id === checkpoint?.settled)
    return [shown];
  const times = { changed_at: endOfSecond(outcome.created_at), written_at: outcome.created_at };
  return [{ ...shown, ...times, status: STATUS_AFTER[outcome.kind] ?? status, is_inferred: true, reason: undefined }];
}

interface StoredTrigger {
  source: string;
  source_id: string;
  command: Command;
  origin: Origin | null;
}

/** Of a session's unread triggers, the one that opened this work item. */
export function openingTrigger<Trigger extends StoredTrigger>(work: ShownWork, unread: Trigger[]): Trigger | undefined {
  const { checkpoint, number } = work;
  return unread
    .filter(({ command }) => ['request', 'handoff', 'retry'].includes(command.kind))
    .findLast((one) => (checkpoint ? triggerKey(one) === checkpoint.opened_by : one.origin?.number === number));
}

/** Of a session's unread triggers, oldest first, those that its shown work had already taken. */
export function takenTriggers<Trigger extends StoredTrigger>(shown: ShownWork[], unread: Trigger[]): Trigger[] {
  const isShown = (trigger: Trigger) =>
    shown.some(({ checkpoint, written_at, question }) => {
      const { origin, command } = trigger;
      // Work that waits for an answer would take any plain comment for one, also from before its question.
      if (command.kind === 'reply' && question && (origin?.comment_id ?? Infinity) < question.comment_id) return true;
      if (!checkpoint) return origin !== null && origin.at < written_at;
      return [checkpoint.opened_by, ...checkpoint.triggers].includes(triggerKey(trigger));
    });
  // An issue's triggers are handled in order, so a handled one implies all those before it.
  const last = new Map(unread.flatMap((one, at) => (one.origin && isShown(one) ? [[one.origin.number, at]] : [])));
  return unread.filter((one, at) => (one.origin ? at <= (last.get(one.origin.number) ?? -1) : isShown(one)));
}
