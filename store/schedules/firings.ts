import { SYSTEM } from '../../core/event.ts';
import { type Firing, type FiringRun, type Job, statusOfRuns } from '../../core/schedule.ts';
import { appendEvent } from '../events.ts';
import type { Store, Value } from '../store.ts';

// Like the outbox: a firing is stored first, and then worked off against the forge until each repository is dealt with.

/** Older ones are kept only where they opened an issue. */
const KEPT_FIRINGS = 100;

export type StepTable = 'firing' | 'firing_run';

/** A row that waits for the forge. */
export interface Step {
  seq: number;
  reason: string | null;
  tries: number;
  retry_at: number;
}

export interface FiringRow extends Step {
  id: string;
  schedule: string | null;
  actor: string;
  at: number;
  job: Job;
  status: 'pending' | 'listed' | 'failed';
}

export interface RunRow extends Step, Pick<FiringRun, 'repo' | 'status' | 'issue'> {
  firing: number;
  session_id: string | null;
  trigger_id: string | null;
}

function select(store: Store, condition: string, ...values: Value[]): FiringRow[] {
  return store
    .all<Omit<FiringRow, 'job'> & { job: string }>(`SELECT * FROM firing WHERE ${condition}`, ...values)
    .map((row) => ({ ...row, job: JSON.parse(row.job) }));
}

export function getFiring(store: Store, seq: number): FiringRow {
  const [firing] = select(store, 'seq = ?', seq);
  if (!firing) throw new Error(`There is no firing ${seq}.`);
  return firing;
}

/** The newest first. */
export const latestFirings = (store: Store, schedule: string, limit: number): FiringRow[] =>
  select(store, 'schedule = ? ORDER BY seq DESC LIMIT ?', schedule, limit);

/** The firing of a single request with a new issue. */
export const singleFiring = (store: Store, id: string): FiringRow | undefined =>
  select(store, 'schedule IS NULL AND id = ?', id)[0];

export const unlistedFirings = (store: Store): FiringRow[] => select(store, "status = 'pending' ORDER BY seq");

type NewFiring = Pick<FiringRow, 'id' | 'schedule' | 'actor' | 'at' | 'job'>;

function insertFiring(store: Store, firing: NewFiring & Partial<Pick<FiringRow, 'status'>>): number {
  const { type, repos, title, prompt } = firing.job;
  store.insert('firing', { ...firing, job: JSON.stringify({ type, repos, title, prompt }) });
  return store.get<{ seq: number }>('SELECT max(seq) AS seq FROM firing')?.seq ?? 0;
}

/** Returns its seq. A repeat, or a firing while the last has yet to begin, joins that one. */
export function addFiring(store: Store, firing: NewFiring): number {
  const { id, schedule, actor } = firing;
  const isRepeat = 'schedule = ? AND (id = ? OR seq IN (SELECT firing FROM firing_join j WHERE j.id = ?))';
  const [known] = select(store, isRepeat, schedule, id, id);
  if (known) return known.seq;
  const [pending] = select(store, "schedule = ? AND status = 'pending'", schedule);
  if (pending) {
    store.insert('firing_join', { firing: pending.seq, id });
    return pending.seq;
  }
  const seq = insertFiring(store, firing);
  if (schedule !== null) appendEvent(store, { type: 'schedule.fired', actor, data: { name: schedule, firing_id: id } });
  store.run(
    `DELETE FROM firing WHERE schedule = ? AND seq <= (SELECT seq FROM firing WHERE schedule = ? ORDER BY seq DESC LIMIT 1 OFFSET ?)
     AND NOT EXISTS (SELECT 1 FROM firing_run WHERE firing = firing.seq AND (session_id IS NOT NULL OR status = 'pending'))`,
    ...[schedule, schedule, KEPT_FIRINGS],
  );
  return seq;
}

/** It gets a firing of its own, since the one that the backup lacks may come again for its other repositories. */
export function addRestoredRun(
  store: Store,
  firing: NewFiring,
  run: Pick<RunRow, 'repo' | 'issue' | 'session_id' | 'trigger_id'>,
): void {
  const seq = insertFiring(store, { ...firing, id: `${firing.id} (${run.repo})`, status: 'listed' });
  store.insert('firing_run', { ...run, firing: seq, status: 'opened' });
}

export function updateStep(store: Store, table: StepTable, { seq }: Step, changes: Record<string, Value>): void {
  const assignments = Object.keys(changes).map((column) => `${column} = ?`);
  store.run(`UPDATE ${table} SET ${assignments} WHERE seq = ?`, ...Object.values(changes), seq);
}

export function addRuns(store: Store, firing: FiringRow, repos: string[], retry_at = 0): void {
  const sql = `SELECT 1 FROM firing_run r JOIN firing f ON f.seq = r.firing
    WHERE r.status = 'pending' AND repo = ? AND schedule = ?`;
  const waiting = { status: 'skipped', reason: 'The last firing has yet to open its issue.' };
  for (const repo of repos) {
    const isBehind = store.get(sql, repo, firing.schedule) !== undefined;
    store.insert('firing_run', { firing: firing.seq, repo, retry_at, ...(isBehind && waiting) });
  }
  updateStep(store, 'firing', firing, { status: 'listed', reason: null });
}

export const runsOf = (store: Store, firing: number): RunRow[] =>
  store.all('SELECT * FROM firing_run WHERE firing = ? ORDER BY seq', firing);

export const pendingRuns = (store: Store): RunRow[] =>
  store.all("SELECT * FROM firing_run WHERE status = 'pending' ORDER BY seq");

/** Records a run's status, with its event. */
export function concludeRun(store: Store, run: RunRow, result: Pick<RunRow, 'status'> & Partial<RunRow>): void {
  store.transaction(() => {
    updateStep(store, 'firing_run', run, { reason: null, tries: 0, retry_at: 0, ...result });
    const { schedule } = getFiring(store, run.firing);
    const { status, reason, issue = run.issue } = result;
    const data = { name: schedule, repo: run.repo, status, reason, issue };
    if (schedule !== null) appendEvent(store, { type: 'schedule.ran', actor: SYSTEM, data });
  });
}

/** The session of the last issue that the schedule opened in the repository, whatever that was called then. */
export function lastSessionOf(store: Store, schedule: string, repoId: number): string | undefined {
  const sql = `SELECT s.id FROM session s JOIN firing_run r ON r.session_id = s.id JOIN firing f ON f.seq = r.firing
    WHERE s.repo_id = ? AND f.schedule = ? ORDER BY r.seq DESC LIMIT 1`;
  return store.get<{ id: string }>(sql, repoId, schedule)?.id;
}

/**
 * Those whose work, or a retry of it, has completed with no push and no child issue, and has posted its answer.
 * An issue in which a person has gone on to ask for something else is theirs to close.
 */
export function runsWithNothingToDo(store: Store): RunRow[] {
  return store.all(
    `SELECT r.* FROM session s CROSS JOIN firing_run r ON r.session_id = s.id
     JOIN work_item w ON w.id = s.work_item_id JOIN "trigger" t ON t.id = w.trigger_id
     WHERE s.fixed_text = 1 AND s.state = 'open' AND r.status = 'opened' AND w.status = 'completed'
       AND s.pushed_head IS NULL AND s.pull_number IS NULL AND (t.id = r.trigger_id OR t.command ->> 'kind' = 'retry')
       AND NOT EXISTS (SELECT 1 FROM artifact WHERE work_item_id = w.id AND kind = 'issue')
       AND NOT EXISTS (SELECT 1 FROM "trigger" WHERE session_id = s.id AND status IN ('pending', 'signalled'))
       AND NOT EXISTS (SELECT 1 FROM post WHERE session_id = s.id AND kind = 'comment' AND sent_version < version)`,
  );
}

export function showFiring(store: Store, { seq, id, at, actor, status, reason }: FiringRow): Firing {
  if (status !== 'listed') return { id, at, actor, status, reason, runs: [] };
  const runs = store.all<FiringRun>(
    `SELECT r.repo, r.status, coalesce(r.reason, w.reason) AS reason, r.issue,
       w.id AS work_item_id, w.status AS work_status, w.pull_request
     FROM firing_run r LEFT JOIN session s ON s.id = r.session_id LEFT JOIN work_item w ON w.id = s.work_item_id
     WHERE r.firing = ? ORDER BY r.seq`,
    seq,
  );
  return { id, at, actor, ...statusOfRuns(runs), runs };
}
