import { createRequire } from 'node:module';
import { toMicros } from '../core/budget.ts';
import { type Provider, plainModel } from '../core/provider.ts';
import { inputOf, NO_USAGE, type Usage } from '../core/usage.ts';

/** US dollars per million tokens, by model. */
type PriceOverrides = Record<string, { input: number; output: number; cache_read?: number; cache_write?: number }>;

/** What a price depends on, beside the model. */
type Seller = Partial<Pick<Provider, 'local' | 'base_url'>>;

const require = createRequire(import.meta.url);

/** Loaded on first use: it is most of a megabyte, and few commands need a price. */
const priceTable = (): typeof import('@pydantic/genai-prices') => require('@pydantic/genai-prices');

/** What the providers charge, for a model whose price is overridden. */
const HOUR_CACHE_FACTOR = 2;
const SEARCH_MICROS = 10_000;

/** Routers put the model's maker in front, as in `anthropic/claude-sonnet-4.5`. */
function splitMaker(model: string): { maker: string | undefined; name: string } {
  const [name = '', maker] = model.split('/').reverse();
  return { maker, name };
}

/** Whole micro-dollars, or null when the model has no known price. */
export function costMicros(overrides: PriceOverrides, seller: Seller, model: string, usage: Usage): number | null {
  if (seller.local) return 0;
  if (usage.charged_micros) return usage.charged_micros;
  const { input_tokens, cache_write_tokens, cache_read_tokens, output_tokens, web_searches = 0 } = usage;
  const cache_write_1h_tokens = Math.min(usage.cache_write_1h_tokens ?? 0, cache_write_tokens);
  const plain = plainModel(model);
  const { maker, name } = splitMaker(plain);

  const prices = Object.entries(overrides);
  const [, price] = [plain, name].flatMap((wanted) => prices.filter(([key]) => plainModel(key) === wanted))[0] ?? [];
  if (price) {
    const cached =
      (cache_write_tokens - cache_write_1h_tokens) * (price.cache_write ?? price.input) +
      cache_write_1h_tokens * price.input * HOUR_CACHE_FACTOR +
      cache_read_tokens * (price.cache_read ?? price.input);
    return (
      Math.round(input_tokens * price.input + cached + output_tokens * price.output) + web_searches * SEARCH_MICROS
    );
  }
  // The table counts cached tokens as part of the input.
  const counts = {
    ...{ input_tokens: inputOf(usage), cache_write_tokens, cache_write_1h_tokens, cache_read_tokens },
    ...{ output_tokens, web_searches },
  };
  const { calcPrice } = priceTable();
  const listed =
    (seller.base_url && calcPrice(counts, plain, { providerApiUrl: seller.base_url })) ||
    calcPrice(counts, name, { providerId: maker });
  return listed ? toMicros(listed.total_price) : null;
}

/** Micro-dollars for one output token, or null when unknown. */
export function outputPrice(overrides: PriceOverrides, seller: Seller, model: string): number | null {
  const micros = costMicros(overrides, seller, model, { ...NO_USAGE, output_tokens: 1000 });
  return micros === null ? null : micros / 1000;
}
