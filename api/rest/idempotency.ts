import { createHash, randomUUID } from 'node:crypto';
import type { Request, Response } from 'express';
import { isOutage, UserError } from '../../core/errors.ts';
import { claimKey, forgetKey, keepAnswer, releaseKey } from '../../store/access/request-keys.ts';
import type { Store } from '../../store/store.ts';
import { HttpError } from './problem.ts';

const MAX_KEY_CHARS = 200;

const isRefusal = (error: unknown) => error instanceof UserError && !isOutage(error);

/**
 * Acts once for each `Idempotency-Key` of a caller. A repeat gets the first answer, and a refusal leaves the key free.
 * After a crash or an outage `act` runs again with the same id, by which it finds what it had stored.
 */
export async function actOnce<Answer>(
  { store, actor, request, response }: { store: Store; actor: string; request: Request; response: Response },
  act: (request_id: string) => Answer | Promise<Answer>,
): Promise<Answer> {
  const key = request.get('Idempotency-Key');
  if (!key) return act(randomUUID());
  if (key.length > MAX_KEY_CHARS)
    throw new HttpError(400, `An Idempotency-Key has at most ${MAX_KEY_CHARS} characters.`);
  const asked = JSON.stringify([request.method, request.originalUrl, request.body]);
  const fingerprint = createHash('sha256').update(asked).digest('hex');

  const claim = claimKey(store, { actor, key }, fingerprint);
  if ('earlier' in claim) {
    const { earlier } = claim;
    if (earlier.fingerprint !== fingerprint) {
      throw new HttpError(422, 'This Idempotency-Key was used for another request. Make a new one.');
    }
    if (earlier.answer === null) {
      throw new HttpError(409, 'This is still being done. Send it again in a moment.', { 'Retry-After': '2' });
    }
    const { status, answer }: { status: number; answer: Answer } = JSON.parse(earlier.answer);
    response.status(status);
    return answer;
  }

  let answer: Answer;
  try {
    answer = await act(claim.request_id);
  } catch (error) {
    if (isRefusal(error)) forgetKey(store, { actor, key });
    else releaseKey(store, { actor, key });
    throw error;
  }
  keepAnswer(store, { actor, key }, JSON.stringify({ status: response.statusCode, answer }));
  return answer;
}
