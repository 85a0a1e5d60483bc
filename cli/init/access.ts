import * as z from 'zod';
import type { TypeSettings } from '../../config/config.ts';
import { unless } from '../../forge/client.ts';
import type { Place } from './places.ts';
import type { SetupApi } from './setup-api.ts';
import type { Step } from './step.ts';

type Level = 'read' | 'write';

const TEAMS: Record<Level, string> = { write: 'forgehand', read: 'forgehand-readers' };
const UNITS = ['repo.code', 'repo.issues', 'repo.pulls'];
const Team = z.object({ id: z.number(), name: z.string() });

/** Reading is enough to review and to comment. */
export const accessLevel = ({ capability }: TypeSettings): Level => (capability === 'read' ? 'read' : 'write');

/** A team, so that the organisation's later repositories are covered too. */
async function planTeam(api: SetupApi, org: Place, level: Level, users: string[]): Promise<Step[]> {
  const name = TEAMS[level];
  const team = (await api.list(`${org.path}/teams`, Team)).find((one) => one.name === name);
  const missing: string[] = [];
  for (const user of users)
    if (!team || !(await api.find(`/teams/${team.id}/members/${user}`, z.object({})))) missing.push(user);
  if (missing.length === 0) return [];

  const settings = {
    name,
    description: "Forgehand's bots",
    permission: level,
    includes_all_repositories: true,
    units_map: Object.fromEntries(UNITS.map((unit) => [unit, level])),
  };
  async function apply(): Promise<void> {
    const { id } = team ?? (await api.call('POST', `${org.path}/teams`, Team, settings));
    for (const user of missing) await api.send('PUT', `/teams/${id}/members/${user}`);
  }
  return [{ text: `Let ${missing.join(' and ')} ${level} in all of ${org.name}, through the team ${name}`, apply }];
}

async function planCollaborator(api: SetupApi, repo: Place, level: Level, user: string): Promise<Step[]> {
  const path = `${repo.path}/collaborators/${user}`;
  const isCollaborator = await api.send('GET', path).then(() => true, unless(404, 422));
  if (isCollaborator) {
    const { permission } = await api.get(`${path}/permission`, z.object({ permission: z.string() }));
    if (level === 'read' || permission !== 'read') return [];
  }
  return [{ text: `Let ${user} ${level} in ${repo.name}`, apply: () => api.send('PUT', path, { permission: level }) }];
}

/** Only adds: access that a bot already has is left as it is. */
export async function planAccess(api: SetupApi, place: Place, bots: TypeSettings[]): Promise<Step[]> {
  const usersAt = (level: Level) => bots.filter((bot) => accessLevel(bot) === level).map((bot) => bot.forgejo_user);
  const plans = (['write', 'read'] as const).flatMap((level) =>
    place.isOrg
      ? planTeam(api, place, level, usersAt(level))
      : usersAt(level).map((user) => planCollaborator(api, place, level, user)),
  );
  return (await Promise.all(plans)).flat();
}
