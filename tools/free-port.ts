import { randomInt } from 'node:crypto';
import { createSocket } from 'node:dgram';
import { createServer } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { codeOf, UserError } from '../core/errors.ts';

// Below the ports that Linux and macOS give to outgoing connections.
const RANGE = [12_000, 32_000] as const;
const CLAIM_MS = 10 * 60_000;

/** A loopback port that is free now, and that no other caller on this machine gets for ten minutes. */
export async function freePort(): Promise<number> {
  for (let tries = 0; tries < 200; tries++) {
    const port = randomInt(...RANGE);
    if ((await claim(port)) && !(await listenFault(port))) return port;
  }
  throw new UserError(`Found no free port on 127.0.0.1 from ${RANGE[0]} to ${RANGE[1]}.`);
}

/** Fails unless the port is free, or becomes so in a moment, as when its last server is still dying. */
export async function requireFreePort(port: number, purpose: string): Promise<void> {
  for (let tries = 0; ; tries++) {
    const fault = await listenFault(port);
    if (!fault) return;
    if (fault !== 'EADDRINUSE')
      throw new UserError(`Cannot use port ${port} for ${purpose} (${fault}). Choose another.`);
    if (tries === 15) throw new UserError(`Port ${port}, for ${purpose}, is in use. Free it or choose another port.`);
    await sleep(100);
  }
}

/** The UDP port of the same number serves as the claim: it leaves TCP free and ends with its process. */
function claim(port: number): Promise<boolean> {
  return new Promise((resolve) => {
    const socket = createSocket('udp4').unref();
    socket.once('error', () => socket.close(() => resolve(false)));
    socket.bind(port, '127.0.0.1', () => {
      setTimeout(() => socket.close(), CLAIM_MS).unref();
      resolve(true);
    });
  });
}

function listenFault(port: number): Promise<string | undefined> {
  return new Promise((resolve) => {
    const server = createServer((socket) => socket.destroy());
    server.once('error', (error) => resolve(codeOf(error) ?? error.message));
    server.listen(port, '127.0.0.1', () => server.close(() => resolve(undefined)));
  });
}
