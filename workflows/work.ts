import { CancellationScope, isCancellation, sleep } from '@temporalio/workflow';
import { trippedCap, wallMsLeft } from '../core/budget.ts';
import { backoffMs, nextStep, type RunSummary } from '../core/run.ts';
import type { WorkItemState } from '../core/work-item.ts';
import { home, hostIsSilent, lastingReason, onHost } from './activities.ts';
import type { Control } from './control.ts';

/** The queue wakes the workflow; this only covers a wake-up that was lost. */
const ASK_AGAIN_MS = 600_000;

/** How stale the `status` query's usage may be while a container runs. */
const METER_READING_MS = 15_000;

/** Takes a work item through the gate and the queue, then runs it until it needs something or someone. */
export async function work(control: Control, item: WorkItemState): Promise<void> {
  try {
    if (item.status === 'queued') {
      control.forgetWakeUps();
      if (item.not_before > Date.now()) return await control.untilWoken(item.not_before - Date.now());
      const gate = await home.checkSpawnGate(item.id);
      if (gate.kind === 'refused') return await control.settle(item, gate);
      if (gate.kind === 'allowed') await control.update(() => home.takeSlot(item.id));
      else await control.refresh();
      if (control.item?.status === 'queued') return await control.untilWoken(ASK_AGAIN_MS);
    }
    while (control.item?.id === item.id && control.item.status === 'running' && !control.item.stopping) {
      await iterate(control, control.item);
      if (control.historyIsLong) return;
    }
  } catch (error) {
    const reason = lastingReason(error);
    if (reason) await control.settle(item, { kind: 'failed', reason });
    else if (hostIsSilent(error)) await control.update(() => home.leaveDeadHost(item.id));
    else throw error;
  }
}

async function iterate(control: Control, item: WorkItemState): Promise<void> {
  const host = onHost(item.host ?? '', control.heartbeatMs);
  const cap = item.next === 'conclusion' ? null : trippedCap(item, item.next === 'iteration');
  if (cap) return control.settle(item, await host.publish(item.id, { what: 'capped', cap }));

  const attempt = await home.beginAttempt(item.id);
  if (!attempt) return control.refresh();
  const run =
    item.next === 'conclusion'
      ? await host.runAgent(item.id)
      : await withinWallClock(control, () => host.runAgent(item.id));
  const step = nextStep(run, attempt);
  await control.settle(item, 'publish' in step ? await host.publish(item.id, step.publish) : step.outcome, attempt.id);
}

/** Cancels the run when the ledger's clock, which runs only while a container does, reaches the cap. */
async function withinWallClock(control: Control, run: () => Promise<RunSummary>): Promise<RunSummary> {
  const running = new CancellationScope();
  const watching = new CancellationScope();
  const msLeft = () => (control.item ? wallMsLeft(control.item) : 0);
  let timeIsUp = false;
  watching
    .run(async () => {
      const began = Date.now();
      let standstills = 0;
      for (let left = msLeft(); left > 0; left = msLeft()) {
        // Readings thin out over a long run, and while the clock stands, so that they never fill the history.
        const reading = Math.max(METER_READING_MS, Math.round((Date.now() - began) / 20));
        await sleep(Math.max(Math.min(left, reading), standstills && backoffMs(standstills)));
        await control.refresh();
        standstills = msLeft() === left ? standstills + 1 : 0;
      }
      timeIsUp = true;
      running.cancel();
    })
    .catch((error) => {
      if (!isCancellation(error)) throw error;
    });
  try {
    return await running.run(run);
  } catch (error) {
    // A run that is being cancelled is not tried again, so its passing fault ends here too.
    if (timeIsUp && !lastingReason(error) && !hostIsSilent(error)) return { kind: 'stopped' };
    throw error;
  } finally {
    watching.cancel();
  }
}
