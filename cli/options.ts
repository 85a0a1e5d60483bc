import { InvalidArgumentError, Option } from 'commander';
import * as z from 'zod';
import { findName, suggestName } from '../core/names.ts';
import { DAY_MS, HOUR_MS } from '../core/period.ts';
import { remark } from './output.ts';

export const TABLE_ROWS = 50;

export function positiveInteger(text: string): number {
  if (!/^[1-9]\d{0,14}$/.test(text.trim())) throw new InvalidArgumentError('Give a whole number above 0.');
  return Number(text);
}

export const wholeNumber = (lowest: number, highest: number) => (text: string) => {
  if (/^\d+$/.test(text) && Number(text) >= lowest && Number(text) <= highest) return Number(text);
  throw new InvalidArgumentError(`Give a whole number from ${lowest} to ${highest}.`);
};

/** Parses a choice in any letter case, with `-` or `_`, and suggests the nearest for a typo. */
export function oneOf<Choice extends string>(choices: readonly Choice[]): (text: string) => Choice {
  return (text) => {
    const spellings = [text, text.replaceAll('-', '_'), text.replaceAll('_', '-')];
    const choice = choices.find((known) => findName(known, spellings));
    if (!choice) throw new InvalidArgumentError(suggestName(text, [...choices]));
    return choice;
  };
}

export const limitOption = (): Option =>
  new Option('--limit <count>', `only the newest ones (default: ${TABLE_ROWS} in a table, else all)`).argParser(
    positiveInteger,
  );

/** A table is cut short, and says so. JSON is whole unless a limit is given. */
export function newest<Row>(options: { json?: boolean; limit?: number }, list: (limit: number) => Row[]): Row[] {
  if (options.limit || options.json) return list(options.limit ?? -1);
  const rows = list(TABLE_ROWS + 1);
  if (rows.length > TABLE_ROWS) remark(`These are the newest ${TABLE_ROWS}. --limit shows more.`);
  return rows.slice(0, TABLE_ROWS);
}

const UNIT_MS: Record<string, number> = { s: 1000, m: 60_000, h: HOUR_MS, d: DAY_MS, w: 7 * DAY_MS };

/** Reads `2h` (ago), a date or an ISO time; local unless it names a zone. A date means its start, or its end. */
export function instant(edge: 'start' | 'end'): (text: string) => number {
  return (text) => {
    const [, count, unit = ''] = /^(\d{1,6})([smhdw])$/i.exec(text) ?? [];
    if (count) return Date.now() - Number(count) * (UNIT_MS[unit.toLowerCase()] ?? 0);
    const [date = '', time] = text.split(/[T ]/);
    const at = Date.parse(`${date}T${time ?? (edge === 'start' ? '00:00' : '24:00')}`);
    if (Number.isNaN(at) || !z.iso.date().safeParse(date).success) {
      throw new InvalidArgumentError('Give an age such as 2h or 7d, a date as YYYY-MM-DD, or an ISO time.');
    }
    return at;
  };
}
