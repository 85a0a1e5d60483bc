import type { Cause, Command } from '../command.ts';
import type { AutoReview } from '../review/unasked.ts';
import type { Status } from '../work-item.ts';

/** Something that happened on an issue or pull request. */
export type IssueEvent = { source: 'timeline' | 'issue'; id: string; at: number; actor: string } & (
  | { kind: 'assigned' | 'unassigned' | 'review_requested' | 'review_request_removed'; whom: string }
  | { kind: 'labelled'; label: string }
  | { kind: 'opened'; text: string }
  | { kind: 'comment'; text: string; comment_id: number; edited: boolean }
  | {
      kind: 'review';
      review_id: number;
      verdict: 'approved' | 'changes_requested' | 'comment';
      text: string;
      said: string[];
    }
  | { kind: 'pushed' | 'left_draft' | 'retitled' | 'closed' | 'merged' | 'reopened' | 'dependency_removed' | 'other' }
);

export type Comment = Extract<IssueEvent, { kind: 'comment' }>;

export type Switch = Exclude<Cause, 'auto_review' | 'delegation' | 'command_line' | 'schedule' | 'retry' | 'steer'>;

export interface RoutedType {
  name: string;
  forgejo_user: string;
  reads_only: boolean;
  triggers: Record<Switch, boolean>;
  /** Those that its agents' `match_labels` name. */
  labels: string[];
}

export interface Authority {
  requester: string;
  root_work_item_id: string;
}

export interface KnownSession {
  type: string;
  status: Status | undefined;
  /** This is the pull request that the session opened, not the issue that it is on. */
  owns_pull: boolean;
  pull_is_open: boolean;
  authority: Authority | undefined;
  /** Someone has asked for its work here, not only the repository's settings. */
  was_asked?: boolean;
}

export interface RoutingContext {
  is_pull: boolean;
  is_merged?: boolean;
  /** Who opened the issue or pull request. */
  opened_by: string;
  /** Other bots, such as one that reports coverage. */
  skip_authors?: string[];
  types: RoutedType[];
  /** The most recently active first. */
  sessions: KnownSession[];
  isWriter(login: string): boolean;
  /** Set on an issue that a bot split off another. */
  delegation?: Authority & { by: string };
  /** Set on a person's pull request where reviews are on. */
  review?: AutoReview;
  /** Set once a bot has reviewed the pull request: the types that could commit a suggestion, the likeliest first. */
  appliers?: string[];
}

/** `refusal` marks a request that is recorded but starts nothing. */
export interface Route {
  type: string;
  command: Command;
  refusal?: string;
  /** Distinguishes two triggers that come from one issue event. */
  part?: string;
}

/** The routes, or why there is none. */
export type Routing = Route[] | string;
