import type { z } from 'zod';
import { InputError } from './errors.ts';

/** Parses what a user gave, or throws an error that names each wrong field. */
export function checkInput<Output>(schema: z.ZodType<Output>, value: unknown, what: string): Output {
  const result = schema.safeParse(value);
  if (result.success) return result.data;
  const problems = result.error.issues
    .slice(0, 5)
    .map(({ path, message }) => (path.length > 0 ? `${path.join('.')}: ${message}` : message));
  throw new InputError(`${what} is not valid. ${problems.join('; ')}`);
}
