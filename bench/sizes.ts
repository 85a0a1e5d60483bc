/** The sizes that the targets name. */
export const FULL = {
  commits: 20_000,
  burst: 40,
  deliveries: 2000,
  events: 1_000_000,
  idleWorkflows: 5000,
  workItems: 500,
  /** Of `workItems`, how many at least run an agent. The gate refuses the rest, which is ten times quicker. */
  agentRuns: 40,
  /** More than the worker keeps in memory. */
  sessionsToFillCache: 110,
};
export type Sizes = typeof FULL;

/** Only shows that every row works. */
export const SMOKE: Sizes = {
  commits: 200,
  burst: 5,
  deliveries: 200,
  events: 10_000,
  idleWorkflows: 20,
  workItems: 8,
  agentRuns: 2,
  sessionsToFillCache: 3,
};
