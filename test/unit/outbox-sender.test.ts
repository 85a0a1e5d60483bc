import { text } from 'node:stream/consumers';
import { expect, it, onTestFinished, vi } from 'vitest';
import { postComment, unsentPosts } from '../../store/outbox.ts';
import { startOutboxSender } from '../../worker/outbox-sender.ts';
import { installation, says } from '../support/ledger.ts';
import { listen } from '../support/tap.ts';

it('keeps a question that the forge refuses in the event log', async () => {
  const forge = await listen((_request, response) => response.writeHead(403).end('{"message": "It is locked"}'));
  const site = installation({ forgejo_url: forge.url });
  const issue = await site.running();
  await issue.end(says('clarification.requested', { question: 'Which colour?' }));
  site.clock.now += 60_000;
  const sender = startOutboxSender({ ...site, log: { warn() {} } as any });
  onTestFinished(async () => void (await Promise.all([sender.stop(), forge.stop()])));

  await vi.waitFor(
    () => expect(site.store.get('SELECT 1 FROM post WHERE sent_version < version')).toBeUndefined(),
    20_000,
  );
  expect(site.events('comment.refused')).toMatchObject([
    {
      work_item_id: issue.item().id,
      data: { reason: expect.stringContaining('It is locked'), text: expect.stringContaining('Which colour?') },
    },
  ]);
});

it.each([
  ['token file is missing', (types) => Object.assign(types.dev, { token_file: '/no/such/file' })],
  ['type has left the config', (types) => delete types.dev],
])('has another bot speak for one whose %s', async (_what, change) => {
  const posted = [];
  const forge = await listen(async (request, response) => {
    if (request.method === 'POST') posted.push(await text(request));
    const at = new Date().toISOString();
    response.end(JSON.stringify(request.method === 'POST' ? { id: 1, created_at: at, updated_at: at } : []));
  });
  const site = installation({ forgejo_url: forge.url });
  await (await site.running()).end(says('clarification.requested', { question: 'Which colour?' }));
  change(site.config.types);
  site.store.run("DELETE FROM post WHERE kind = 'status'");
  const sender = startOutboxSender({ ...site, log: { warn() {} } as any });
  onTestFinished(async () => void (await Promise.all([sender.stop(), forge.stop()])));
  await vi.waitFor(() => expect(posted).toEqual([expect.stringContaining('Which colour?')]), 20_000);
});

/** A forge that answers comments with `statusFor(text)`, and the issue itself with `issueStatus`. */
async function faultyForge(statusFor, issueStatus = 200) {
  const posted = [];
  const at = new Date().toISOString();
  const forge = await listen(async (request, response) => {
    const answer = (status, body) => response.writeHead(status).end(JSON.stringify(body));
    const times = { created_at: at, updated_at: at };
    if (request.url.endsWith('/version')) return answer(200, { version: '1' });
    if (request.url.endsWith('/issues/1')) {
      const repository = { id: 1, full_name: 'acme/widgets' };
      return answer(issueStatus, { number: 1, title: '', state: 'open', html_url: '', repository, ...times });
    }
    if (request.method === 'GET') return answer(200, []);
    const said = JSON.parse(await text(request)).body.split('\n')[1];
    const status = statusFor(said);
    if (status === 201) posted.push(said);
    answer(status, { id: posted.length, ...times });
  });
  const site = installation({ forgejo_url: forge.url });
  const { session } = site.queued();
  site.store.run('DELETE FROM post');
  const sender = startOutboxSender({ ...site, log: { warn() {} } as any });
  onTestFinished(async () => void (await Promise.all([sender.stop(), forge.stop()])));
  return {
    ...{ site, posted },
    say: (words, number = 1) => postComment(site.store, session.id, number, words, words),
    /** Lets each retry fall due until `check` passes. */
    retryUntil: (check) =>
      vi.waitFor(
        () => {
          site.clock.now += 60_000;
          site.store.announce('post');
          check();
        },
        { timeout: 20_000, interval: 10 },
      ),
  };
}

it.each([
  ['Gitea', 500],
  ['Forgejo', 404],
])('gives up a comment for an issue that was deleted on %s, and sends the next', async (_forge, status) => {
  const { site, posted, say, retryUntil } = await faultyForge((said) => (said === 'Lost' ? status : 201), 404);
  say('Lost');
  say('On the pull request', 2);
  await retryUntil(() => expect(unsentPosts(site.store)).toEqual([]));
  expect(posted).toEqual(['On the pull request']);
  expect(site.events('comment.refused')).toMatchObject([{ data: { text: 'Lost' } }]);
});

it('lets later comments pass one that the forge keeps failing on, and gives that up in the end', async () => {
  const { site, posted, say, retryUntil } = await faultyForge((said) => (said === 'Odd' ? 500 : 201));
  say('Odd');
  say('Next');
  await retryUntil(() => expect(posted).toEqual(['Next']));
  expect(unsentPosts(site.store)).toContainEqual(expect.objectContaining({ text: 'Odd' }));
  site.store.run("UPDATE post SET tries = 240 WHERE text = 'Odd'");
  await retryUntil(() => expect(site.events('comment.refused')).toMatchObject([{ data: { text: 'Odd' } }]));
});

it('keeps comments, and their order, through an outage of any length', async () => {
  let tries = 0;
  const { posted, say, retryUntil } = await faultyForge((said) => (said === 'First' && ++tries < 30 ? 503 : 201));
  say('First');
  say('Second');
  await retryUntil(() => expect(posted.at(-1)).toBe('Second'));
  expect(posted).toEqual(['First', 'Second']);
});
