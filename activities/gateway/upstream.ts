import http, { type IncomingHttpHeaders, type IncomingMessage } from 'node:http';
import https from 'node:https';
import { text as readText } from 'node:stream/consumers';
import { setImmediate as nextTurn } from 'node:timers/promises';
import type { UsageReader } from './usage-reader.ts';

const SILENCE_MS = 600_000;
/** A connection that is reset this soon, with no answer, has reached no model. Counting it would let an outage spend a budget. */
const TURNED_AWAY_MS = 2000;

export interface Outgoing {
  url: string;
  headers: IncomingHttpHeaders;
  body: Buffer;
  signal: AbortSignal;
}

/** Whoever waits for a good response. */
export interface Receiver {
  begin(contentType: string): void;
  write(chunk: Buffer | string): void;
}

export type Exchange =
  | { kind: 'answered' }
  | { kind: 'refused'; status: number; body: string; retryAfter: string | undefined }
  | { kind: 'broken'; error: unknown; mayBeCharged: boolean };

/** One call to the provider, read to its end. Nothing that follows a count goes on until `onUsage` has recorded it. */
export async function exchange(
  outgoing: Outgoing,
  receiver: Receiver,
  reader: UsageReader,
  onUsage: () => Promise<void>,
): Promise<Exchange> {
  let sentAt: number | undefined;
  let hasBegun = false;
  try {
    const answer = await send(outgoing, () => {
      sentAt = Date.now();
    });
    hasBegun = true;
    const { statusCode: status = 502, headers } = answer;
    if (status !== 200) {
      const body = await readText(answer).catch(() => '');
      return { kind: 'refused', status, body, retryAfter: headers['retry-after'] };
    }

    const type = headers['content-type'] ?? 'application/json';
    receiver.begin(type);
    if (type.includes('event-stream')) {
      for await (const chunk of answer) {
        for (const piece of eventsOf(chunk)) await passOn(piece, receiver, reader, onUsage);
      }
    } else {
      const whole = await readText(answer);
      reader.read(whole);
      if (reader.isFinal) await onUsage();
      receiver.write(whole);
    }
    return { kind: 'answered' };
  } catch (error) {
    const wasTaken = sentAt !== undefined && (outgoing.signal.aborted || Date.now() - sentAt > TURNED_AWAY_MS);
    return { kind: 'broken', error, mayBeCharged: hasBegun || wasTaken };
  }
}

/** Cuts a chunk after each event that ends in it. */
function* eventsOf(chunk: Buffer): Generator<Buffer> {
  for (let start = 0, end = 0; start < chunk.length; start = end) {
    const gap = chunk.indexOf('\n\n', start);
    end = gap < 0 ? chunk.length : gap + 2;
    yield chunk.subarray(start, end);
  }
}

async function passOn(piece: Buffer, receiver: Receiver, reader: UsageReader, onUsage: () => Promise<void>) {
  const isCount = reader.feed(piece);
  if (isCount && reader.isFinal) await onUsage();
  receiver.write(piece);
  // The opening count is of no use to the agent, so it leaves before the ledger's write blocks this process.
  if (isCount && !reader.isFinal) await nextTurn().then(onUsage);
}

function send({ url, headers, body, signal }: Outgoing, onSent: () => void): Promise<IncomingMessage> {
  return new Promise((resolve, reject) => {
    const call = (url.startsWith('https:') ? https : http).request(url, { method: 'POST', headers, signal }, resolve);
    call.setTimeout(SILENCE_MS, () => call.destroy(new Error('no answer for ten minutes')));
    // Node also finishes a request whose connection failed.
    call.on('finish', () => call.socket?.remoteAddress && onSent());
    call.on('error', reject).end(body);
  });
}
