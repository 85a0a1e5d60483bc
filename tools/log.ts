import { type Logger, pino } from 'pino';
import type { Redact } from '../core/text.ts';

export type Log = Logger;

/** JSON lines on standard output, at `FORGEHAND_LOG_LEVEL`. */
export function createLog(redact: Redact): Log {
  return pino({
    level: process.env.FORGEHAND_LOG_LEVEL?.toLowerCase() || 'info',
    base: undefined,
    timestamp: pino.stdTimeFunctions.isoTime,
    formatters: { level: (level) => ({ level }) },
    hooks: { streamWrite: redact },
  });
}
