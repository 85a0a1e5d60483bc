import { scene } from '../../support/scene.ts';

/** A repository whose model waits for the test: `next()` gives each request in turn, with `reply` to answer it. */
export async function puppetScene(stack, name, options = {}) {
  const waiting = [];
  const place = await scene(
    stack,
    name,
    (request) => new Promise((reply) => waiting.push({ ...request, reply })),
    options,
  );
  const next = () => place.waitFor('a model request', () => waiting.shift());
  /** Answers the next requests, and gives the first. */
  async function play(...replies) {
    const requests = [];
    for (const reply of replies) {
      requests.push(await next());
      requests.at(-1).reply(reply);
    }
    return requests[0];
  }
  return { ...place, next, play };
}
