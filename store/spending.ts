import type { Config } from '../config/config.ts';
import { toUsd } from '../core/budget.ts';
import { dateFormatter, type Period, periodStart, QUARTER_HOUR_MS } from '../core/period.ts';
import { formatUsd } from '../core/text.ts';
import type { Store } from './store.ts';
import { clearTrouble, raiseTrouble } from './troubles.ts';

export interface Spending {
  period: Period;
  spent_usd: number;
  limit_usd: number | null;
}

const LIMIT_KEYS = { day: 'daily_cost_usd', month: 'monthly_cost_usd' } as const;

/** Watches the daily and monthly limits, which all runs share. */
export class SpendingLimits {
  readonly #store: Store;
  readonly #config: Config;
  readonly #dateOf: (at: number) => string;
  #starts = { quarter: 0, day: 0, month: 0 };

  constructor(store: Store, config: Config) {
    this.#store = store;
    this.#config = config;
    this.#dateOf = dateFormatter(config.time_zone);
  }

  read(period: Period): Spending {
    const sql = 'SELECT total(micros) AS micros FROM spend WHERE quarter >= ?';
    const micros = this.#store.get<{ micros: number }>(sql, this.#start(period) / QUARTER_HOUR_MS)?.micros ?? 0;
    return { period, spent_usd: toUsd(micros), limit_usd: this.#config[LIMIT_KEYS[period]] ?? null };
  }

  /** Holds or releases the queue, and returns the dollars left before a limit. */
  enforce(): number {
    const left = (['day', 'month'] as const).map((period) => {
      const name = LIMIT_KEYS[period];
      const limit = this.#config[name];
      const rest = limit ? limit - this.read(period).spent_usd : Number.POSITIVE_INFINITY;
      if (rest > 0) clearTrouble(this.#store, name);
      else {
        const reason = `The limit of ${formatUsd(limit ?? null)} a ${period} (${name}) is spent. Work goes on when the ${period} turns.`;
        raiseTrouble(this.#store, { name, reason, holds: true });
      }
      return rest;
    });
    return Math.min(...left);
  }

  #start(period: Period): number {
    const now = this.#store.now();
    const quarter = Math.floor(now / QUARTER_HOUR_MS);
    if (this.#starts.quarter !== quarter) {
      this.#starts = {
        quarter,
        day: periodStart('day', now, this.#dateOf),
        month: periodStart('month', now, this.#dateOf),
      };
    }
    return this.#starts[period];
  }
}
