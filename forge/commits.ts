import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { LastingError, messageOf } from '../core/errors.ts';
import { runProgram } from '../tools/run-program.ts';
import type { BlobEntry, Mirror } from './mirror.ts';

export interface Identity {
  git_name: string;
  git_email: string;
  gpg_key_file: string | null;
}

interface Draft {
  tree: string;
  parents: string[];
  message: string;
  /** As git stores it; now when absent. */
  date?: string;
}

type Commit = (draft: Draft) => Promise<string>;

/** Leaves out what the forge already has, so that people's commits stay as they are. */
const NOT_ON_FORGE = ['--not', '--branches', '--tags', '--glob=refs/pull'];

/** A commit's author and committer, as a format of `git log`, and what that gives for the bot's own. */
const PEOPLE = '%an <%ae>, %cn <%ce>';
const asPeople = ({ git_name, git_email }: Identity) => `${git_name} <${git_email}>, ${git_name} <${git_email}>`;

/** Gives `work` a way to make commits as the bot, signed where it has a key. The key lives in a keyring of its own. */
export async function asBot<Result>(
  mirror: Mirror,
  identity: Identity,
  work: (commit: Commit) => Promise<Result>,
): Promise<Result> {
  const { git_name, git_email, gpg_key_file } = identity;
  const keyring = gpg_key_file ? await mkdtemp(join(tmpdir(), 'forgehand-gpg-')) : '';
  const gpgEnv = { PATH: process.env.PATH, GNUPGHOME: keyring };
  try {
    const key = gpg_key_file && (await importKey(gpg_key_file, gpgEnv));
    return await work(({ tree, parents, message, date }) => {
      const person = (role: string) => ({
        [`GIT_${role}_NAME`]: git_name,
        [`GIT_${role}_EMAIL`]: git_email,
        ...(date && { [`GIT_${role}_DATE`]: date }),
      });
      const args = [
        'commit-tree',
        ...(key ? [`--gpg-sign=${key}`] : []),
        ...parents.flatMap((parent) => ['-p', parent]),
        tree,
      ];
      return mirror.git(args, {
        input: message,
        env: { ...person('AUTHOR'), ...person('COMMITTER'), GNUPGHOME: keyring },
      });
    });
  } finally {
    if (keyring) {
      await runProgram('gpgconf', ['--kill', 'all'], { env: gpgEnv }).catch(() => {});
      await rm(keyring, { recursive: true, force: true, maxRetries: 3 });
    }
  }
}

async function importKey(file: string, env: NodeJS.ProcessEnv): Promise<string> {
  const fix = 'The worker needs gpg, and gpg_key_file must hold an exported secret key with no passphrase.';
  const status = await runProgram('gpg', ['--batch', '--status-fd=1', '--import', file], { env }).catch((error) => {
    throw new LastingError(`Cannot use the signing key: ${messageOf(error)} ${fix}`);
  });
  const fingerprint = /IMPORT_OK (?:1[6-9]|[23]\d) (\w+)/.exec(status)?.[1];
  if (!fingerprint) throw new LastingError(`The signing key's file holds no secret key. ${fix}`);
  return fingerprint;
}

/** Rewrites each new commit as the bot's, whatever author or signature the agent gave it. Returns the new head. */
export async function adoptCommits(mirror: Mirror, identity: Identity, head: string): Promise<string> {
  const format = `--format=%H%x00%T%x00%P%x00%ad%x00${PEOPLE}%x00%B`;
  const fields = (
    await mirror.git(['log', '-z', '--reverse', '--topo-order', '--date=raw', format, head, ...NOT_ON_FORGE])
  ).split('\0');
  const commits = Array.from({ length: Math.floor(fields.length / 6) }, (_, at) => fields.slice(at * 6, at * 6 + 6));
  if (commits.every(([, , , , people]) => !identity.gpg_key_file && people === asPeople(identity))) return head;

  return asBot(mirror, identity, async (commit) => {
    const adopted = new Map<string, string>();
    for (const [id = '', tree = '', parents = '', date, , message = ''] of commits) {
      const moved = parents
        .split(' ')
        .filter(Boolean)
        .map((parent) => adopted.get(parent) ?? parent);
      adopted.set(id, await commit({ tree, parents: moved, message, date }));
    }
    return adopted.get(head) ?? head;
  });
}

/** Whether the branch has commits that no other has, and the bot made them all. */
export async function holdsOnlyWorkOf(mirror: Mirror, identity: Identity, branch: string): Promise<boolean> {
  const onNoOther = [`refs/heads/${branch}`, '--not', `--exclude=${branch}`, '--branches'];
  const people = await mirror.git(['log', `--format=${PEOPLE}`, ...onNoOther]);
  return people.split('\n').every((line) => line === asPeople(identity));
}

/** The files that pushing `head` would add to the forge, in any of its commits. */
export async function newBlobs(mirror: Mirror, head: string): Promise<BlobEntry[]> {
  const objects = await mirror.git(['rev-list', '--objects', head, ...NOT_ON_FORGE]);
  if (!objects) return [];
  const sizes = await mirror.git(['cat-file', '--batch-check=%(objecttype) %(objectname) %(objectsize) %(rest)'], {
    input: `${objects}\n`,
  });
  return [...sizes.matchAll(/^blob (\w+) (\d+) (.*)$/gm)].map(([, id = '', size, path = '']) => ({
    id,
    size: Number(size),
    path,
  }));
}
