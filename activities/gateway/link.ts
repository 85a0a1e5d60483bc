import type { IncomingMessage, ServerResponse } from 'node:http';
import type { Briefing } from '../../core/ledger.ts';
import type { Call, Decision } from '../../core/policy.ts';
import type { Interruption } from '../../core/run.ts';
import type { Host } from '../host.ts';
import type { Bench } from '../sandbox/open-sandbox.ts';

/** The run, as its gateway sees it. */
export interface Link {
  host: Host;
  briefing: Briefing;
  bench: Bench;
  /** False while a set-up or check command runs: those get the network, but no model and no tools. */
  readonly agentIsRunning: boolean;
  /** A host has been refused, so the run ends at its next model request. */
  hostWasRefused: boolean;
  /** The messages that the model has yet to read. */
  readonly unreadTags: string[];
  /** Never throws: when no decision can be had, the call is denied. */
  decide(key: string, call: Call): Promise<Decision>;
  /** Passes on new messages, and returns the warnings to add to a tool's result. */
  catchUp(): Promise<string | undefined>;
  interrupt(interruption: Interruption): void;
  /** A model response has been seen through. */
  responded(): void;
  /** The container has shown life. */
  touch(): void;
}

/** What the model is told of a call that may not run. */
export function refusalOf({ decision, reason }: Decision): string | undefined {
  if (decision === 'ask') return 'This call did not run: it waits for a person. You will be told what they say.';
  return decision === 'deny' ? `Policy denies this call. ${reason}` : undefined;
}

/** One short model call of the worker's own, metered like the agent's. */
export type Ask = (model: string, prompt: string) => Promise<string>;

/** The providers accept no more either. */
const MAX_BODY_BYTES = 32 * 1024 * 1024;

export class BadRequest extends Error {}

export async function readJsonBody(
  request: IncomingMessage,
  maxBytes = MAX_BODY_BYTES,
): Promise<{ text: string; json: unknown }> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of request) {
    size += chunk.length;
    if (size > maxBytes) throw new BadRequest(`A request may have ${maxBytes} bytes.`);
    chunks.push(chunk);
  }
  const text = Buffer.concat(chunks).toString();
  try {
    return { text, json: JSON.parse(text) };
  } catch {
    throw new BadRequest('The body is not JSON.');
  }
}

export function sendJson(
  response: ServerResponse,
  status: number,
  body: unknown,
  headers: Record<string, string> = {},
): void {
  response.writeHead(status, { 'content-type': 'application/json', ...headers }).end(JSON.stringify(body));
}

/** The one form of refusal that both CLIs give up on at once. */
export function refuse(response: ServerResponse, message: string): void {
  sendJson(response, 400, { type: 'error', error: { type: 'billing_error', message } }, { 'x-should-retry': 'false' });
}
