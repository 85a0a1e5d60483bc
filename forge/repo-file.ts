import * as z from 'zod';
import type { Config } from '../config/config.ts';
import { parseRepoFile } from '../config/repo-file.ts';
import { sameName } from '../core/names.ts';
import { REPO_FILE, type RepoFileContent } from '../core/repo-file.ts';
import { type Forge, repoPath, unless } from './client.ts';
import { listOf, type Repo } from './models.ts';
import { getBranchHead } from './repos.ts';

/** A folder is answered with a list. A file that is too large for the forge has no content. */
const Contents = z.union([
  z.array(z.unknown()).transform(() => ({ type: 'dir', size: 0, content: null })),
  z.object({ type: z.string(), size: z.number(), content: z.string().nullish() }),
]);

type Found = z.infer<typeof Contents> | null;

const Tree = z.object({ tree: listOf(z.object({ path: z.string(), type: z.string(), sha: z.string() })) });

/** A path as a tree spells it, in whatever letter case. Names with a leading dot are on a listing's first page. */
async function findPath(forge: Forge, repo: string, tree: string, names: string[]): Promise<string | undefined> {
  const [name = '', ...rest] = names;
  const listing = await forge.get(`${repoPath(repo)}/git/trees/${tree}`, Tree);
  for (const { path, type, sha } of listing.tree.filter((entry) => sameName(entry.path, name))) {
    if (rest.length === 0) return path;
    const inner = type === 'tree' && (await findPath(forge, repo, sha, rest));
    if (inner) return `${path}/${inner}`;
  }
  return undefined;
}

/** Null only if the commit's listing lacks the file. A forge that does not show the commit refuses with 404. */
async function getRepoFile(forge: Forge, repo: string, commit: string): Promise<Found> {
  const get = (path: string) => forge.get(`${repoPath(repo)}/contents/${path}?ref=${commit}`, Contents);
  const found = await get(REPO_FILE).catch(unless(404));
  const otherCase = found ? undefined : await findPath(forge, repo, commit, REPO_FILE.split('/'));
  return otherCase ? get(otherCase) : found;
}

function check(config: Config, repo: string, found: Found): RepoFileContent {
  if (!found) return {};
  const bytes = Buffer.from(found.content ?? '', 'base64');
  const isWhole = found.type === 'file' && found.size === bytes.length;
  return parseRepoFile(config, repo, isWhole ? bytes : null);
}

/** The repository's own file at a commit, checked. */
export async function readRepoFileAt(
  config: Config,
  forge: Forge,
  repo: string,
  commit: string,
): Promise<RepoFileContent> {
  return check(config, repo, await getRepoFile(forge, repo, commit).catch(unless(404)));
}

/** What was last found in each repository, by its id. A commit's file never changes, and the forge starts git to look it up. */
export type KnownRepoFiles = Map<number, { commit: string; found: Found }>;

/** The file on the default branch, which is the only one that counts. */
export async function readRepoFile(
  config: Config,
  forge: Forge,
  repo: Repo,
  known?: KnownRepoFiles,
): Promise<RepoFileContent> {
  if (repo.empty || repo.has_code === false) return {};
  // By commit, since the forge may take a branch's name for a tag's, and any writer can push a tag.
  const commit = await getBranchHead(forge, repo.full_name, repo.default_branch);
  if (!commit) return {};
  const last = known?.get(repo.id);
  if (last?.commit === commit) return check(config, repo.full_name, last.found);
  const found = await getRepoFile(forge, repo.full_name, commit).then((answer) => {
    known?.set(repo.id, { commit, found: answer });
    return answer;
  }, unless(404));
  return check(config, repo.full_name, found);
}
