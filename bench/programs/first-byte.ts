// Times the first byte of a streamed answer, through a gateway's socket and from the model itself.
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { Agent, type RequestOptions, request } from 'node:http';
import { text } from 'node:stream/consumers';
import { alternate, now } from '../measure.ts';

const { socketPath, modelUrl, rounds, warmUps, body } = JSON.parse(readFileSync(process.argv[2], 'utf8'));
const agent = new Agent({ keepAlive: true });
const bytes = Buffer.from(body);
const headers = { 'content-type': 'application/json', 'anthropic-version': '2023-06-01', 'x-api-key': 'dummy' };

async function firstByte(server: RequestOptions): Promise<number> {
  const start = now();
  const call = request({ ...server, method: 'POST', path: '/v1/messages', headers, agent }).end(bytes);
  const [response] = await once(call, 'response');
  await once(response, 'readable');
  const took = now() - start;
  const answer = await text(response);
  if (response.statusCode !== 200) throw new Error(`The answer was ${response.statusCode}: ${answer}`);
  return took;
}

const { hostname, port } = new URL(modelUrl);
const sides = { forgehand: () => firstByte({ socketPath }), baseline: () => firstByte({ hostname, port }) };
console.log(JSON.stringify(await alternate({ rounds, warmUps }, sides)));
agent.destroy();
