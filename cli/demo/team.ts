import { randomBytes } from 'node:crypto';
import { mkdir, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { ForgeUser, LocalForge } from './local-forge.ts';

export const BOTS = ['boss', 'dev', 'reviewer'] as const;
export const ORG = 'acme';

const PROMPTS: Record<(typeof BOTS)[number], string> = {
  boss: 'You plan work. Split a large issue into small ones that can each be merged alone.',
  dev: 'You are a careful developer. Make the smallest change that resolves the issue, and test it.',
  reviewer: 'You review pull requests for faults that matter. Approve when you find none.',
};

export interface Team {
  /** A writer. */
  maintainer: ForgeUser;
  bots: Record<(typeof BOTS)[number], ForgeUser>;
  webhookSecret: string;
  /** The required keys of a config file in `folder`. */
  config: { forgejo_url: string; webhook_secret_file: string; types: Record<string, Record<string, unknown>> };
}

/** Makes a maintainer, the bots and their organisation on a local forge, with the bots' secrets in `folder`. */
export async function createTeam(
  forge: LocalForge,
  folder: string,
  defaults: { model: string; image: string },
): Promise<Team> {
  const maintainer = await forge.createUser('maintainer');
  const bots = {
    boss: await forge.createUser('boss'),
    dev: await forge.createUser('dev'),
    reviewer: await forge.createUser('reviewer'),
  };
  await forge.createOrg(ORG);

  const webhookSecret = randomBytes(24).toString('hex');
  await mkdir(join(folder, 'secrets'), { recursive: true, mode: 0o700 });
  await writeFile(join(folder, 'secrets/webhook'), `${webhookSecret}\n`);
  for (const bot of BOTS) await writeFile(join(folder, `secrets/${bot}.token`), `${bots[bot].token}\n`);

  const types = BOTS.map((bot) => [
    bot,
    {
      forgejo_user: bot,
      token_file: `secrets/${bot}.token`,
      git_name: `Forgehand ${bot}`,
      git_email: bots[bot].email,
      branch_prefix: bot,
      default_model: defaults.model,
      default_container_image: defaults.image,
      default_system_prompt: PROMPTS[bot],
    },
  ]);
  return {
    maintainer,
    bots,
    webhookSecret,
    config: { forgejo_url: forge.url, webhook_secret_file: 'secrets/webhook', types: Object.fromEntries(types) },
  };
}
