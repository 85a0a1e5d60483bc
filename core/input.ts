import type { z } from 'zod';
import { InputError } from './errors.ts';

const SHOWN_PROBLEMS = 5;

/** One line that names each wrong field. */
export function describeProblems({ issues }: z.ZodError): string {
  return issues
    .slice(0, SHOWN_PROBLEMS)
    .map(({ path, message }) => (path.length > 0 ? `${path.join('.')}: ${message}` : message))
    .join('; ');
}

/** Parses what a user gave, or throws an error that says what is wrong with it. */
export function checkInput<Output>(schema: z.ZodType<Output>, value: unknown, what: string): Output {
  const result = schema.safeParse(value);
  if (result.success) return result.data;
  throw new InputError(`${what} is not valid. ${describeProblems(result.error)}`);
}
