export interface Usage {
  /** Fresh input: neither written to the cache nor read from it. */
  input: number;
  cacheWrite: number;
  cacheRead: number;
  output: number;
}

export type Action =
  | { kind: 'say'; text: string }
  | { kind: 'bash'; command: string }
  | { kind: 'tool'; name: string; input: unknown }
  | { kind: 'finish'; message: unknown };

export interface HttpError {
  kind: 'error';
  status: number;
  errorType: string;
  message: string;
  headers: Record<string, string>;
}

export type Reply = (Action | HttpError) & {
  usage?: Partial<Usage>;
  /** A wait before the first byte. */
  delayMs?: number;
  /** A wait in mid-stream: after the content, before the final usage. */
  stallMs?: number;
};

export const say = (text: string): Reply => ({ kind: 'say', text });

/** Runs a command with whichever shell tool the CLI offers. */
export const bash = (command: string): Reply => ({ kind: 'bash', command });

export const callTool = (name: string, input: unknown): Reply => ({ kind: 'tool', name, input });

/** Ends the run with an agent message as its structured output. */
export const finish = (message: unknown): Reply => ({ kind: 'finish', message });

export function httpError(
  status: number,
  errorType: string,
  message: string,
  headers: HttpError['headers'] = {},
): Reply {
  return { kind: 'error', status, errorType, message, headers };
}
