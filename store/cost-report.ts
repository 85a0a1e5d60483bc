import * as z from 'zod';
import { toUsd } from '../core/budget.ts';
import { InputError } from '../core/errors.ts';
import { addDays, dateFormatter, dayStart, QUARTER_HOUR_MS } from '../core/period.ts';
import { companyFilter } from './companies.ts';
import { where } from './filter.ts';
import type { Store } from './store.ts';

export const GROUPINGS = ['repository', 'agent', 'model', 'pull-request', 'day'] as const;

const date = z.iso.date('Give a date as YYYY-MM-DD.').regex(/^2\d{3}/, 'Give a date from 2000 to 2999.');

export const CostQuestion = z.strictObject({
  by: z.enum(GROUPINGS).default('repository'),
  company: z.string().optional(),
  since: date.optional().describe("The first day, in the config's time zone."),
  until: date.optional().describe('The last day, included.'),
});

export const CostRow = z.object({
  key: z.string().nullable().describe('Null for work with no pull request.'),
  responses: z.int(),
  tokens: z.int().describe('What the token cap counts: fresh input, cache writes and output.'),
  input_tokens: z.int(),
  cache_write_tokens: z.int(),
  cache_read_tokens: z.int(),
  output_tokens: z.int(),
  cost_usd: z.number().nullable().describe('Null when any response had no known price.'),
  known_cost_usd: z.number(),
  unpriced_responses: z.int(),
  cut_responses: z.int().describe('Responses that were cut off, counted as far as they were seen.'),
});
export type CostRow = z.infer<typeof CostRow>;

const SUMMED = [
  'responses',
  'input_tokens',
  'cache_write_tokens',
  'cache_read_tokens',
  'output_tokens',
  'micros',
  'unpriced',
  'cut',
] as const;
type Sums = Record<(typeof SUMMED)[number], number>;

const KEYS = {
  repository: '(SELECT repo FROM work_item w JOIN session s ON s.id = w.session_id WHERE w.id = r.work_item_id)',
  'pull-request': '(SELECT pull_request FROM work_item w WHERE w.id = r.work_item_id)',
  agent: 'agent',
  model: 'model',
  day: 'quarter',
};

function rowOf(key: string | null, parts: Sums[]): CostRow {
  const sum = (name: keyof Sums) => parts.reduce((total, part) => total + part[name], 0);
  return {
    key,
    responses: sum('responses'),
    tokens: sum('input_tokens') + sum('cache_write_tokens') + sum('output_tokens'),
    input_tokens: sum('input_tokens'),
    cache_write_tokens: sum('cache_write_tokens'),
    cache_read_tokens: sum('cache_read_tokens'),
    output_tokens: sum('output_tokens'),
    cost_usd: sum('unpriced') > 0 ? null : toUsd(sum('micros')),
    known_cost_usd: toUsd(sum('micros')),
    unpriced_responses: sum('unpriced'),
    cut_responses: sum('cut'),
  };
}

/** Days come in order; everything else, the dearest first. */
export function costReport(
  store: Store,
  timeZone: string,
  { by, company, since, until }: z.infer<typeof CostQuestion>,
): { rows: CostRow[]; total: CostRow } {
  if (since && until && since > until) throw new InputError(`The first day, ${since}, is after the last, ${until}.`);
  const dateOf = dateFormatter(timeZone);
  const [conditions, values] = where({
    'responses > ?': 0,
    'company_id = ?': companyFilter(store, company),
    'quarter >= ?': since && dayStart(since, dateOf) / QUARTER_HOUR_MS,
    'quarter < ?': until && dayStart(addDays(until, 1), dateOf) / QUARTER_HOUR_MS,
  });
  const parts = store.all<Sums & { key: string | null }>(
    `SELECT ${KEYS[by]} AS key, ${SUMMED.map((name) => `sum(${name}) AS ${name}`)}
     FROM cost_rollup r ${conditions} GROUP BY 1 ORDER BY 1`,
    ...values,
  );
  const groups = new Map<string | null, Sums[]>();
  for (const part of parts) {
    const key = by === 'day' ? dateOf(Number(part.key) * QUARTER_HOUR_MS) : part.key;
    groups.set(key, [...(groups.get(key) ?? []), part]);
  }
  const rows = [...groups].map(([key, group]) => rowOf(key, group));
  if (by !== 'day') rows.sort((one, other) => other.known_cost_usd - one.known_cost_usd || other.tokens - one.tokens);
  return { rows, total: rowOf(null, parts) };
}

/** The key is the iteration's number. */
export function costByIteration(store: Store, itemId: string): CostRow[] {
  const sql = `SELECT iteration, count(*) AS responses, sum(input_tokens) AS input_tokens,
      sum(cache_write_tokens) AS cache_write_tokens, sum(cache_read_tokens) AS cache_read_tokens,
      sum(output_tokens) AS output_tokens, total(cost_micros) AS micros, sum(cost_micros IS NULL) AS unpriced,
      sum(state = 'cut') AS cut
    FROM cost_entry WHERE work_item_id = ? GROUP BY iteration ORDER BY iteration`;
  return store.all<Sums & { iteration: number }>(sql, itemId).map((part) => rowOf(String(part.iteration), [part]));
}
