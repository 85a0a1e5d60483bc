import { useEffect, useMemo, useState } from 'preact/hooks';
import { messageOf } from '../../../core/errors.ts';
import { everyPage, request, withQuery } from './api.ts';
import { useApp } from './app.ts';
import type { Page } from './types.ts';

export interface Loaded<Data> {
  data?: Data;
  error?: string;
}

interface Source<Data> extends Loaded<Data> {
  isLoading: boolean;
  loadedAt: number;
  tick: number;
}

/**
 * Loads now and at every tick, one request at a time. `load` is given the last data for the same `key`.
 * When a refresh fails, that data stays.
 */
export function useLoaded<Data>(key: string, load: (last?: Data) => Promise<Data>, restMs = 0): Loaded<Data> {
  const { tick } = useApp();
  const [renders, render] = useState(0);
  const source = useMemo<Source<Data>>(() => ({ isLoading: false, loadedAt: 0, tick: -1 }), [key]);

  useEffect(() => {
    if (source.isLoading || source.tick === tick || Date.now() < source.loadedAt + restMs) return;
    Object.assign(source, { isLoading: true, tick });
    load(source.data)
      .then((data) => Object.assign(source, { data, error: undefined, loadedAt: Date.now() }))
      .catch((error) => Object.assign(source, { error: messageOf(error) }))
      .finally(() => {
        source.isLoading = false;
        render((count) => count + 1);
      });
  }, [source, tick, renders]);

  return { data: source.data, error: source.error };
}

export const useData = <Data>(path: string, restMs = 0) => useLoaded(path, () => request<Data>(path), restMs);
export const useAll = <Item>(path: string) => useLoaded(path, () => everyPage<Item>(path));

export interface Pages<Item> extends Loaded<Item[]> {
  /** Set while there may be older ones. */
  more?: () => Promise<void>;
}

const PAGE_SIZE = 50;
/** A search reads a bounded stretch of the log per request, so a page may take several. */
const MAX_STRETCHES = 10;

async function olderPage<Item>(path: string, from: string | null, stretches: number): Promise<Page<Item>> {
  const page = await request<Page<Item>>(withQuery(path, { limit: PAGE_SIZE, cursor: from }));
  const isBlank = page.items.length === 0 && page.next_cursor && stretches > 1;
  return isBlank ? olderPage(path, page.next_cursor, stretches - 1) : page;
}

const MAX_KEPT = 2000;

function withNewHead<Item extends { seq: number }>(list: Page<Item>, head: Page<Item>): Page<Item> {
  const boundary = Number(head.next_cursor ?? 0);
  const leavesGap = head.items.length === PAGE_SIZE && boundary > (list.items[0]?.seq ?? 0);
  if (leavesGap || boundary <= Number(list.next_cursor ?? 0) || list.items.length > MAX_KEPT) return head;
  return { ...list, items: [...head.items, ...list.items.filter(({ seq }) => seq < boundary)] };
}

/** A list with the newest first, whose head stays live while older pages are added. */
export function usePages<Item extends { seq: number }>(path: string): Pages<Item> {
  const [, render] = useState(0);
  const { data: list, error } = useLoaded<Page<Item>>(path, async (last) => {
    const head = await olderPage<Item>(path, null, last ? 1 : MAX_STRETCHES);
    // One object for the list's life, so that a refresh and `more` never undo each other.
    return last ? Object.assign(last, withNewHead(last, head)) : head;
  });

  const more = async () => {
    if (!list) return;
    const older = await olderPage<Item>(path, list.next_cursor, MAX_STRETCHES);
    const oldest = list.items.at(-1)?.seq ?? Number.POSITIVE_INFINITY;
    list.items = [...list.items, ...older.items.filter(({ seq }) => seq < oldest)];
    list.next_cursor = older.next_cursor;
    render((count) => count + 1);
  };
  return { data: list?.items, error, more: list?.next_cursor ? more : undefined };
}
