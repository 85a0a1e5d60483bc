import { ConflictError, OutageError } from '../../core/errors.ts';
import { addFiring, addRuns, getFiring, runsOf, singleFiring } from '../../store/schedules/firings.ts';
import { getSession } from '../../store/work/sessions.ts';
import type { Coordinator } from '../coordinator.ts';
import { findRepo } from '../repos/find-repo.ts';
import { open } from './steps.ts';

/** After this long the service takes the command that stored the firing for dead, and opens the issue itself. */
const TAKE_OVER_MS = 300_000;

/** Opens an issue and asks for its work, as one firing of no schedule. A repeat of `id` only says how that stands. */
export async function startOnNewIssue(
  coordinator: Coordinator,
  request: { type: string; repo: string; text: string },
  actor: string,
  id: string,
): Promise<{ trigger_id: string; workflow_id: string }> {
  const { store, config } = coordinator;
  const { type, repo } = await findRepo(config, request.repo, request.type);
  const job = { type: type.name, repos: [repo.full_name], prompt: request.text };
  const { seq, isNew } = store.transaction(() => {
    const earlier = singleFiring(store, id);
    if (earlier) return { seq: earlier.seq, isNew: false };
    const seq = addFiring(store, { id, schedule: null, actor, at: store.now(), job });
    addRuns(store, getFiring(store, seq), job.repos, store.now() + TAKE_OVER_MS);
    return { seq, isNew: true };
  });
  if (isNew) for (const run of runsOf(store, seq)) await open(coordinator, run);

  const [run] = runsOf(store, seq);
  if (run?.trigger_id && run.session_id)
    return { trigger_id: run.trigger_id, workflow_id: getSession(store, run.session_id).key };
  if (run?.status !== 'pending') throw new ConflictError(`No issue was opened. ${run?.reason}`);
  throw new OutageError(
    'forge',
    `${run.reason ?? 'The issue has yet to be opened.'} The request is stored, and the service will try again: do not repeat it.`,
  );
}
