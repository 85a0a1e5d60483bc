import type { Config } from '../../config/config.ts';
import { outputPrice } from '../../config/prices.ts';
import { findProvider } from '../../config/provider-list.ts';
import type { Store } from '../store.ts';
import { listAgents, resolveAgent } from './agents.ts';

/** A warning for each model in use that has no known price. */
export function priceWarnings(
  store: Store,
  config: Config,
  names = listAgents(store).map(({ name }) => name),
): string[] {
  const unpriced = names
    .flatMap((name) => resolveAgent(store, config, name) ?? [])
    .flatMap(({ type, model, provider }) =>
      [model, config.types[type]?.triage_model ?? model].filter(
        (one) => outputPrice(config.prices, findProvider(config, provider) ?? {}, one) === null,
      ),
    );
  return [...new Set(unpriced)].map(
    (model) =>
      `The price of ${model} is unknown, so cost caps cannot hold for it. Give it under "prices" in the config.`,
  );
}
