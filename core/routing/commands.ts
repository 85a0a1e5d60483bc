import type { Command } from '../command.ts';
import { saysMoreThanCommand } from '../parse-command.ts';
import { hasEnded, type Status } from '../work-item.ts';
import { orElse, refusalOf, request } from './requests.ts';
import type { Comment, Route, RoutedType, Routing, RoutingContext } from './types.ts';

/** Whom a command with no mention is for. */
function concerns(command: Command, status: Status | undefined): boolean {
  if (status === undefined) return true;
  switch (command.kind) {
    case 'extend':
      return status === 'capped';
    case 'approve':
    case 'deny':
      return status === 'waiting_approval' || status === 'waiting_input';
    case 'retry':
      return hasEnded(status) && status !== 'completed';
    case 'invalid':
      return false;
    default:
      return !hasEnded(status);
  }
}

export function routeCommand(comment: Comment, parsed: Command, named: RoutedType[], context: RoutingContext): Routing {
  const refusal = refusalOf(context, comment.actor);
  const untrusted = comment.edited && parsed.kind === 'approve';
  const command: Command = untrusted
    ? { kind: 'invalid', problem: 'An edited comment cannot approve. Write a new one.' }
    : parsed;
  const meant = context.sessions.filter(({ type }) => named.length === 0 || named.some(({ name }) => name === type));

  // A request that includes a budget.
  if (command.kind === 'extend' && named.length > 0 && saysMoreThanCommand(comment.text)) {
    return named.flatMap((type): Route[] => {
      const status = meant.find((session) => session.type === type.name)?.status;
      const asking = request(context, comment, type, 'mention', comment.text);
      // Capped work reads the message when it continues.
      if (status === 'capped' || (asking.refusal && status && !hasEnded(status)))
        return [{ type: type.name, command, refusal }];
      return asking.refusal ? [asking] : [asking, { type: type.name, command, part: command.kind }];
    });
  }

  const concerned = meant.filter(({ status }) => concerns(command, status));
  // One comment must not approve two requests, of which its author may have read one.
  if (command.kind === 'approve' && named.length === 0 && concerned.length > 1) {
    const problem = 'Several bots are waiting here. Mention the one you mean before `/approve`.';
    return concerned.slice(0, 1).map(({ type }) => ({ type, command: { kind: 'invalid', problem }, refusal }));
  }
  // If the command applies to no work, one bot says so.
  const types = (concerned.length > 0 ? concerned : meant.slice(0, 1)).map(({ type }) => type);
  const addressed = types.length > 0 ? types : named.slice(0, 1).map(({ name }) => name);
  return orElse(
    addressed.map((type) => ({ type, command, refusal })),
    'No bot has work here to command.',
  );
}

/** A bot's own branch stays with that bot. */
export function routeApply(comment: Comment, parsed: Command, named: RoutedType[], context: RoutingContext): Routing {
  const { appliers = [], sessions } = context;
  const wanted = [sessions.find(({ owns_pull }) => owns_pull)?.type, ...named.map(({ name }) => name), ...appliers];
  const type = wanted.find((name) => name && appliers.includes(name));
  const refusal = refusalOf(context, comment.actor);
  if (!type) {
    const problem = 'No bot that can change code has write access to this repository. Make the change by hand.';
    const told = sessions
      .slice(0, 1)
      .map(({ type }): Route => ({ type, command: { kind: 'invalid', problem }, refusal }));
    return orElse(told, problem);
  }
  const problem = 'An edited comment cannot apply a suggestion. Write a new one.';
  return [{ type, command: comment.edited ? { kind: 'invalid', problem } : parsed, refusal }];
}
