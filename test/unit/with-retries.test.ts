import { describe, expect, it } from 'vitest';
import { withRetries } from '../../activities/with-retries.ts';
import { LastingError, OutageError, StaleLeaseError } from '../../core/errors.ts';
import { redactor } from '../../core/text.ts';
import { gitFailure } from '../../forge/git.ts';

/** What Temporal is given on each of ten tries. */
async function failuresOf(name, error) {
  const context = { ledger: { reportTrouble: async () => {} }, hostId: 'host', redact: redactor(['secret-token']) };
  const activities = withRetries({ [name]: () => Promise.reject(error) }, context);
  const failures = [];
  while (failures.length < 10) failures.push(await activities[name]('item').catch((failure) => failure));
  return failures;
}

describe('a fault in an activity', () => {
  it.each([
    ['publish', new LastingError('A bad token.'), 1],
    ['publish', new Error('Of no known kind.'), 5],
    ['settle', new Error('Of no known kind.'), 'none'],
    ['publish', new OutageError('forge', 'An outage.'), 'none'],
    ['runAgent', new StaleLeaseError('Taken over.'), 'none'],
    ['runAgent', Object.assign(new Error('A full disk.'), { code: 'ENOSPC' }), 'none'],
  ])('%s with %s: the last try is %s', async (name, error, last) => {
    const failures = await failuresOf(name, error);
    expect(failures.findIndex(({ nonRetryable }) => nonRetryable) + 1 || 'none').toBe(last);
  });

  it.each([
    ['error: RPC failed; HTTP 413 curl 22 The requested URL returned error: 413', 1],
    ["fatal: unable to access 'http://forge/a.git/': The requested URL returned error: 400", 1],
    ['error: RPC failed; HTTP 429 curl 22 The requested URL returned error: 429', 'none'],
    ['error: RPC failed; HTTP 502 curl 22 The requested URL returned error: 502', 'none'],
  ])('in which git says "%s": the last try is %s', async (stderr, last) => {
    const failures = await failuresOf('publish', gitFailure('push', { code: 1, stdout: Buffer.alloc(0), stderr }));
    expect(failures.findIndex(({ nonRetryable }) => nonRetryable) + 1 || 'none').toBe(last);
  });

  it('carries the wait that was asked for, and no secret', async () => {
    const [failure] = await failuresOf('publish', new OutageError('forge', 'Sent secret-token.', 30_000));
    expect(failure).toMatchObject({ message: 'Sent [redacted].', nextRetryDelay: 30_000, cause: undefined });
  });
});
