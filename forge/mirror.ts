import { randomUUID } from 'node:crypto';
import { existsSync } from 'node:fs';
import { mkdir, rename, rm, utimes } from 'node:fs/promises';
import { dirname } from 'node:path';
import pLimit from 'p-limit';
import { LastingError } from '../core/errors.ts';
import { oneLine } from '../core/text.ts';
import { type GitOptions, git, gitFailure, listRemoteBranches, objectFormatOf, type Remote, tryGit } from './git.ts';
import { readRefs, refNames } from './refs.ts';

export interface BlobEntry {
  id: string;
  size: number;
  path: string;
}

export interface Change {
  path: string;
  /** What is there afterwards, and whether that is a submodule's commit. */
  id: string;
  mode: string;
  isLink: boolean;
}

export interface TextFile {
  path: string;
  text: string;
}

const blobsIn = (listing: string): BlobEntry[] =>
  [...listing.matchAll(/(?<=^|\0)100\d{3} blob (\w+) +(\d+)\t([^\0]+)/g)].map(([, id = '', size, path = '']) => ({
    id,
    size: Number(size),
    path,
  }));

/** A bare copy of one repository, which only the worker writes. Workspaces borrow its objects, so none is ever pruned. */
export class Mirror {
  readonly folder: string;
  /** For work that moves refs or packs. */
  readonly inTurn = pLimit(1);
  readonly #waiting = new Map<string, Promise<void>>();

  constructor(folder: string) {
    this.folder = folder;
  }

  git(args: string[], options?: GitOptions): Promise<string> {
    return git(this.folder, args, options);
  }

  /** Fetches run one at a time, and callers that want the same one while it waits share it. */
  fetch(remote: Remote, pull?: number): Promise<void> {
    const refs = ['heads/*', 'tags/*', ...(pull ? [`pull/${pull}/head`] : [])];
    const key = JSON.stringify([remote, refs]);
    const fetching =
      this.#waiting.get(key) ??
      this.inTurn(async () => {
        this.#waiting.delete(key);
        if (!existsSync(this.folder) || (await this.names('heads')).length === 0) await this.#create(remote);
        const flags = ['--quiet', '--prune', '--no-tags', '--no-write-fetch-head'];
        await this.git(['fetch', ...flags, remote.url, ...refs.map((ref) => `+refs/${ref}:refs/${ref}`)], remote);
        await utimes(this.folder, new Date(), new Date());
      });
    this.#waiting.set(key, fetching);
    return fetching;
  }

  /** Fetches, and returns those of the commits that the forge has, on a branch or not. */
  async obtain(remote: Remote, commits: string[]): Promise<string[]> {
    await this.fetch(remote);
    const found = await this.resolve(...commits);
    const lacking = commits.filter((_, at) => !found[at]);
    for (const commit of lacking) {
      const args = ['fetch', '--quiet', '--no-tags', '--no-write-fetch-head', remote.url, commit];
      await this.inTurn(() => tryGit(this.folder, args, remote));
    }
    return (lacking.length > 0 ? await this.resolve(...commits) : found).flatMap((commit) => commit ?? []);
  }

  /** Whether a branch or tag of the forge leads to the commit. */
  async isPublished(commit: string): Promise<boolean> {
    return (await tryGit(this.folder, ['for-each-ref', '--count=1', `--contains=${commit}`])).stdout.length > 0;
  }

  /** Replaces one that is still empty, since that may have another object format than the forge's repository. */
  async #create(remote: Remote): Promise<void> {
    const scratch = `${this.folder}.${randomUUID()}`;
    await mkdir(dirname(this.folder), { recursive: true });
    const [branch] = await listRemoteBranches(dirname(scratch), remote);
    const format = `--object-format=${objectFormatOf(branch?.id ?? '')}`;
    // Shared, so that the container's user can read the objects whatever the worker's umask is.
    await git(dirname(scratch), ['init', '--quiet', '--bare', '--template=', '--shared=0644', format, scratch], {
      env: { GIT_DEFAULT_REF_FORMAT: 'files' },
    });
    await git(scratch, ['config', 'gc.pruneExpire', 'never']);
    await rm(this.folder, { recursive: true, force: true });
    await rename(scratch, this.folder);
  }

  /** The names of the branches or the tags, as last fetched. */
  names(kind: 'heads' | 'tags'): Promise<string[]> {
    return refNames(this.folder, kind);
  }

  /** Each branch's head as last fetched, null for one that is missing. */
  heads(...branches: string[]): Promise<(string | null)[]> {
    return readRefs(
      this.folder,
      branches.map((branch) => `refs/heads/${branch}`),
    );
  }

  /** The commits of the refs or ids, null for one that is missing. */
  async resolve(...names: string[]): Promise<(string | null)[]> {
    const lines = await this.git(['cat-file', '--batch-check=%(objectname)'], {
      input: names.map((name) => `${name}^{commit}\n`).join(''),
    });
    return lines.split('\n').map((line) => (/^[0-9a-f]+$/.test(line) ? line : null));
  }

  async mergeBase(one: string, other: string): Promise<string | null> {
    const { code, stdout } = await tryGit(this.folder, ['merge-base', one, other]);
    return code === 0 ? stdout.toString().trim() : null;
  }

  async changes(from: string, to: string): Promise<Change[]> {
    const listing = await this.git(['diff-tree', '-r', '--no-renames', '--ignore-submodules=none', '-z', from, to]);
    return [...listing.matchAll(/:\d+ (\d+) \w+ (\w+) \w+\0([^\0]+)\0/g)].map(([, mode = '', id = '', path = '']) => ({
      path,
      id,
      mode,
      isLink: mode === '160000',
    }));
  }

  async changedPaths(from: string, to: string): Promise<string[]> {
    return (await this.changes(from, to)).map(({ path }) => path);
  }

  /** The merged tree, or the paths that conflict. */
  async merge(one: string, other: string): Promise<{ tree: string; conflicts: string[] }> {
    const result = await tryGit(this.folder, [
      'merge-tree',
      '--write-tree',
      '--name-only',
      '--no-messages',
      '-z',
      one,
      other,
    ]);
    if (result.code !== 0 && result.code !== 1) throw gitFailure('merge-tree', result);
    const [tree = '', ...conflicts] = result.stdout.toString().split('\0').filter(Boolean);
    return { tree, conflicts };
  }

  /** The plain files at or directly under the given paths of a commit, up to `maxBytes` each. */
  async readFiles(commit: string, paths: string[], maxBytes: number): Promise<TextFile[]> {
    const listing = await this.git(['ls-tree', '--long', '-z', commit, '--', ...paths]);
    return this.readBlobs(blobsIn(listing).filter(({ size }) => size <= maxBytes));
  }

  /** All of a commit's plain files, and its submodules' pins. */
  async listTree(commit: string): Promise<{ blobs: BlobEntry[]; links: { id: string; path: string }[] }> {
    const listing = await this.git(['ls-tree', '-r', '--long', '-z', commit]);
    const links = [...listing.matchAll(/(?<=^|\0)160000 commit (\w+) +-\t([^\0]+)/g)];
    return { blobs: blobsIn(listing), links: links.map(([, id = '', path = '']) => ({ id, path })) };
  }

  async readBlobs(blobs: BlobEntry[]): Promise<TextFile[]> {
    if (blobs.length === 0) return [];
    const { stdout } = await tryGit(this.folder, ['cat-file', '--batch=-'], {
      input: blobs.map(({ id }) => `${id}\n`).join(''),
    });
    let at = 0;
    return blobs.map(({ size, path }) => {
      const start = at + '-\n'.length;
      at = start + size + '\n'.length;
      return { path, text: stdout.toString('utf8', start, at - 1) };
    });
  }

  /** Moves a branch on the forge from the head it is expected to have. False when it has another by now. */
  async push(remote: Remote, branch: string, sha: string, expected: string | null): Promise<boolean> {
    const ref = `refs/heads/${branch}`;
    const result = await tryGit(
      this.folder,
      ['push', '--porcelain', `--force-with-lease=${ref}:${expected ?? ''}`, remote.url, `${sha}:${ref}`],
      remote,
    );
    if (result.code === 0) return true;
    const verdict = result.stdout.toString();
    if (/stale info|fetch first|failed to update ref|cannot lock ref/.test(verdict + result.stderr)) return false;
    if (!verdict.includes('[remote rejected]')) throw gitFailure('push', result);
    const said = oneLine(result.stderr.replace(/^remote:|^error: failed to push.*/gm, ''), 600);
    // If the forge dies during a push, its git hook cannot reach it and rejects the push.
    if (/internal server error|connection refused|unable to contact/i.test(said))
      throw gitFailure('push', { ...result, stderr: `RPC failed: ${said}` });
    throw new LastingError(
      `The forge rejected the push to ${branch}: ${said} If the branch is protected, let the bot push to it. The commits are kept in the workspace.`,
    );
  }
}
