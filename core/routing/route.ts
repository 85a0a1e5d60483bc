import { hasMarker } from '../markdown.ts';
import { includesName, sameName } from '../names.ts';
import { reasonToPass } from '../review/unasked.ts';
import { routeComment, routeReview } from './comments.ts';
import { handoff, mentioned, orElse, refusalOf, request, typeOf } from './requests.ts';
import type { IssueEvent, KnownSession, Route, RoutedType, Routing, RoutingContext, Switch } from './types.ts';

export function route(event: IssueEvent, context: RoutingContext): Routing {
  const { actor } = event;
  const thing = context.is_pull ? 'pull request' : 'issue';
  const ask = (type: RoutedType, cause: Switch, text: string) => request(context, event, type, cause, text);
  const isRemark = event.kind === 'comment' || event.kind === 'review';
  if (isRemark && includesName(context.skip_authors ?? [], actor)) return `${actor} is in skip_authors.`;
  if (isRemark && !typeOf(context, actor) && hasMarker(event.text))
    return `${actor} is a bot of another Forgehand installation.`;

  switch (event.kind) {
    case 'assigned': {
      const type = typeOf(context, event.whom);
      if (!type) return `${event.whom} is not a bot.`;
      const { delegation } = context;
      if (!delegation || !sameName(delegation.by, actor))
        return [ask(type, 'assignment', `I have assigned this ${thing} to you.`)];
      return [handoff(type, 'delegation', 'This is one part of a larger issue. Do this part.', delegation)];
    }
    case 'review_requested': {
      const type = typeOf(context, event.whom);
      if (!type) return `${event.whom} is not a bot.`;
      const text = 'Please review this pull request as it stands now.';
      const author = context.sessions.find(
        (session) => session.owns_pull && session.type === typeOf(context, actor)?.name,
      );
      const isHandoff = author?.authority && author.type !== type.name && type.triggers.review_request;
      return [
        isHandoff && author.authority
          ? handoff(type, 'review_request', text, author.authority)
          : ask(type, 'review_request', text),
      ];
    }
    case 'unassigned':
    case 'review_request_removed': {
      const reason =
        event.kind === 'unassigned' ? `${actor} unassigned ${event.whom}.` : `${actor} withdrew the review request.`;
      const sessions = context.sessions.filter(({ type }) => type === typeOf(context, event.whom)?.name);
      return orElse(
        sessions.map(({ type }) => ({ type, command: { kind: 'cancel', reason }, refusal: refusalOf(context, actor) })),
        `${event.whom} has no work here.`,
      );
    }
    case 'labelled': {
      const types = context.types.filter(({ labels }) => includesName(labels, event.label));
      const text = `I have labelled this ${thing} "${event.label}", which makes it yours.`;
      return orElse(
        types.map((type) => ask(type, 'label', text)),
        `No agent's match_labels names "${event.label}".`,
      );
    }
    case 'opened': {
      const asked = mentioned(context, [event.text]).map((type) =>
        ask(type, 'mention', `I mentioned you in the ${thing}'s text.`),
      );
      const isAsked = asked.some(({ type, refusal }) => type === context.review?.by && !refusal);
      return join(asked, isAsked ? [] : routeAutoReview(event, context), 'Its text mentions no bot.');
    }
    case 'left_draft':
    case 'retitled':
      return join([], routeAutoReview(event, context), 'It is not a request.');
    case 'comment':
      return routeComment(event, context);
    case 'review':
      return routeReview(event, context);
    case 'pushed':
      return routePush(event, context);
    case 'closed':
    case 'merged': {
      const reason = `${actor} ${event.kind} the ${thing}.`;
      // After its pull request is closed unmerged, a session's issue is still open for another try.
      const kindFor = (session: KnownSession) => (session.owns_pull && event.kind === 'closed' ? 'cancel' : 'close');
      return orElse(
        context.sessions.map((session) => ({ type: session.type, command: { kind: kindFor(session), reason } })),
        'No bot has work here.',
      );
    }
    case 'reopened':
      return 'Reopening starts nothing; assign or mention a bot.';
    case 'dependency_removed':
      return 'Work that waited for it may start.';
    case 'other':
      return 'It is not a request.';
  }
}

/** With no route at all, the reason is that of `more` if it has one. */
function join(routes: Route[], more: Routing, reason: string): Routing {
  return typeof more === 'string' ? orElse(routes, more) : orElse([...routes, ...more], reason);
}

function routeAutoReview(event: IssueEvent, context: RoutingContext): Routing {
  const { review } = context;
  if (!review) return [];
  const session = context.sessions.find(({ type }) => type === review.by);
  const pass = reasonToPass(review, event, session !== undefined);
  if (pass) return `No review starts. ${pass}`;
  if (session?.status === 'cancelled') return 'No review starts. The last one was cancelled.';
  if (event.kind === 'retitled' && session && session.status !== 'completed') return 'It is not a request.';
  const isSwitchedOff =
    event.kind === 'pushed' && !context.types.some(({ name, triggers }) => name === review.by && triggers.push);
  const refusal = isSwitchedOff ? `types.${review.by}.triggers.push is off.` : refusalOf(context, event.actor);
  const text = 'Please review this pull request as it stands now.';
  return [{ type: review.by, command: { kind: 'request', cause: 'auto_review', text }, refusal }];
}

/** A reviewer that was asked follows pushes, also where the filters would keep it from starting by itself. */
function routePush(event: IssueEvent, context: RoutingContext): Routing {
  const { review, sessions } = context;
  if (typeOf(context, event.actor)) return "A bot's push starts nothing; it asks for a review itself.";
  const unasked = routeAutoReview(event, context);
  const follows = ({ type, status, was_asked = true }: KnownSession) =>
    status !== 'cancelled' &&
    was_asked &&
    (type !== review?.by || (typeof unasked === 'string' && !review.is_reviewed));
  const asked = context.types
    .filter(({ name, reads_only }) => reads_only && sessions.some((one) => one.type === name && follows(one)))
    .map((type) => request(context, event, type, 'push', 'I have pushed new commits. Please review again.'));
  return join(asked, unasked, 'No bot is reviewing it.');
}
