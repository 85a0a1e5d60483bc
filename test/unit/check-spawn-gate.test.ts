import { expect, it, onTestFinished } from 'vitest';
import { installation } from '../support/ledger.ts';
import { listen } from '../support/tap.ts';

/** A queued request of alice's for acme/widgets, on a forge that answers for that repository under `name`. */
async function gateOf({ name = 'acme/widgets', writers = ['alice'], state = 'open' }) {
  const repository = { id: 1, full_name: name };
  const times = { created_at: '2030-01-01T00:00:00Z', updated_at: '2030-01-01T00:00:00Z' };
  const logins = () => [...writers, site.config.types.dev.forgejo_user].map((login) => ({ login }));
  const forge = await listen((request, response) => {
    const answer = {
      '/repositories/1': { ...repository, empty: false, archived: false, private: true },
      [`/repos/${name}/assignees`]: logins(),
      [`/repos/${name}/issues/1`]: { number: 1, title: 'A task', state, html_url: '', repository, ...times },
    }[request.url.replace('/api/v1', '')];
    response.writeHead(answer ? 200 : 404).end(JSON.stringify(answer));
  });
  onTestFinished(async () => void (await forge.stop()));
  const site = installation({ forgejo_url: forge.url });
  const issue = site.queued();
  return { ...(await site.home.checkSpawnGate(issue.item().id)), unread: issue.unread() };
}

it.each([
  ['allows a writer', {}, 'allowed', ['Please do it.']],
  ['follows a rename', { name: 'acme/gadgets' }, 'allowed', ['Please do it.']],
  ['keeps the words of a writer whom it refuses', { state: 'closed' }, 'refused', ['Please do it.']],
  ['forgets the words of someone who is no longer a writer', { writers: [] }, 'refused', []],
])('the gate %s', async (_what, forge, kind, unread) => {
  expect(await gateOf(forge)).toMatchObject({ kind, unread });
});
