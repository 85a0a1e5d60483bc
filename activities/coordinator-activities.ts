import type { CoordinatorActivities } from '../core/activities.ts';
import { settle } from '../store/lifecycle/apply-event.ts';
import { leaveDeadHost, takeSlot } from '../store/queue/queue.ts';
import { takeTemporalFiring } from '../store/schedules/schedules.ts';
import { beginAttempt } from '../store/work/attempts.ts';
import { readSessionState } from '../store/work/session-state.ts';
import { getWorkItem } from '../store/work/work-items.ts';
import { checkSpawnGate } from './check-spawn-gate.ts';
import type { Coordinator } from './coordinator.ts';
import { expire } from './expire.ts';
import { readMessages } from './read-messages.ts';
import { createRepoReader, resolveAgent, withSnapshotOf } from './resolve-agent.ts';

export function createCoordinatorActivities(
  coordinator: Coordinator,
  readRepo = createRepoReader(),
): CoordinatorActivities {
  const { store, config } = coordinator;
  const change = async (sessionId: string, work: () => void) =>
    store.transaction(() => {
      work();
      return readSessionState(store, config, sessionId);
    });
  const changeItem = async (itemId: string, work: () => void) => change(getWorkItem(store, itemId).session_id, work);

  return {
    readMessages: (sessionId, signals) => change(sessionId, () => readMessages(coordinator, sessionId, signals)),
    resolveAgent: (itemId) => resolveAgent(coordinator, itemId, readRepo),
    checkSpawnGate: (itemId) => withSnapshotOf(coordinator, itemId, checkSpawnGate),
    takeSlot: (itemId) => changeItem(itemId, () => takeSlot(store, config, itemId)),
    beginAttempt: async (itemId) =>
      store.transaction(() => {
        const item = getWorkItem(store, itemId);
        return item.status === 'running' && !item.stop ? beginAttempt(store, item) : null;
      }),
    settle: (itemId, attemptId, outcome) => changeItem(itemId, () => settle(store, config, itemId, attemptId, outcome)),
    leaveDeadHost: (itemId) => changeItem(itemId, () => leaveDeadHost(store, config, getWorkItem(store, itemId))),
    expire: (sessionId, what) => change(sessionId, () => expire(coordinator, sessionId, what)),
    fireSchedule: async (name, fired) => takeTemporalFiring(store, config, name, fired),
  };
}
