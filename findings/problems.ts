import type { z } from 'zod';
import { checkInput } from '../core/input.ts';

const SHOWN_PROBLEMS = 3;

/** One line that names each wrong field. */
export function describeProblems(error: z.ZodError): string {
  return error.issues
    .slice(0, SHOWN_PROBLEMS)
    .map((issue) => (issue.path.length > 0 ? `${issue.path.join('.')}: ${issue.message}` : issue.message))
    .join('; ');
}

export const parseInput = <Output>(schema: z.ZodType<Output>, value: unknown): Output =>
  checkInput(schema, value, 'The finding');
