import { MAX_MESSAGE_CHARS } from '../../core/command.ts';
import { isDraftTitle } from '../../core/notices.ts';
import { authorOf } from '../../core/people.ts';
import type { IssueEvent } from '../../core/routing/types.ts';
import { clip, paragraphs } from '../../core/text.ts';
import type { Comment, Issue, Repo, TimelineEntry } from '../../forge/models.ts';

const PLAIN_KINDS: Record<string, 'pushed' | 'closed' | 'merged' | 'reopened' | 'dependency_removed'> = {
  pull_push: 'pushed',
  close: 'closed',
  merge_pull: 'merged',
  reopen: 'reopened',
  remove_dependency: 'dependency_removed',
};

/** An issue event with the id of its timeline entry. These ids increase across the whole forge. */
export type Entry = IssueEvent & { entry_id: number };

export const common = (repo: Repo, entry: Comment) =>
  ({
    source: 'timeline',
    id: String(entry.id),
    entry_id: entry.id,
    at: entry.created_at,
    actor: authorOf(repo, entry),
  }) as const;

export function openingOf(repo: Repo, issue: Issue): Entry {
  const text = paragraphs(issue.title, issue.body);
  return {
    kind: 'opened',
    source: 'issue',
    id: String(issue.number),
    entry_id: 0,
    at: issue.created_at,
    actor: authorOf(repo, issue),
    text,
  };
}

export function commentOf(repo: Repo, entry: Comment, text: string): Entry {
  return {
    ...common(repo, entry),
    kind: 'comment',
    comment_id: entry.id,
    text: clip(text, MAX_MESSAGE_CHARS),
    edited: entry.updated_at > entry.created_at + 1000,
  };
}

export function issueEventOf(repo: Repo, entry: TimelineEntry): Entry {
  const whom = entry.assignee?.login ?? 'a team';
  switch (entry.type) {
    case 'assignees':
      return { ...common(repo, entry), kind: entry.removed_assignee ? 'unassigned' : 'assigned', whom };
    case 'review_request':
      return {
        ...common(repo, entry),
        kind: entry.removed_assignee ? 'review_request_removed' : 'review_requested',
        whom,
      };
    case 'label':
      return entry.body === '1' && entry.label
        ? { ...common(repo, entry), kind: 'labelled', label: entry.label.name }
        : { ...common(repo, entry), kind: 'other' };
    case 'change_title': {
      const hasLeftDraft = isDraftTitle(entry.old_title ?? '') && !isDraftTitle(entry.new_title ?? '');
      // A forge may have other prefixes for drafts, which no route tells. So any new title may have ended a draft.
      return { ...common(repo, entry), kind: hasLeftDraft ? 'left_draft' : 'retitled' };
    }
    case 'comment':
      return commentOf(repo, entry, entry.body);
    default:
      return { ...common(repo, entry), kind: PLAIN_KINDS[entry.type] ?? 'other' };
  }
}
