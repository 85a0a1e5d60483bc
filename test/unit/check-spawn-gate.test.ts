import { expect, it, onTestFinished, vi } from 'vitest';
import { forgeOf } from '../../forge/bots.ts';
import { getIssue } from '../../forge/issues.ts';
import { installation } from '../support/ledger.ts';
import { listen } from '../support/tap.ts';

/** A queued request of alice's for acme/widgets, on a forge that answers for that repository by `facts`. */
async function gateOf(given) {
  const facts = { name: 'acme/widgets', writers: ['alice'], state: 'open', ...given };
  const times = { created_at: '2030-01-01T00:00:00Z', updated_at: '2030-01-01T00:00:00Z' };
  const forge = await listen((request, response) => {
    const { name, writers, state } = facts;
    const repository = { id: 1, full_name: name };
    const answer = {
      '/repositories/1': { ...repository, empty: false, archived: false, private: true },
      [`/repos/${name}/assignees`]: [...writers, site.config.types.dev.forgejo_user].map((login) => ({ login })),
      [`/repos/${name}/issues/1`]: { number: 1, title: 'A task', state, html_url: '', repository, ...times },
    }[request.url.replace('/api/v1', '')];
    response.writeHead(answer ? 200 : 404).end(JSON.stringify(answer ?? { message: 'not found' }));
  });
  onTestFinished(async () => void (await forge.stop()));
  const site = installation({ forgejo_url: forge.url });
  const issue = site.queued();
  return {
    facts,
    readAsRelay: () => getIssue(forgeOf(site.config, 'boss'), facts.name, 1),
    ask: async () => ({ ...(await site.home.checkSpawnGate(issue.item().id)), unread: issue.unread() }),
  };
}

it.each([
  ['allows a writer', {}, 'allowed', ['Please do it.']],
  ['follows a rename', { name: 'acme/gadgets' }, 'allowed', ['Please do it.']],
  ['keeps the words of a writer whom it refuses', { state: 'closed' }, 'refused', ['Please do it.']],
  ['forgets the words of someone who is no longer a writer', { writers: [] }, 'refused', []],
])('the gate %s', async (_what, facts, kind, unread) => {
  expect(await (await gateOf(facts)).ask()).toMatchObject({ kind, unread });
});

it.each([
  ['open', 499, 'closed', 'allowed'],
  ['open', 500, 'closed', 'refused'],
  ['closed', 0, 'open', 'allowed'],
])('an issue that the relay saw %s %i ms ago, and that is now %s, is %s', async (before, ms, now, kind) => {
  vi.useFakeTimers({ toFake: ['Date'] });
  onTestFinished(() => void vi.useRealTimers());
  const { facts, readAsRelay, ask } = await gateOf({ state: before });
  await readAsRelay();
  vi.setSystemTime(Date.now() + ms);
  facts.state = now;
  expect(await ask()).toMatchObject({ kind });
});
