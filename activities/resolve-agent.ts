import type { Config } from '../config/config.ts';
import { withSnapshot } from '../config/snapshot.ts';
import type { Session } from '../core/ledger.ts';
import type { RepoFileContent } from '../core/repo-file.ts';
import { forgeOf } from '../forge/bots.ts';
import { type KnownRepoFiles, readRepoFile } from '../forge/repo-file.ts';
import { getRepoById } from '../forge/repos.ts';
import { applyRepoBudget } from '../store/work/repo-budget.ts';
import { getSession, renameRepo } from '../store/work/sessions.ts';
import { renewSnapshot, snapshotOf } from '../store/work/snapshots.ts';
import { getWorkItem } from '../store/work/work-items.ts';
import type { Coordinator } from './coordinator.ts';

/** Gives a session's repository by its present name, with its own file. */
export type ReadRepo = (config: Config, session: Session) => Promise<{ name: string; file: RepoFileContent }>;

export function createRepoReader(): ReadRepo {
  const known: KnownRepoFiles = new Map();
  return async (config, session) => {
    const forge = forgeOf(config, session.type);
    const repo = await getRepoById(forge, session.repo_id);
    return { name: repo.full_name, file: await readRepoFile(config, forge, repo, known) };
  };
}

const isQueued = ({ store }: Coordinator, itemId: string) => getWorkItem(store, itemId).status === 'queued';

/** Stores a new snapshot each time that a queued work item asks for a slot. A late retry does not affect running work. */
export async function resolveAgent(coordinator: Coordinator, itemId: string, readRepo: ReadRepo): Promise<void> {
  const { store, config } = coordinator;
  if (!isQueued(coordinator, itemId)) return;
  const session = getSession(store, getWorkItem(store, itemId).session_id);
  const { name, file } = await readRepo(config, session);
  store.transaction(() => {
    if (!isQueued(coordinator, itemId)) return;
    renameRepo(store, session.repo_id, name);
    renewSnapshot(store, config, itemId, file);
    applyRepoBudget(store, getWorkItem(store, itemId), file.settings?.budget);
  });
}

/** Runs a step that comes before the slot under the work item's snapshot. */
export async function withSnapshotOf<Result>(
  coordinator: Coordinator,
  itemId: string,
  step: (coordinator: Coordinator, itemId: string) => Promise<Result>,
): Promise<Result> {
  const { store, config } = coordinator;
  try {
    return await step({ ...coordinator, config: withSnapshot(config, snapshotOf(store, config, itemId)) }, itemId);
  } catch (error) {
    // Its retries can last for hours, and a change of the config may be what ends them.
    if (isQueued(coordinator, itemId)) renewSnapshot(store, config, itemId);
    throw error;
  }
}
