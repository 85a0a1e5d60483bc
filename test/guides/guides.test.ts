import { readFile } from 'node:fs/promises';
import { setTimeout as sleep } from 'node:timers/promises';
import { afterAll, beforeAll, expect, it } from 'vitest';
import { passingChecks } from '../../cli/demo/scripted-model.ts';
import { modelServer } from '../support/model-server.ts';
import { startBareWorld } from '../support/newcomer.ts';
import { MODEL_KEY, until } from '../support/stack.ts';
import { addOfficialImages } from './images.ts';
import { page } from './page.ts';
import { PROJECT, script } from './project.ts';
import { openShell } from './shell.ts';

let world;
let shell;
let service;
beforeAll(async () => {
  const webhook = page('docs/first-repository.md').block('[webhook]').replace('192.168.1.20', '127.0.0.1');
  // A stock forge has OAuth on.
  const settings = `${webhook}\n[oauth2]\nENABLED = true\nJWT_SIGNING_ALGORITHM = HS256\n`;
  world = await startBareWorld(script, { settings });
  await addOfficialImages(world);
  await world.forge.createOrg('acme');
  await world.forge.createRepo('acme', 'api', { private: true, files: PROJECT, writers: ['maintainer'] });
  shell = await openShell(world);
});
afterAll(async () => {
  await service?.stop();
  await world?.stop();
});

const api = (method, path, body = undefined, repo = 'api') =>
  world.asMaintainer(method, `/repos/acme/${repo}${path}`, body);
const waitFor = (what, probe) =>
  until(async () => `${what}.\n${await shell.run('forgehand work list')}`, probe, 300_000);
const assign = async (title) => (await api('POST', '/issues', { title, assignees: ['dev'] })).number;
const matching = (path, pattern) =>
  waitFor(`${pattern} in ${path}`, async () => (await api('GET', path)).find(({ body }) => pattern.test(body)));
const said = (number, pattern) => matching(`/issues/${number}/comments`, pattern);
const pullFor = (number) => matching('/pulls', new RegExp(`Closes #${number}\\b`));

const signIn = () => ({
  'How do you sign in': '\r',
  "The administrator's user name": `${world.forge.admin.username}\r`,
  'The password': `${world.forge.admin.password}\r`,
});

async function commit(path, text, branches) {
  const old = await api('GET', `/contents/${path}?ref=${branches.branch}`).catch(() => undefined);
  await api(old ? 'PUT' : 'POST', `/contents/${path}`, { content: btoa(text), sha: old?.sha, ...branches });
}

/** Each line of a page's quoted example must be in `text`, but for commit ids and times. */
function expectQuoteIn(text, { text: manual }) {
  const plain = (words) => words.replace(/\b[0-9a-f]{10}\b/g, 'ID').replace(/#\d+|\d+ s\b/g, 'N');
  const quoted = manual.match(/^> .*/gm).map((line) => plain(line.slice(2)));
  console.log(text);
  expect.soft(quoted.filter((line) => line !== '…' && !plain(text).includes(line))).toEqual([]);
}

it('Your first repository', async () => {
  const guide = page('docs/first-repository.md');
  const protection = { enable_push: true, enable_push_whitelist: true, push_whitelist_usernames: ['maintainer'] };
  await world.asAdmin('POST', '/repos/acme/api/branch_protections', { rule_name: 'main', ...protection });
  shell.env.LOCAL_URL = (await modelServer({ models: [] })).url;
  await shell.converse(guide.line('forgehand init'), {
    "Your forge's address": `${world.forge.url}\r`,
    ...signIn(),
    'Where do the bots work?': 'acme\r',
    'Which models do the work?': '\r',
    'How much may one request cost': '\r',
    'all the work of one day?': '\r',
    'Your Anthropic API key': `${MODEL_KEY}\r`,
    'Work out how to install and test': 'y',
    'Let them reach these package registries?': 'n',
    'At which address does the forge reach Forgehand?': `${shell.url}\r`,
    'Make these changes?': 'y',
  });

  const [onboarding] = await api('GET', '/pulls');
  console.log(onboarding.body);
  for (const command of onboarding.body.match(/forgehand policy add .*/g) ?? []) await shell.run(command);
  await waitFor('a merge', () =>
    api('POST', '/pulls/1/merge', { Do: 'merge' }).then(
      () => true,
      () => false,
    ),
  );
  expect.soft(await shell.run(guide.line('forgehand doctor'))).toContain(' 0 to look at, 0 failed');
  service = await shell.serve(guide.line('forgehand serve'));

  const issue = await assign('Round totals once');
  const pull = await pullFor(issue);
  expectQuoteIn(pull.body, page('README.md'));
  expect(await api('GET', `/issues/${issue}/reactions`)).toMatchObject([{ content: 'eyes', user: { login: 'dev' } }]);
  expect(await matching(`/pulls/${pull.number}/reviews`, /@maintainer/)).toMatchObject({ state: 'APPROVED' });
  console.log((await said(issue, /Usage/)).body);

  const token = await readFile(guide.line('admin.token').replace('~', shell.env.HOME), 'utf8');
  const authorization = `Bearer ${token.trim()}`;
  expect((await fetch(`${shell.url}/api/v1/work-items`, { headers: { authorization } })).status).toBe(200);
  expect(await shell.run(guide.line('delivery list'))).toContain('acme/api');
});

it('Reviews for your team', async () => {
  const guide = page('docs/team-reviews.md');
  await shell.paste(guide.block('"review"'), '"repos": {');
  await shell.run(guide.line('config reload'));
  const prices = 'tax = 19\nrounding = down\ncurrency = EUR\ncolour = bleu\n';
  await commit('prices.txt', prices, { branch: 'main', new_branch: 'prices' });
  const { number } = await api('POST', '/pulls', { title: 'Prices', head: 'prices', base: 'main' });

  const review = await matching(`/pulls/${number}/reviews`, /Not yet/);
  expectQuoteIn((await matching(`/pulls/${number}/reviews/${review.id}/comments`, /Finding 2/)).body, guide);
  await api('POST', `/issues/${number}/comments`, { body: '/apply 2' });
  expect(await said(number, /Applied finding 2 in \w{10}\./)).toMatchObject({ user: { login: 'dev' } });
  const applied = await api('GET', '/raw/prices.txt?ref=prices');
  expect(applied).toContain('colour = blue');

  await commit('prices.txt', applied.replace('down', 'half-up'), { branch: 'prices' });
  expect(await matching(`/pulls/${number}/reviews`, /Fixed.*finding 1/)).toMatchObject({ comments_count: 0 });
});

it('A test database', async () => {
  const guide = page('docs/test-database.md');
  await commit('.forgehand/config.json', guide.block('"services"'), { branch: 'main' });
  await shell.run(guide.line('repo show'));
  const issue = await assign('Store orders');
  expect((await pullFor(issue)).body).toContain('**Passed:** `npm run migrate && npm test`');
  const logs = await shell.run(guide.line('work logs').replace('#7', `#${issue}`));
  expect.soft(logs).toContain(guide.line('started with'));
});

it('A nightly job', async () => {
  const guide = page('docs/nightly-job.md');
  await world.forge.createRepo('acme', 'web-shop', { private: true, writers: ['maintainer'] });
  await shell.paste(guide.block('"schedules"'), '{');
  await shell.run(guide.line('config reload'));
  const table = await shell.run(guide.line('schedule run'));
  expect(table.split('\n')[0].split(/ +/)).toEqual(guide.line('REPOSITORY').split(/ +/));
  expect(table).toMatch(/acme\/web-shop +(opened|queued|running)/);
  await pullFor(/acme\/api +\w+ +\S+\/(\d+)/.exec(table)[1]);
  await waitFor(
    'a closed issue',
    async () => (await api('GET', '/issues/1', undefined, 'web-shop')).state === 'closed',
  );
  expect(JSON.stringify(await api('GET', '/issues/1/comments', undefined, 'web-shop'))).toContain('All are current.');

  expect(await shell.run(guide.line('schedule run'))).toMatch(/acme\/api +skipped/);
  expect(await shell.run(guide.line('schedule list'))).toContain('bump');
});

// Last, since the model server ends with the test.
it('A local model', async () => {
  const guide = page('docs/local-model.md');
  const models = [guide.line('ollama pull').split(' ').at(-1)];
  const context = Number(/=(\d+)/.exec(guide.line('ollama serve'))[1]);
  shell.env.LOCAL_URL = (await modelServer({ models, context, script: passingChecks(script) })).url;
  await shell.converse(guide.line('forgehand init'), {
    ...signIn(),
    'Where do the bots work?': '\r',
    'Make these changes?': 'y',
  });
  expect(await shell.run(guide.line('provider check'))).toMatch(/^ok +tool calling:/m);

  // As the guide says. Work that starts sooner still gets the paid model.
  await sleep(5000);
  const easy = await assign('An easy one');
  await pullFor(easy);
  console.log((await said(easy, /\$0\.00 of \S+ \| Completed/)).body);
  const hard = await assign('A hard one');
  await pullFor(hard);
  console.log((await said(hard, /\*\*Completed\*\*[\s\S]*Why it took over[\s\S]*claude-cli/)).body);
});
