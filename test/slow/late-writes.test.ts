import { json } from 'node:stream/consumers';
import { expect, it, onTestFinished, vi } from 'vitest';
import { withMarker } from '../../core/markdown.ts';
import { postLiveComment, recordTry, unsentPosts } from '../../store/outbox.ts';
import { startOutboxSender } from '../../worker/outbox-sender.ts';
import { installation } from '../support/ledger.ts';
import { listen } from '../support/tap.ts';

/** As a thawed forge does, this one answers the next call before it carries out the write that it had stalled on. */
async function stallingForge() {
  const comments = [];
  const backlog = [];
  const faults = [];
  function write(method, { body }) {
    if (method === 'PATCH') return Object.assign(comments[0], { body });
    const at = new Date().toISOString();
    const user = { login: site.config.types.dev.forgejo_user };
    comments.push({ id: comments.length + 1, body, user, created_at: at, updated_at: at });
    return comments.at(-1);
  }
  const forge = await listen(async (request, response) => {
    const body = request.method === 'GET' ? undefined : await json(request);
    if (body && faults.length > 0) {
      backlog.push([request.method, body]);
      return faults.shift()(response);
    }
    response.end(JSON.stringify(body ? write(request.method, body) : comments));
    for (const [method, late] of backlog.splice(0)) write(method, late);
  });
  onTestFinished(async () => void (await forge.stop()));
  const site = installation({ forgejo_url: forge.url });
  const { session } = site.issue();
  return {
    ...{ store: site.store, backlog, faults },
    say: (text) => postLiveComment(site.store, session.id, 1, 'key', text),
    /** Sends the outbox, and gives the last line of each comment. */
    async send() {
      const sender = startOutboxSender({ ...site, log: { warn() {} } as any });
      const check = () => {
        site.clock.now += 2000;
        expect(unsentPosts(site.store)).toEqual([]);
      };
      await vi.waitFor(check, 60_000).finally(sender.stop);
      return comments.map(({ body }) => body.split('\n').at(-1));
    },
  };
}

it('posts once a comment that the forge stores after its connection is gone', async () => {
  const { faults, say, send } = await stallingForge();
  faults.push((response) => response.destroy());
  say('Hello');
  expect(await send()).toEqual(['Hello']);
});

it('posts once a comment that a killed worker left with the forge', async () => {
  const { store, backlog, say, send } = await stallingForge();
  say('Hello');
  recordTry(store, unsentPosts(store)[0], 1, 0);
  backlog.push(['POST', { body: withMarker('key', 'Hello') }]);
  expect(await send()).toEqual(['Hello']);
});

it('lets no edit that a proxy gave up on land on top of a newer one', async () => {
  const { faults, say, send } = await stallingForge();
  say('Queued');
  await send();
  faults.push((response) => {
    say('Completed');
    response.writeHead(504).end();
  });
  say('Running');
  expect(await send()).toEqual(['Completed']);
});
