import { isPrompt, issueIn } from '../agent.ts';

/** These may end every run: see `checkTokens`. */
const ENDS_ALL = ['full disk', 'restore', 'long freeze of worker'];

/** An agent starts again only for a new iteration, or after a fault that ends its run. */
export function checkRestarts({ model, provider, store }, faults) {
  const issues = new Set(model.requests.map(({ text }) => issueIn(text)));
  const sql = `SELECT coalesce(max(iteration), 1) AS n FROM attempt a JOIN work_item w ON w.id = a.work_item_id
    JOIN session s ON s.id = w.session_id WHERE s.repo || '#' || s.number = ?`;
  return [...issues].flatMap((issue) => {
    const own = model.requests.filter(({ text }) => issueIn(text) === issue);
    const starts = new Set(own.filter(isPrompt).map(({ text }) => text)).size;
    const isDuring = ({ at, endedAt }) => own[0].at < endedAt && at < own.at(-1).at;
    const causes =
      faults.filter((fault) =>
        fault.kind === 'kill container' ? fault.issue === issue : ENDS_ALL.includes(fault.kind) && isDuring(fault),
      ).length + provider.exchanges.filter((exchange) => exchange.issue === issue && exchange.isUnanswered).length;
    const most = store.get(sql, issue).n + causes;
    return starts > most ? `${issue}: the agent started ${starts} times, and had cause for ${most}` : [];
  });
}

/**
 * Services that were not yet ready may be started again, and so may an export, which only packs the workspace's commits.
 * After a restore an attempt may have a lost one's name.
 */
export function checkContainers({ engineLog }, faults) {
  const jobs = engineLog.started().filter(({ name }) => !/-(service-\w+|network|export)$/.test(name));
  const restoresBefore = (time) => faults.filter(({ kind, at }) => kind === 'restore' && at < time).length;
  const keys = jobs.map(({ name, at }) => `${name} ${restoresBefore(at)}`);
  const repeats = new Set(jobs.filter((_, at) => keys.indexOf(keys[at]) < at).map(({ name }) => name));
  if (jobs.length === 0) return ['no container was ever started'];
  return [...repeats].map((name) => `the job ${name} ran in more than one container`);
}
