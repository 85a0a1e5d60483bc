import type { z } from 'zod';
import { InputError } from '../core/errors.ts';

const SHOWN_PROBLEMS = 3;

/** One line that names each wrong field. */
export function describeProblems(error: z.ZodError): string {
  return error.issues
    .slice(0, SHOWN_PROBLEMS)
    .map((issue) => (issue.path.length > 0 ? `${issue.path.join('.')}: ${issue.message}` : issue.message))
    .join('; ');
}

export function parseInput<T>(schema: z.ZodType<T>, value: unknown): T {
  const result = schema.safeParse(value);
  if (!result.success) throw new InputError(`The finding is not valid. ${describeProblems(result.error)}`);
  return result.data;
}
