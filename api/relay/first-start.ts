import type { Forge } from '../../forge/client.ts';
import { getSetting, settleSetting } from '../../store/settings.ts';
import type { Store } from '../../store/store.ts';

export function markFirstStart(store: Store): void {
  settleSetting(store, 'started_at', String(store.now()));
}

/**
 * A moment of this host's, by the forge's clock, which `forge` has just read. That clock has whole seconds, so
 * the result errs towards earlier: a request made just after a start must count.
 */
function onForgeClock(store: Store, forge: Forge, at: number): number {
  const skew = forge.lastDate - forge.lastAnswerAt;
  const inStep = skew <= 0 && skew > -2000;
  return Math.floor((Math.min(at, store.now()) + (inStep ? 0 : skew)) / 1000) * 1000;
}

/** Nothing from before this starts work. */
export function firstStart(store: Store, forge: Forge): number {
  const local = Number(getSetting(store, 'started_at') ?? store.now());
  return Number(settleSetting(store, 'started_at_on_forge', String(onForgeClock(store, forge, local))));
}

/** When the state was last restored from a backup, or 0. */
export function lastRestore(store: Store, forge: Forge): number {
  const local = getSetting(store, 'restored_at');
  return local ? onForgeClock(store, forge, Number(local)) : 0;
}
