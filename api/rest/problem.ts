import { STATUS_CODES } from 'node:http';
import type { ErrorRequestHandler } from 'express';
import * as z from 'zod';
import { ConflictError, InputError, isOutage, NotFoundError, UserError } from '../../core/errors.ts';

export const Problem = z.object({
  type: z.string(),
  title: z.string(),
  status: z.int(),
  detail: z.string(),
  errors: z
    .array(z.object({ field: z.string(), message: z.string() }))
    .optional()
    .describe('The fields at fault, when known.'),
});

export class HttpError extends UserError {
  readonly status: number;
  readonly headers: Record<string, string>;

  constructor(status: number, message: string, headers: Record<string, string> = {}) {
    super(message);
    this.status = status;
    this.headers = headers;
  }
}

/** What express and its body parser throw at a bad request. */
const BadRequest = z.object({
  status: z.int().min(400).max(499),
  message: z.string(),
  type: z.string().optional(),
  limit: z.number().optional(),
});

function explain(error: unknown): [status: number, detail: string] {
  if (error instanceof HttpError) return [error.status, error.message];
  if (error instanceof NotFoundError) return [404, error.message];
  if (error instanceof InputError) return [400, error.message];
  if (error instanceof ConflictError) return [409, error.message];
  if (isOutage(error)) return [503, error.message];
  if (error instanceof UserError) return [422, error.message];
  const { data: bad } = BadRequest.safeParse(error);
  if (!bad) return [500, 'Forgehand failed. The service’s log has the cause.'];
  if (bad.type === 'entity.parse.failed') return [400, `The body is not a JSON object: ${bad.message}`];
  return [bad.status, bad.limit ? `The body is larger than ${bad.limit} bytes.` : bad.message];
}

export function answerWithProblem(onError: (error: unknown) => void): ErrorRequestHandler {
  return (error, _request, response, _next) => {
    const [status, detail] = explain(error);
    if (status === 500) onError(error);
    if (response.headersSent) return void response.destroy();
    if (error instanceof HttpError) response.set(error.headers);
    const errors = error instanceof UserError && error.fields.length > 0 ? error.fields : undefined;
    response
      .status(status)
      .type('application/problem+json')
      .json({ type: 'about:blank', title: STATUS_CODES[status], status, detail, errors });
  };
}
