/** A fault whose message is meant for a person: it names the place, the cause and the fix. */
export class UserError extends Error {
  readonly exitCode: number = 1;
  /** What a form shows beside each wrong field. */
  readonly fields: { field: string; message: string }[] = [];

  about(field: string, message = this.message): this {
    this.fields.push({ field, message });
    return this;
  }
}

/** Bad usage or input. */
export class InputError extends UserError {
  override readonly exitCode = 2;
}

export class NotFoundError extends InputError {}

/** The request is well formed, but the current state does not allow it. */
export class ConflictError extends UserError {}

/** A model runner failed or gave nothing usable. */
export class RunnerError extends UserError {
  override readonly exitCode = 3;
}

/** A non-retryable error. Activities stop at it, and its message is posted on the issue. */
export class LastingError extends UserError {}

export type Part = 'forge' | 'model' | 'engine' | 'temporal' | 'ledger';

/** A part that Forgehand depends on is unreachable or overloaded; trying again later may work. */
export class OutageError extends UserError {
  readonly part: Part;
  readonly retryAfterMs: number | undefined;

  constructor(part: Part, message: string, retryAfterMs?: number) {
    super(message);
    this.part = part;
    this.retryAfterMs = retryAfterMs;
  }
}

/** The worker's disk has no room. Work waits for it, and never fails. */
export class DiskFullError extends UserError {}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** The `code` of a system or SQLite error, such as `ENOENT`. */
export function codeOf(error: unknown): string | undefined {
  return error instanceof Error && 'code' in error && typeof error.code === 'string' ? error.code : undefined;
}

/** Why a request got no answer, such as `ECONNREFUSED`. */
export function networkCause(error: unknown): string {
  const cause = error instanceof Error && error.cause ? error.cause : error;
  const code = codeOf(cause);
  // undici's own codes say less than its messages.
  return code && !code.startsWith('UND_ERR') ? code : messageOf(cause);
}

/** Another run has taken the work item over, or its outcome is already recorded. */
export class StaleLeaseError extends ConflictError {}

/** The database cannot be written for now. Nothing was changed, and the same call will work later. */
export class DatabaseOutageError extends UserError {
  readonly isLock: boolean;

  constructor(message: string, isLock: boolean, options?: ErrorOptions) {
    super(message, options);
    this.isLock = isLock;
  }
}

/** Of the database, or of any other part. */
export const isOutage = (error: unknown): error is OutageError | DatabaseOutageError =>
  error instanceof OutageError || error instanceof DatabaseOutageError;
