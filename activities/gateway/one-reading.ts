import { isUtf8 } from 'node:buffer';

const [QUOTE, BACKSLASH, SPACE] = [0x22, 0x5c, 0x20];

/** Colons that follow an unescaped quote: every key, and the odd string that begins with a colon. */
function keysAtMost(text: string): number {
  let keys = 0;
  for (let colon = text.indexOf(':'); colon >= 0; colon = text.indexOf(':', colon + 1)) {
    let at = colon - 1;
    while (text.charCodeAt(at) <= SPACE) at--;
    if (text.charCodeAt(at) !== QUOTE) continue;
    let backslashes = 0;
    while (text.charCodeAt(--at) === BACKSLASH) backslashes++;
    if (backslashes % 2 === 0) keys++;
  }
  return keys;
}

function keysIn(parsed: object): number {
  let keys = 0;
  const unseen = [parsed];
  for (let next = unseen.pop(); next; next = unseen.pop()) {
    const values = Object.values(next);
    if (!Array.isArray(next)) keys += values.length;
    for (const value of values) if (typeof value === 'object' && value !== null) unseen.push(value);
  }
  return keys;
}

/**
 * Whether every JSON parser reads these bytes as `parsed`. Parsers differ on a repeated key and on broken UTF-8, which
 * would let a request say one thing to the gateway and another to the provider. It may say no when the answer is yes.
 */
export function hasOneReading({ bytes, text }: { bytes: Buffer; text: string }, parsed: object): boolean {
  return isUtf8(bytes) && keysAtMost(text) === keysIn(parsed);
}
