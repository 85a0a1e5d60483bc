import type { Config } from '../../config/config.ts';
import { escalationSteps } from '../../config/escalation.ts';
import { costMicros } from '../../config/prices.ts';
import { findProvider } from '../../config/provider-list.ts';
import { NO_USAGE, TOKEN_KINDS } from '../../core/usage.ts';
import type { Store } from '../store.ts';
import type { WorkCost } from './work-costs.ts';

/** A work item's sums are not priced as one request, since some models charge more for a very long one. */
const TOKENS_PRICED = 100_000;

/** Micro-dollars for one token of each of `TOKEN_KINDS`. Undefined when the snapshot has no model to move to. */
function nextModelPrices(store: Store, config: Config, snapshotId: string, ownModel: string | null) {
  const stored = store.get<{ type: string }>("SELECT data -> 'type' AS type FROM snapshot WHERE id = ?", snapshotId);
  const next = stored && escalationSteps(config, JSON.parse(stored.type)).find(({ model }) => model !== ownModel);
  if (!next) return undefined;
  const seller = findProvider(config, next.provider) ?? {};
  return TOKEN_KINDS.map((kind) => {
    const micros = costMicros(config.prices, seller, next.model, { ...NO_USAGE, [kind]: TOKENS_PRICED });
    return micros === null ? null : micros / TOKENS_PRICED;
  });
}

/**
 * Gives a function for what a work item's tokens would have cost on the next model that it could have moved to, less
 * what they did cost. That is null when a price is unknown, and undefined when there was no such model.
 */
export function savingsEstimator(store: Store, config: Config) {
  const known = new Map<string, ReturnType<typeof nextModelPrices>>();
  return (item: { snapshot_id: string | null; model: string | null }, cost: WorkCost): number | null | undefined => {
    if (!item.snapshot_id) return undefined;
    const key = `${item.snapshot_id} ${item.model}`;
    if (!known.has(key)) known.set(key, nextModelPrices(store, config, item.snapshot_id, item.model));
    const prices = known.get(key);
    if (!prices) return undefined;
    if (cost.unpriced > 0 || prices.includes(null)) return null;
    return Math.round(TOKEN_KINDS.reduce((sum, kind, at) => sum + cost[kind] * (prices[at] ?? 0), 0)) - cost.micros;
  };
}
