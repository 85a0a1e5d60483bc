export const DEFAULT_TIMEOUT_SECONDS = 600;
export const MAX_OUTPUT_BYTES = 1_000_000;

export const timedOut = (name: string, seconds: number) =>
  `The ${name} runner gave no answer within ${seconds} s. Try again, or raise --timeout.`;

export const tooMuchOutput = (name: string) => `The ${name} runner gave more than 1 MB of output and was stopped.`;
