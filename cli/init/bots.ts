import { randomBytes } from 'node:crypto';
import * as z from 'zod';
import type { TypeSettings } from '../../config/config.ts';
import { trySecret } from '../../config/secrets.ts';
import { ConflictError } from '../../core/errors.ts';
import { sameName } from '../../core/names.ts';
import { unless } from '../../forge/client.ts';
import type { Asker } from './asker.ts';
import { Account, SetupApi } from './setup-api.ts';
import { type Step, saveFile } from './step.ts';

/** `read:user` lets `init` and `doctor` see whose token it is. */
export const BOT_SCOPES = ['write:issue', 'write:repository', 'read:user'];

/** Meets any of the forge's rules on complexity. Nobody keeps it: bots use tokens. */
const newPassword = () => `aA1!${randomBytes(24).toString('base64url')}`;

async function hasWorkingToken(url: string, { forgejo_user, token_file }: TypeSettings): Promise<boolean> {
  const read = trySecret(token_file);
  if ('cause' in read || !/^\w+$/.test(read.secret)) return false;
  const owner = await new SetupApi(url, { token: read.secret }).get('/user', Account).catch(unless(401, 403));
  return owner !== null && sameName(owner.login, forgejo_user);
}

/** The forge makes a token only for someone who gives a password. */
async function issueToken(withPassword: SetupApi, { forgejo_user, token_file }: TypeSettings): Promise<void> {
  // A new name each time: an older token may be another installation's.
  const name = `forgehand-${new Date().toISOString().slice(0, 10)}-${randomBytes(3).toString('hex')}`;
  const path = `/users/${forgejo_user}/tokens`;
  const { sha1 } = await withPassword.call('POST', path, z.object({ sha1: z.string() }), { name, scopes: BOT_SCOPES });
  await saveFile(token_file, `${sha1}\n`);
}

function creation(api: SetupApi, bot: TypeSettings): Step {
  const { forgejo_user: user, git_email, git_name, token_file } = bot;
  return {
    text: `Create the user ${user}, with a token in ${token_file}`,
    async apply() {
      const password = newPassword();
      const account = { username: user, email: git_email, full_name: git_name, password, must_change_password: false };
      await api.send('POST', '/admin/users', account);
      await issueToken(api.hasPassword ? api : new SetupApi(api.url, { user, password }), bot);
    },
  };
}

function renewal(api: SetupApi, bot: TypeSettings): Step {
  const { forgejo_user: user, token_file } = bot;
  if (api.hasPassword) return { text: `Give ${user} a token, in ${token_file}`, apply: () => issueToken(api, bot) };
  return {
    text: `Replace the password of ${user} with a random one, to give it a token in ${token_file}`,
    async apply() {
      const password = newPassword();
      const changes = { login_name: user, source_id: 0, password, must_change_password: false };
      await api.send('PATCH', `/admin/users/${user}`, changes);
      await issueToken(new SetupApi(api.url, { user, password }), bot);
    },
  };
}

export async function planBot(api: SetupApi, bot: TypeSettings, ask: Asker, mayAdopt = false): Promise<Step[]> {
  const user = bot.forgejo_user;
  const account = await api.find(`/users/${user}`, Account);
  if (!account) return [creation(api, bot)];

  const otherNames = 'Give the bots other names with --bot-prefix, or with forgejo_user in an existing config.';
  if (account.is_admin) throw new ConflictError(`${user} is an administrator, and a bot must not be. ${otherNames}`);
  if (await api.find(`/orgs/${user}`, z.object({})))
    throw new ConflictError(`${user} is the name of an organisation. ${otherNames}`);
  if (await hasWorkingToken(api.url, bot)) return [];

  // It may be a person, so only an account that an earlier run made is taken without asking.
  const isOurs = account.full_name === bot.git_name && sameName(account.email, bot.git_email);
  const question = `The user ${user} (${account.email}) exists. Let the bot act as that user?`;
  if (isOurs || mayAdopt || (await ask.confirm(question, false))) return [renewal(api, bot)];
  throw new ConflictError(`The user ${user} exists, and may be a person. If it is a bot, add --adopt. ${otherNames}`);
}
