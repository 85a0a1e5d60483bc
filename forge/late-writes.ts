import { setTimeout as sleep } from 'node:timers/promises';
import type { Config } from '../config/config.ts';

// A stalled forge carries out a write long after its caller has given up. A retry that looked for it too soon would
// post it twice, and an old edit could land on top of a newer one. So calls wait until the forge has caught up.

/** Counted from the forge's first answer. */
const CATCH_UP_MS = 5000;

/** By config, of which a process has one, since a `Forge` lives for only a few calls. */
const expected = new WeakMap<Config, { answeredAt?: number }>();

export function expectLateWrite(config: Config): void {
  expected.set(config, {});
}

/** `ping` resolves once the forge answers, and throws while it does not. */
export async function awaitLateWrites(config: Config, ping: () => Promise<unknown>): Promise<void> {
  for (let write = expected.get(config); write; write = expected.get(config)) {
    if (write.answeredAt === undefined) await ping();
    write.answeredAt ??= performance.now();
    await sleep(Math.max(0, write.answeredAt + CATCH_UP_MS - performance.now()));
    if (expected.get(config) === write) expected.delete(config);
  }
}
