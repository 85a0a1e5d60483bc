import type { z } from 'zod';
import { checkInput } from '../core/input.ts';

export const parseInput = <Output>(schema: z.ZodType<Output>, value: unknown): Output =>
  checkInput(schema, value, 'The finding');
