import { revealHidden } from '../describe-event.ts';
import { matchesGlob } from '../glob.ts';
import { kindOfIncident } from '../incidents.ts';
import { oneLine } from '../text.ts';
import type { NotifyEvent, Receiver } from './settings.ts';

// Which events of the log become notifications, and in what words.

/** With these, a message stays below ntfy's limit of 4,096 bytes. */
const MAX_TITLE_CHARS = 200;
const MAX_REASON_CHARS = 1000;

export interface Notification {
  /** The same at every try. */
  id: string;
  event: NotifyEvent | 'test';
  /** The type of the event in the log. */
  type: string;
  at: number;
  /** Holds none of a user's text. */
  title: string;
  /** Plain text. */
  text: string;
  /** Where to act. */
  url: string | null;
  repo?: string;
  number?: number;
  /** An incident's name and reason. */
  name?: string;
  reason?: string;
}

/** An event of the log, with the work that it concerns. */
export interface LoggedEvent {
  id: string;
  type: string;
  at: number;
  data: {
    name?: string;
    repo?: string;
    reason?: string | null;
    status?: string;
    number?: number;
    issue?: string | null;
    needs_nobody?: boolean;
    is_ready?: boolean;
  };
  work?: Work;
}

export interface Work {
  workflow_id: string;
  type: string;
  repo: string;
  /** Where the request was made, and so where its comments are. */
  number: number | null;
  title: string;
  is_pull: number;
  /** Where its request came from, such as `schedule`. */
  source: string | null;
  pull_request: string | null;
  pull_state: 'open' | 'closed' | 'merged' | null;
  /** It is a part of a split, and built on the branch of another. */
  is_stacked: number | null;
}

export interface Addresses {
  forge: string;
  dashboard: string | null;
}

/** `minor` is the headline of an incident that is no outage. */
const INCIDENTS: Record<string, { title: string; headline: string; minor?: string }> = {
  'queue.held': { title: 'Queue held', headline: "Forgehand's queue is held" },
  'queue.released': { title: 'Queue released', headline: "Forgehand's queue is moving again. It was held" },
  'part.down': { title: 'Incident', headline: 'A part of Forgehand is down', minor: 'Forgehand needs attention' },
  'part.recovered': {
    title: 'Resolved',
    headline: 'A part of Forgehand is back. It was down',
    minor: 'This is resolved',
  },
  'delivery.failed': {
    title: 'Cannot read',
    headline: 'A request may have gone unheard, since the forge cannot be read',
  },
};

export const INCIDENT_TYPES = Object.keys(INCIDENTS);
export const WORK_TYPES = [
  'work_item.status',
  'work_item.recovered',
  'person.needed',
  'split.held',
  'pull_request.restacked',
  'schedule.ran',
];

/** The incident that lasts while a receiver takes no messages. */
export const receiverIncident = (name: string): string => `notify:${name}`;

export const shownText = (text: string, max = MAX_TITLE_CHARS): string => oneLine(revealHidden(text), max);

export const placeOf = ({ repo, number }: Pick<Work, 'repo' | 'number'>): string =>
  number ? `${repo}#${number}` : repo;

export const dashboardLink = ({ dashboard }: Addresses, page?: string): string | null =>
  dashboard && `${dashboard}/${page ? `#/${page}` : ''}`;

export function linkTo(addresses: Addresses, work: Pick<Work, 'repo' | 'number' | 'workflow_id'>) {
  if (work.number) return `${addresses.forge}/${work.repo}/issues/${work.number}`;
  return dashboardLink(addresses, `work/${encodeURIComponent(work.workflow_id)}`);
}

export function incidentNotification({ id, type, at, data }: LoggedEvent, addresses: Addresses): Notification {
  const { name = '', reason: given } = data;
  const reason = given ?? '';
  const { title, headline: usual, minor = usual } = INCIDENTS[type] ?? {};
  const headline = kindOfIncident(name).isOutage ? usual : minor;
  const repo = type === 'delivery.failed' ? name.replace(/#.*/, '') : undefined;
  const url = dashboardLink(addresses, repo && 'deliveries');
  return {
    id,
    event: 'incident',
    type,
    at,
    title: `${title}: ${name}`,
    text: `${headline}: ${reason}`,
    url,
    repo,
    name,
    reason,
  };
}

/** A firing that fails has no work item, whose failure would be told of. */
function scheduleNotification({ id, type, at, data }: LoggedEvent, addresses: Addresses): Notification | undefined {
  const { name, repo, status, reason, issue } = data;
  if (status !== 'failed') return undefined;
  const title = `The schedule ${name} failed${repo ? ` in ${repo}` : ''}`;
  const text = shownText(reason ?? '', MAX_REASON_CHARS);
  return { id, event: 'failed', type, at, title, text, url: issue ?? dashboardLink(addresses, 'schedules'), repo };
}

type News = [event: NotifyEvent, headline: string, details?: string | null];

function newsOfCompletion({ type, is_pull, source, pull_request, pull_state, is_stacked }: Work): News | undefined {
  if (pull_request && (pull_state === 'closed' || pull_state === 'merged'))
    return ['ready', 'is done', `${type} has finished, and its pull request is ${pull_state}.`];
  if (pull_request && is_stacked)
    return ['ready', 'is done', 'Its pull request stays a draft until the part below it is merged.'];
  if (pull_request) return ['ready', 'is ready', 'Its pull request waits for you.'];
  if (is_pull) return ['ready', 'is ready', `${type} is done with this pull request.`];
  // A scheduled run that found nothing to do closes its own issue. A part of its split does not, and others wait for that.
  return source === 'schedule' ? undefined : ['ready', 'is done', `${type} has finished, with no pull request.`];
}

function newsOf({ type, data }: LoggedEvent, work: Work): News | undefined {
  const { status, reason } = data;
  if (type === 'person.needed') return ['needs_you', 'needs you', reason];
  if (type === 'split.held')
    return ['needs_you', 'needs you', `Parts of this split are held, since #${data.number} has not been merged.`];
  if (type === 'pull_request.restacked')
    return data.is_ready
      ? ['ready', 'is ready', 'The part below it is merged, so its pull request waits for you.']
      : undefined;
  if (status === 'waiting_approval') return ['needs_you', 'needs your approval', reason];
  if (status === 'waiting_input') return ['needs_you', 'needs your answer', reason];
  if (status === 'capped') return ['needs_you', 'stopped at a cap', reason];
  if (status === 'failed') return ['failed', 'failed', reason];
  if (status === 'refused') return ['failed', 'cannot start', reason];
  return status === 'completed' && !data.needs_nobody ? newsOfCompletion(work) : undefined;
}

/** Undefined when it is nobody's turn. */
export function notificationOf(logged: LoggedEvent, addresses: Addresses): Notification | undefined {
  const { id, type, at, data } = logged;
  if (INCIDENT_TYPES.includes(type)) return incidentNotification(logged, addresses);
  if (type === 'schedule.ran') return scheduleNotification(logged, addresses);
  const work = logged.work && {
    ...logged.work,
    number: (type === 'person.needed' && data.number) || logged.work.number,
  };
  const news = work && newsOf(logged, work);
  if (!work || !news) return undefined;
  const [event, headline, details] = news;
  return {
    ...{ id, event, type, at },
    title: `${placeOf(work)} ${headline}`,
    text: [shownText(work.title), shownText(details ?? '', MAX_REASON_CHARS)].filter(Boolean).join('\n'),
    url: (event === 'ready' && work.pull_request) || linkTo(addresses, work),
    repo: work.repo,
    number: work.number ?? undefined,
  };
}

export const coversRepo = ({ repos }: Receiver, repo: string): boolean => repos.some((glob) => matchesGlob(glob, repo));

/** An incident that is about no repository passes any `repos`. A receiver is not told of its own outage afterwards. */
export function wants(receiver: Receiver, { event, repo, name }: Notification): boolean {
  const isOfInterest = receiver.events.some((wanted) => wanted === event) && name !== receiverIncident(receiver.name);
  return isOfInterest && (repo === undefined || coversRepo(receiver, repo));
}
