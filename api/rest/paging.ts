import * as z from 'zod';
import { floorOfSpan, type Page } from '../../store/filter.ts';
import type { Store } from '../../store/store.ts';

export const seq = z.coerce.number('must be a whole number').int().nonnegative();
export const limit = z.coerce.number('must be a whole number').int().min(1).max(500).default(100);

export const Paging = z.strictObject({
  limit,
  cursor: seq.optional().describe('The `next_cursor` of the page before.'),
});
type Paging = z.infer<typeof Paging>;

export const pageOf = <Item>(item: z.ZodType<Item>) =>
  z.object({
    items: z.array(item),
    next_cursor: z.string().nullable().describe('Null on the last page. A page before it may be short, or empty.'),
  });

/** How many rows one request may look through, for a filter that no index serves. */
const SEARCH_SPAN = { event: 20_000, delivery: 2000, work_item: 500 };

export function searchFloor(store: Store, table: keyof typeof SEARCH_SPAN, { cursor }: Paging): number | undefined {
  return floorOfSpan(store, table, SEARCH_SPAN[table], cursor);
}

/** A page of a list that has the newest first. */
export function newestPage<Row extends { seq: number }>(paging: Paging, list: (page: Page) => Row[], floor?: number) {
  const rows = list({ limit: paging.limit + 1, before: paging.cursor, floor });
  const items = rows.slice(0, paging.limit);
  const next = rows.length > items.length ? items.at(-1)?.seq : floor;
  return { items, next_cursor: next === undefined ? null : String(next) };
}

/** A page of one of the short lists that the operator keeps: agents, skills, rules and tokens. */
export function slicePage<Row>({ cursor = 0, limit }: Paging, rows: Row[]) {
  const end = cursor + limit;
  return { items: rows.slice(cursor, end), next_cursor: end < rows.length ? String(end) : null };
}
