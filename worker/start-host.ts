import { randomUUID } from 'node:crypto';
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { availableParallelism, hostname, totalmem } from 'node:os';
import { join } from 'node:path';
import { Context } from '@temporalio/activity';
import { createHost, type Host } from '../activities/host.ts';
import { createHostActivities } from '../activities/host-activities.ts';
import { Engine, usualDockerHost } from '../activities/sandbox/engine.ts';
import { type RetryContext, withRetries } from '../activities/with-retries.ts';
import type { Config } from '../config/config.ts';
import { messageOf } from '../core/errors.ts';
import { hostTaskQueue } from '../core/session.ts';
import { HOST_HEARTBEAT_MS } from '../store/hosts.ts';
import { type Stoppable, startLoop } from '../tools/loop.ts';
import type { TemporalSettings } from '../tools/temporal.ts';
import { removeSession, startSweeper } from './sweeper.ts';
import { keepWorker } from './temporal-worker.ts';

export type HostOptions = Pick<Host, 'config' | 'ledger' | 'log' | 'redact'> & {
  stateDir: string;
  temporal: TemporalSettings;
};

export interface RunningHost extends Stoppable {
  retryContext: RetryContext;
  ready: Promise<void>;
}

/** A host is its state folder, where its workspaces are; its name may change. */
function hostIdOf(stateDir: string): string {
  const file = join(stateDir, 'host.id');
  if (!existsSync(file)) writeFileSync(file, `${randomUUID().slice(0, 8)}\n`);
  return readFileSync(file, 'utf8').trim();
}

/** Agents mostly wait for the model, so a core serves two; memory must hold each at its limit. */
export function capacityOf({ max_concurrent_runs, sandbox }: Config): number {
  const byMemory = Math.floor(totalmem() / (sandbox.memory_mb * 1024 * 1024));
  return max_concurrent_runs ?? Math.max(1, Math.min(availableParallelism() * 2, byMemory));
}

/** Runs containers for the installation. Stopping leaves them running, for the next start to re-attach. */
export async function startHost(options: HostOptions): Promise<RunningHost> {
  const { config, ledger, log, redact, stateDir } = options;
  const host = createHost({ ...options, id: hostIdOf(stateDir), engine: new Engine(usualDockerHost()) });
  for (const runner of new Set(Object.values(config.types).map((type) => type.runner))) await host.kitOf(runner);
  // Asked now, so that the first run does not wait for it.
  host.engine.traits().catch(() => {});

  const sweeper = await startSweeper(host);
  const report = { id: host.id, name: hostname(), capacity: capacityOf(config), draining: false };
  const heartbeat = startLoop('heartbeat', HOST_HEARTBEAT_MS, log, async () => {
    for (const id of await ledger.hostHeartbeat(report))
      removeSession(host, id).catch((error) => log.warn(messageOf(error)));
  });

  const retryContext: RetryContext = {
    ledger,
    redact,
    hostId: host.id,
    onFault: (activity, error) =>
      log.warn({ workflow_id: Context.current().info.workflowExecution?.workflowId, activity }, messageOf(error)),
  };
  const worker = keepWorker(
    options.temporal,
    {
      taskQueue: hostTaskQueue(host.id),
      activities: withRetries(createHostActivities(host), retryContext),
      maxConcurrentActivityTaskExecutions: report.capacity * 2 + 10,
      // A cancellation rides on a heartbeat's answer.
      maxHeartbeatThrottleInterval: '1s',
      shutdownForceTime: '12s',
    },
    log,
  );
  return {
    retryContext,
    ready: worker.ready,
    stop: async () => void (await Promise.all([worker.stop(), heartbeat.stop(), sweeper.stop()])),
  };
}
