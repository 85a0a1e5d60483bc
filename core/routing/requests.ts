import type { Cause, MessageSource } from '../command.ts';
import { mentions } from '../markdown.ts';
import { includesName, sameName } from '../names.ts';
import type { Authority, IssueEvent, Route, RoutedType, Routing, RoutingContext, Switch } from './types.ts';

export const orElse = (routes: Route[], reason: string): Routing => (routes.length > 0 ? routes : reason);
export const typeOf = (context: RoutingContext, login: string) =>
  context.types.find(({ forgejo_user }) => sameName(forgejo_user, login));

export function mentioned(context: RoutingContext, texts: string[]): RoutedType[] {
  const logins = texts.flatMap(mentions);
  return context.types.filter(({ forgejo_user }) => includesName(logins, forgejo_user));
}

export function refusalOf(context: RoutingContext, actor: string): string | undefined {
  if (typeOf(context, actor))
    return `${actor} is a bot; between bots only review requests, reviews and delegation count.`;
  return context.isWriter(actor) ? undefined : `${actor} is not a writer of the repository, or not in trusted_users.`;
}

export function sourceOf(event: IssueEvent): MessageSource | undefined {
  if (event.kind === 'review')
    return { kind: 'review', review_id: event.review_id, has_text: Boolean(event.said[0]?.trim()) };
  return event.kind === 'comment' ? { kind: 'comment', comment_id: event.comment_id } : undefined;
}

export function request(
  context: RoutingContext,
  event: IssueEvent,
  type: RoutedType,
  cause: Switch,
  text: string,
): Route {
  const switchedOff = type.triggers[cause] ? undefined : `types.${type.name}.triggers.${cause} is off.`;
  return {
    type: type.name,
    command: { kind: 'request', cause, text, source: sourceOf(event) },
    refusal: switchedOff ?? refusalOf(context, event.actor),
  };
}

export function handoff(
  type: RoutedType,
  cause: Cause,
  text: string,
  { requester, root_work_item_id }: Authority,
): Route {
  return { type: type.name, command: { kind: 'handoff', cause, text, requester, root_work_item_id } };
}
