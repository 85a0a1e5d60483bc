import * as z from 'zod';

/** Some or all of a budget's amounts. Kept apart from the rules so that workflow code loads no parser. */
export const BudgetAmounts = z
  .strictObject({
    max_iterations: z.int().positive().max(10_000),
    max_tokens: z.int().positive().max(1e10),
    max_wall_seconds: z.number().positive().max(604_800),
    max_cost_usd: z.number().positive().max(1e6),
  })
  .partial();
