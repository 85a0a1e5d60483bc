import { InputError } from './errors.ts';

export const QUARTER_HOUR_MS = 900_000;
export const HOUR_MS = 3_600_000;
export const DAY_MS = 86_400_000;

/** For asking the forge what happened since a time that was taken by this host's clock. */
export const CLOCK_MARGIN_MS = 60 * 60_000;

/** The last that a report takes. */
const LAST_DAY = '2999-12-31';

export type Period = 'day' | 'month';

/** Each takes long to make, and holds memory that the garbage collector does not see. */
const formatters = new Map<string, (at: number) => string>();

/** Gives a time's date in `timeZone` as YYYY-MM-DD. */
export function dateFormatter(timeZone: string): (at: number) => string {
  const format = formatters.get(timeZone) ?? new Intl.DateTimeFormat('sv-SE', { timeZone, dateStyle: 'short' }).format;
  formatters.set(timeZone, format);
  return format;
}

/** When the day or month that holds `now` began. Every zone's midnight falls on a quarter hour. */
export function periodStart(period: Period, now: number, dateOf: (at: number) => string): number {
  const name = (quarter: number) => dateOf(quarter * QUARTER_HOUR_MS).slice(0, period === 'day' ? 10 : 7);
  let inside = Math.floor(now / QUARTER_HOUR_MS);
  let before = inside - ((period === 'day' ? 2 : 32) * DAY_MS) / QUARTER_HOUR_MS;
  const current = name(inside);
  while (inside - before > 1) {
    const middle = Math.floor((inside + before) / 2);
    if (name(middle) === current) inside = middle;
    else before = middle;
  }
  return inside * QUARTER_HOUR_MS;
}

/** When a date (YYYY-MM-DD) begins in the zone of `dateOf`. */
function dayStart(date: string, dateOf: (at: number) => string): number {
  // No zone is more than 14 hours ahead of UTC.
  let at = Date.parse(date) - 14 * HOUR_MS;
  while (dateOf(at) < date) at += QUARTER_HOUR_MS;
  return at;
}

export function addDays(date: string, days: number): string {
  return new Date(Date.parse(date) + days * DAY_MS).toISOString().slice(0, 10);
}

/** The Monday of a date's week. */
export const weekOf = (date: string): string => addDays(date, -((new Date(date).getUTCDay() + 6) % 7));

/** From the start of the first day up to the end of the last. A day that is not given sets no bound. */
export function spanOfDays(
  { since, until }: { since?: string; until?: string },
  dateOf: (at: number) => string,
): { from: number; to: number } {
  if (since && until && since > until) throw new InputError(`The first day, ${since}, is after the last, ${until}.`);
  return {
    from: since ? dayStart(since, dateOf) : 0,
    to: dayStart(addDays(until ?? LAST_DAY, 1), dateOf),
  };
}
