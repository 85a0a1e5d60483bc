import { includesName, sameName } from './names.ts';

interface Trust {
  types: Record<string, { forgejo_user: string }>;
  trusted_users?: string[] | null;
}

export function botTypeOf({ types }: Trust, login: string): string | undefined {
  return Object.keys(types).find((name) => sameName(types[name]?.forgejo_user ?? '', login));
}

/** A person who may ask for work: a possible assignee of the repository, and trusted where a list is set. */
export function isWriter(trust: Trust, possibleAssignees: string[], login: string): boolean {
  const trusted = !trust.trusted_users || includesName(trust.trusted_users, login);
  return trusted && includesName(possibleAssignees, login) && !botTypeOf(trust, login);
}

/** Whose words may reach an agent without a writer's vouching for them. */
export const isTrustedAuthor = (trust: Trust, possibleAssignees: string[], login: string): boolean =>
  botTypeOf(trust, login) !== undefined || isWriter(trust, possibleAssignees, login);

export const actorFor = (trust: Trust, login: string): string => `${botTypeOf(trust, login) ? 'bot' : 'user'}:${login}`;
