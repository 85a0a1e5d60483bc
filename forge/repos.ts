import { z } from 'zod';
import { type Forge, repoPath, unless } from './client.ts';
import { CommitStatus, listOf, Repo, User } from './models.ts';

export function getRepo(forge: Forge, repo: string): Promise<Repo> {
  return forge.get(repoPath(repo), Repo);
}

/** Holds through a rename or a transfer, also when the old name is used again. */
export function getRepoById(forge: Forge, id: number): Promise<Repo> {
  return forge.get(`/repositories/${id}`, Repo);
}

/** The one list of a repository's writers that a bot's token may read. */
export async function listPossibleAssignees(forge: Forge, repo: string): Promise<string[]> {
  return (await forge.get(`${repoPath(repo)}/assignees`, listOf(User))).map(({ login }) => login);
}

/** The latest status of each check on a commit or branch. */
export async function listChecks(forge: Forge, repo: string, ref: string): Promise<CommitStatus[]> {
  const path = `${repoPath(repo)}/commits/${encodeURIComponent(ref)}/status?limit=50`;
  return (await forge.get(path, z.object({ statuses: listOf(CommitStatus) }).nullable()))?.statuses ?? [];
}

export async function getVersion(forge: Forge): Promise<string> {
  return (await forge.get('/version', z.object({ version: z.string() }))).version;
}

export async function getBranchHead(forge: Forge, repo: string, branch: string): Promise<string | null> {
  const path = `${repoPath(repo)}/branches/${branch.split('/').map(encodeURIComponent).join('/')}`;
  return (
    (await forge.get(path, z.object({ commit: z.object({ id: z.string() }) })).catch(unless(404)))?.commit.id ?? null
  );
}
