import type { Command } from '../command.ts';
import { parseCommentCommand, saysApply } from '../parse-command.ts';
import { concernsBot, isMereThanks } from '../remarks.ts';
import { hasEnded } from '../work-item.ts';
import { routeApply, routeCommand } from './commands.ts';
import { mentioned, refusalOf, request, sourceOf, typeOf } from './requests.ts';
import type { Comment, IssueEvent, Route, RoutedType, Routing, RoutingContext } from './types.ts';

const ONLY_THANKS = 'It only says thanks.';

/** Only for work that is over. To a bot that waits, or that has reviewed, "all done, thanks" may ask for something. */
function onlyThanks(remarks: string[], { name }: RoutedType, { sessions, is_merged }: RoutingContext): boolean {
  const session = sessions.find(({ type }) => type === name);
  const isOver = is_merged
    ? !session || (session.status !== undefined && hasEnded(session.status))
    : session?.owns_pull === true && session.status === 'completed';
  return isOver && remarks.every((remark) => !remark.trim() || isMereThanks(remark.replace(/@[\w.-]+/g, '')));
}

export function routeComment(comment: Comment, context: RoutingContext): Routing {
  const { actor, text, comment_id } = comment;
  if (typeOf(context, actor)) return "A bot's comment starts nothing.";
  const named = mentioned(context, [text]);
  const refusal = refusalOf(context, actor);

  const parsed = parseCommentCommand(text);
  if (parsed && !saysApply(text)) return routeCommand(comment, parsed, named, context);
  // Other tools have an `/apply` too, so it is a command only where a bot has reviewed.
  if (parsed && context.appliers) return routeApply(comment, parsed, named, context);

  const remark = text.replace(/\n\n\(on .*:\d+\)$/, '');
  if (named.length > 0) {
    if (named.every((type) => onlyThanks([remark], type, context))) return ONLY_THANKS;
    const asked = (type: RoutedType) =>
      context.sessions.some((session) => session.type === type.name && session.status === 'waiting_input');
    const reply: Command = { kind: 'reply', text, source: { kind: 'comment', comment_id } };
    // An answer counts even where mentions start nothing.
    return named.map((type) =>
      asked(type) && !type.triggers.mention
        ? { type: type.name, command: reply, refusal }
        : request(context, comment, type, 'mention', text),
    );
  }
  const asking = context.sessions.filter(({ status }) => status === 'waiting_input');
  const answers = asking.map(
    ({ type }): Route => ({ type, command: { kind: 'reply', text, source: { kind: 'comment', comment_id } }, refusal }),
  );
  if (answers.length > 0) return answers;
  return (
    routeRemarks(comment, [remark], text, context) ?? 'The comment mentions no bot, and none is waiting for an answer.'
  );
}

/** What is said with no mention on a bot's own pull request. Undefined where no bot listens for that. */
function routeRemarks(
  event: IssueEvent,
  remarks: string[],
  text: string,
  context: RoutingContext,
): Routing | undefined {
  const author = typeOf(context, context.opened_by);
  const isOwn = context.sessions.some(
    ({ type, owns_pull, pull_is_open }) => type === author?.name && owns_pull && pull_is_open,
  );
  if (!isOwn || !author?.triggers.pull_request_comment) return undefined;
  if (!remarks.some((remark) => concernsBot(remark, author.forgejo_user)))
    return 'It only says thanks, or is addressed to someone else.';
  return [request(context, event, author, 'pull_request_comment', text)];
}

export function routeReview(review: Extract<IssueEvent, { kind: 'review' }>, context: RoutingContext): Routing {
  const bot = typeOf(context, review.actor);
  const author = context.sessions.find(({ owns_pull, pull_is_open }) => owns_pull && pull_is_open);
  const reviewed =
    review.verdict === 'changes_requested' ? context.types.find(({ name }) => name === author?.type) : undefined;
  const text = `${review.verdict === 'changes_requested' ? 'I have asked for changes in a review.' : 'I have left a review.'}\n\n${review.text}`;

  if (bot) {
    if (!reviewed || reviewed === bot) return "A bot's review counts only when it asks another bot for changes.";
    const refusal = reviewed.triggers.changes_requested
      ? undefined
      : `types.${reviewed.name}.triggers.changes_requested is off.`;
    return [
      {
        type: reviewed.name,
        command: { kind: 'feedback', cause: 'changes_requested', text, source: sourceOf(review) },
        refusal,
      },
    ];
  }
  const others = mentioned(context, review.said).filter((type) => type !== reviewed);
  if (!reviewed && others.length > 0 && others.every((type) => onlyThanks(review.said, type, context)))
    return ONLY_THANKS;
  const routes = [
    ...(reviewed ? [request(context, review, reviewed, 'changes_requested', text)] : []),
    ...others.map((type) => request(context, review, type, 'mention', text)),
  ];
  if (routes.length > 0) return routes;
  const remarks = review.verdict === 'comment' ? routeRemarks(review, review.said, text, context) : undefined;
  return remarks ?? "The review neither asks for changes on a bot's pull request nor mentions a bot.";
}
