import { type Redact, redactor } from '../core/text.ts';
import type { Config } from './config.ts';
import { knownSecrets } from './secrets.ts';

const REREAD_MS = 2000;

/** Follows rotated secrets, and remembers the old ones, which may still be valid. */
export function createRedactor(config: Config): Redact {
  const secrets = new Set<string>();
  let redact = redactor([]);
  let readAt = 0;
  return (text) => {
    if (Date.now() - readAt > REREAD_MS) {
      readAt = Date.now();
      for (const secret of knownSecrets(config)) secrets.add(secret);
      redact = redactor([...secrets]);
    }
    return redact(text);
  };
}
