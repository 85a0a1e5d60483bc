import { once } from 'node:events';
import { createServer, request } from 'node:http';
import { buffer } from 'node:stream/consumers';
import { now } from './measure.ts';

export interface Delivery {
  at: number;
  headers: Record<string, string>;
  body: Buffer;
  payload: any;
}

/** Receives the forge's webhooks. It holds them while issues are being made, then passes them to the side that is measured. */
export async function startTap(port: number) {
  let destination: string | undefined;
  let deliveries: Delivery[] = [];
  let fault: Error | undefined;

  function pass({ headers, body }: Delivery): void {
    const call = request(`${destination}/webhooks/forgejo`, { method: 'POST', headers, agent: false }, (response) => {
      if (response.resume().statusCode !== 202) fault = new Error(`A delivery was answered ${response.statusCode}.`);
    });
    call.on('error', (error) => (fault = error)).end(body);
  }

  const server = createServer(async (incoming, response) => {
    const at = now();
    const body = await buffer(incoming);
    const kept = Object.entries(incoming.headers).filter(([name]) => /^(x-|content-type$)/.test(name));
    const headers = Object.fromEntries(kept) as Delivery['headers'];
    const delivery = { at, headers, body, payload: JSON.parse(body.toString()) };
    deliveries.push(delivery);
    if (destination) pass(delivery);
    response.writeHead(202).end();
  });
  await once(server.listen(port, '127.0.0.1'), 'listening');

  return {
    /** Those since the last `hold`. */
    seen(): Delivery[] {
      if (fault) throw fault;
      return deliveries;
    },
    hold(): void {
      [destination, deliveries, fault] = [undefined, [], undefined];
    },
    /** Passes on what is held about these issues, and everything from now on. Returns the time. */
    release(url: string, numbers: number[]): number {
      destination = url;
      const at = now();
      for (const one of deliveries) if (numbers.includes(one.payload.issue?.number)) pass(one);
      return at;
    },
    stop: () => new Promise((resolve) => server.close(resolve).closeAllConnections()),
  };
}
export type Tap = Awaited<ReturnType<typeof startTap>>;
