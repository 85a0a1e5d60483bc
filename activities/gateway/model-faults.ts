import { oneLine } from '../../core/text.ts';

export type ModelFault =
  | { kind: 'held' | 'failed'; reason: string }
  | { kind: 'outage'; reason: string; retry_after_ms?: number }
  /** Something about this one request, which the CLI may mend by itself. */
  | { kind: 'request' };

/** Sorts a provider's error by who can cure it: the operator, time, or the CLI. */
export function modelFault(
  status: number,
  body: string,
  retryAfter: string | undefined,
  keySource: string,
): ModelFault {
  const said = oneLine(/"message":\s*"((?:[^"\\]|\\.)*)"/.exec(body)?.[1] ?? body, 200);
  if (status === 402 || /billing_error|insufficient_quota|credit balance|usage limits/i.test(body)) {
    return { kind: 'held', reason: `The model account has no credit (${said}). Add some, and work goes on by itself.` };
  }
  if (status === 401 || (status === 403 && /authentication_error|permission_error|invalid_api_key/.test(body))) {
    return {
      kind: 'held',
      reason: `The provider refuses the model key from ${keySource} (${said}). Replace it, and work goes on by itself.`,
    };
  }
  if (status === 404)
    return {
      kind: 'failed',
      reason: `The provider does not know the model or the path (${said}). Check the agent's model and base_url.`,
    };
  if (status !== 408 && status !== 429 && status < 500) return { kind: 'request' };

  const wait = Number(retryAfter) * 1000 || Date.parse(retryAfter ?? '') - Date.now();
  return {
    kind: 'outage',
    reason: `The model API answered ${status} (${said}).`,
    retry_after_ms: wait > 0 ? Math.min(wait, 3_600_000) : undefined,
  };
}
