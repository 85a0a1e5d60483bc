// Sends `count` deliveries over kept connections, each waiting for its last answer.
import { readFileSync } from 'node:fs';
import { Agent, request } from 'node:http';
import { text } from 'node:stream/consumers';

const { url, connections, count, deliveries } = JSON.parse(readFileSync(process.argv[2], 'utf8'));
const agent = new Agent({ keepAlive: true, maxSockets: connections });
const prepared = deliveries.map(({ headers, body }) => ({ headers, body: Buffer.from(body) }));
const ids: unknown[] = [];
let sent = 0;

async function keepSending(): Promise<void> {
  while (sent < count) {
    const { headers, body } = prepared[sent++ % prepared.length];
    const response = await new Promise<any>((resolve, reject) =>
      request(url, { method: 'POST', headers, agent }, resolve).on('error', reject).end(body),
    );
    const answer = await text(response);
    if (response.statusCode === 202) ids.push(JSON.parse(answer).id);
  }
}

const start = performance.now();
await Promise.all(Array.from({ length: connections }, keepSending));
console.log(JSON.stringify({ perSecond: (ids.length * 1000) / (performance.now() - start), ids }));
agent.destroy();
