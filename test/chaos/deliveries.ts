import { buffer } from 'node:stream/consumers';
import { ORG } from '../../cli/demo/team.ts';
import { listen } from '../support/tap.ts';
import { dice } from './dice.ts';

/** Stands between the forge's webhook and the API. It drops, repeats and holds back deliveries, and retries none. */
export async function misdeliver(stack, seed) {
  const die = dice(seed, 'deliveries');
  const fate = die.deck(['passed', 'passed', 'dropped', 'repeated', 'reordered']);
  const counts = { passed: 0, dropped: 0, repeated: 0, reordered: 0, unanswered: 0 };
  const heldBack = [];

  const proxy = await listen(async (request, response) => {
    const body = await buffer(request).catch(() => null);
    response.end();
    if (!body) return;
    const headers: any = Object.entries(request.headers).filter(([name]) => /^(x-|content-type)/.test(name));
    const send = () =>
      fetch(`${stack.url}/webhooks/forgejo`, { method: 'POST', headers, body }).then(
        (answer) => answer.arrayBuffer(),
        () => counts.unanswered++,
      );

    const chosen = fate();
    counts[chosen]++;
    if (chosen === 'dropped') return;
    if (chosen === 'reordered') return void heldBack.push(send);
    if (chosen === 'repeated') setTimeout(send, die.between(0, 5000)).unref();
    await send();
    for (const late of heldBack.splice(0).reverse()) await late();
  });
  await stack.forge.api(stack.forge.admin.token, 'DELETE', `/orgs/${ORG}/hooks/${stack.hook.id}`);
  await stack.forge.addWebhook(ORG, proxy.url, stack.webhookSecret);
  return { counts, stop: proxy.stop };
}
