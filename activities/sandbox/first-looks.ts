import type { Config } from '../../config/config.ts';
import type { Session } from '../../core/ledger.ts';
import { type Account, Forge } from '../../forge/client.ts';
import { remoteOf } from '../../forge/git.ts';
import type { Mirror } from '../../forge/mirror.ts';
import type { Repo } from '../../forge/models.ts';
import { getRepoById } from '../../forge/repos.ts';

const FRESH_MS = 10_000;

export const isFirstWork = ({ branch, is_pull }: Session): boolean => !branch && !is_pull;

/**
 * What first work on an issue needs of its repository: its settings, and a fetch.
 * One look serves every request that was made before it, for a few seconds.
 */
export class FirstLooks {
  readonly #config: Config;
  readonly #mirrorOf: (repoId: number) => Mirror;
  readonly #recent = new Map<string, { beganAt: number; repo: Promise<Repo> }>();

  constructor(config: Config, mirrorOf: (repoId: number) => Mirror) {
    this.#config = config;
    this.#mirrorOf = mirrorOf;
  }

  at(repoId: number, bot: Account, askedAt: number): Promise<Repo> {
    const key = `${repoId}:${bot.forgejo_user}`;
    const recent = this.#recent.get(key);
    if (recent && recent.beganAt >= askedAt) return recent.repo;

    const look = { beganAt: Date.now(), repo: this.#look(repoId, bot) };
    const forget = () => this.#recent.get(key) === look && this.#recent.delete(key);
    this.#recent.set(key, look);
    look.repo.catch(forget);
    setTimeout(forget, FRESH_MS).unref();
    return look.repo;
  }

  async #look(repoId: number, bot: Account): Promise<Repo> {
    const repo = await getRepoById(new Forge(this.#config, bot), repoId);
    await this.#mirrorOf(repoId).fetch(remoteOf(this.#config, bot, repo.full_name));
    return repo;
  }
}
