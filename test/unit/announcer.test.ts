import { text } from 'node:stream/consumers';
import { expect, it, onTestFinished, vi } from 'vitest';
import { startAnnouncer } from '../../worker/announcer.ts';
import { installation, says } from '../support/ledger.ts';
import { listen } from '../support/tap.ts';

it('keeps a question that the forge refuses in the event log', async () => {
  const forge = await listen((_request, response) => response.writeHead(403).end('{"message": "It is locked"}'));
  const site = installation({ forgejo_url: forge.url });
  const issue = await site.running();
  await issue.end(says('clarification.requested', { question: 'Which colour?' }));
  site.clock.now += 60_000;
  const announcer = startAnnouncer({ ...site, log: { warn() {} } as any });
  onTestFinished(async () => void (await Promise.all([announcer.stop(), forge.stop()])));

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
  const announcer = startAnnouncer({ ...site, log: { warn() {} } as any });
  onTestFinished(async () => void (await Promise.all([announcer.stop(), forge.stop()])));
  await vi.waitFor(() => expect(posted).toEqual([expect.stringContaining('Which colour?')]), 20_000);
});
