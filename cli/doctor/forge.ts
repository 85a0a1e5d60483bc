import * as z from 'zod';
import type { TypeSettings } from '../../config/config.ts';
import { messageOf, OutageError } from '../../core/errors.ts';
import { matchesGlob } from '../../core/glob.ts';
import { sameName } from '../../core/names.ts';
import { Forge, ForgeRefusal, isRefusal, repoPath, unless } from '../../forge/client.ts';
import { Ignored, listOf, Repo } from '../../forge/models.ts';
import { getVersion } from '../../forge/repos.ts';
import { accessLevel } from '../init/access.ts';
import { BOT_SCOPES } from '../init/bots.ts';
import { Account } from '../init/setup-api.ts';
import { networkFix } from '../network-fault.ts';
import { type Check, failed, ok, type Patient, some, warning } from './check.ts';

const SharedRepo = Repo.extend({
  permissions: z.object({ push: z.boolean() }),
  object_format_name: z.string().nullish(),
});

/** A repository that a bot has been let into. */
export interface Grant {
  bot: TypeSettings;
  repo: z.infer<typeof SharedRepo>;
}

const NEW_TOKEN = `Run \`forgehand init\`, or make a token with ${BOT_SCOPES.join(', ')} and save it in`;

/** The forge checks the scope before the body, so an empty body tells and changes nothing. */
async function lacksScope(forge: Forge, path: string): Promise<boolean> {
  const refusal = await forge.call('POST', path, Ignored, {}).catch((error) => error);
  return isRefusal(refusal, 403) && /required scope/i.test(messageOf(refusal));
}

/** The forge's list leaves out a public repository that the bot may only read, so those with a plain name are asked for. */
async function listShared(forge: Forge, globs: string[]): Promise<Grant['repo'][]> {
  const repos = await forge.getAll('/user/repos', listOf(SharedRepo));
  for (const name of globs.filter((glob) => /^[\w.-]+\/[\w.-]+$/.test(glob))) {
    if (repos.some(({ full_name }) => sameName(full_name, name))) continue;
    const repo = await forge.get(repoPath(name), SharedRepo).catch(unless(403, 404));
    if (repo) repos.push(repo);
  }
  return repos;
}

async function checkToken({ config, options }: Patient, bot: TypeSettings, grants: Grant[]): Promise<Check> {
  const name = `token of ${bot.name}`;
  const forge = new Forge(config, bot);
  const account = await forge.get('/user', Account);
  if (!sameName(account.login, bot.forgejo_user))
    return failed(name, `It belongs to ${account.login}, not ${bot.forgejo_user}.`, `${NEW_TOKEN} ${bot.token_file}.`);

  const globs = config.allowed_repos;
  const wanted = options.repo ? [options.repo] : globs;
  const repos = (await listShared(forge, wanted)).filter(
    ({ full_name, archived }) =>
      !archived && globs.some((glob) => matchesGlob(glob, full_name)) && matchesGlob(options.repo ?? '*', full_name),
  );
  grants.push(...repos.map((repo) => ({ bot, repo })));
  const level = accessLevel(bot);
  const usable = repos.filter(({ permissions }) => level === 'read' || permissions.push).map((repo) => repo.full_name);
  const missing = [
    ...wanted.filter((glob) => !repos.some(({ full_name }) => matchesGlob(glob, full_name))),
    ...repos.map((repo) => repo.full_name).filter((repo) => !usable.includes(repo)),
  ];
  const [first] = usable;
  for (const [scope, path] of Object.entries({ 'write:issue': 'issues', 'write:repository': 'pulls' })) {
    if (first && (await lacksScope(forge, `${repoPath(first)}/${path}`)))
      return failed(name, `It lacks the scope ${scope}.`, `${NEW_TOKEN} ${bot.token_file}.`);
  }
  if (missing.length > 0) {
    const fix = `Run \`forgehand init\`, or give ${account.login} ${level} access there; or change allowed_repos.`;
    return (first ? warning : failed)(name, `${account.login} can ${level} in no repository of ${some(missing)}.`, fix);
  }
  if (account.is_admin)
    return warning(name, `${account.login} is an administrator of the forge.`, 'Make it an ordinary user.');
  return ok(name, `${account.login} can ${level} in ${some(usable)}.`);
}

async function checkReach({ config }: Patient, bot: TypeSettings): Promise<Check> {
  try {
    const version = await getVersion(new Forge(config, bot)).catch(unless(401, 403));
    return ok('forge', `${config.forgejo_url} answers${version ? `, version ${version}` : ''}.`);
  } catch (error) {
    const fix = error instanceof OutageError ? networkFix(error.message) : 'Check forgejo_url, with its sub-path.';
    return failed('forge', messageOf(error), fix);
  }
}

export async function checkForge(
  patient: Patient,
  bots: TypeSettings[],
): Promise<{ checks: Check[]; grants: Grant[] }> {
  const grants: Grant[] = [];
  const checks = bots[0] ? [await checkReach(patient, bots[0])] : [];
  for (const bot of checks[0]?.status === 'ok' ? bots : []) {
    const refused = (error: unknown) => {
      const fix = error instanceof ForgeRefusal ? `${NEW_TOKEN} ${bot.token_file}.` : "See the forge's log.";
      return failed(`token of ${bot.name}`, messageOf(error), fix);
    };
    checks.push(await checkToken(patient, bot, grants).catch(refused));
  }
  return { checks, grants };
}
