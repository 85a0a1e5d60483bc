import { expect, it, onTestFinished } from 'vitest';
import { bash, finish } from '../../../cli/demo/replies.ts';
import { pendingApproval } from '../../../store/approvals.ts';
import { launchBrowser } from '../../support/browser.ts';
import { completed } from '../../support/scene.ts';
import { puppetScene } from './puppet.ts';

const STEER = 'Use tabs.';
const asksToDeploy = finish({ type: 'approval.requested', summary: 'May I?', action: 'Deploy it.' });

/** Ways to send each signal. `send` gets the signal's name and the pending approval's id. */
function channels(stack) {
  const temporal = async ({ repo }, name, ...input) => {
    const sent = await stack.temporalCli(
      'workflow',
      'signal',
      '--workflow-id',
      `dev:${repo}:1`,
      '--name',
      name,
      ...input,
    );
    expect(sent.code, sent.stderr).toBe(0);
  };
  const withInput = (inputs) => (place, name, id) => {
    const input = inputs(id)[name];
    return temporal(place, name, ...(input ? ['--input', JSON.stringify(input)] : []));
  };
  const good = (id) => ({
    ...{ pause: 'Lunch.', resume: { reason: 'Back.' }, cancel: 'Enough.', steer: { text: STEER } },
    ...{ extend: { max_iterations: 3 }, approve: id, deny: { id, note: 'Not today.' } },
  });
  const comments = { steer: `@dev ${STEER}`, extend: '/extend iterations=3', deny: '/deny Not today.' };
  const words = { steer: [STEER], extend: ['iterations=3'], deny: ['Not today.'] };
  const shell = (place, name) =>
    stack.json(/approve|deny/.test(name) ? 'approval' : 'work', name, `${place.repo}#1`, ...(words[name] ?? []));
  return {
    temporal,
    ways: [
      ['the Temporal CLI with input', 'input', withInput(good), /^operator:temporal$/],
      ['the Temporal CLI with no input', 'none', withInput(() => ({ steer: STEER })), /^operator:temporal$/],
      ['comments', 'comments', (place, name) => place.comment(1, comments[name] ?? `/${name}`), /^user:maintainer$/],
      ['the shell', 'shell', shell, /^operator:(?!temporal)/],
    ],
  };
}

export function signals(stack) {
  const { ways, temporal } = channels(stack);

  it.each<any>(ways)(
    'pause, resume, steer, approve, deny, extend and cancel from %s',
    async (_way, name, sendTo, actor) => {
      const place = await puppetScene(stack, `signals-${name}`);
      const handled = () => place.events(place.items()[0], 'trigger.handled').slice(1);
      async function send(signal) {
        const before = handled().length;
        await sendTo(place, signal, pendingApproval(stack.store, place.items()[0].id)?.id);
        await place.waitFor(`${signal} to be handled`, () => handled().length > before);
      }
      async function answer(signal) {
        const { id } = pendingApproval(stack.store, (await place.status(1, 'waiting_approval')).id);
        await place.said(1, new RegExp(`@maintainer I need approval[\\s\\S]*${id.slice(0, 8)}`));
        await send(signal);
      }

      await place.assign();
      await place.play(bash('echo before-$((6*7))'));
      await place.next();
      await send('pause');
      const paused = await place.status(1, 'paused');
      expect(await stack.containers()).toEqual([]);
      await place.said(1, /\*\*Paused\*\*/);
      expect(place.items()[0].used).toEqual(paused.used);

      await send('resume');
      const resumed = await place.next();
      expect(resumed.text).toContain('before-42');
      await send('steer');
      resumed.reply(bash('true'));
      expect((await place.play(asksToDeploy)).latest).toContain(STEER);

      await answer('approve');
      expect((await place.play(asksToDeploy)).latest).toContain('This was approved');
      await answer('deny');
      await place.status(1, 'capped');
      await send('extend');
      const { latest } = await place.next();
      expect(latest).toContain('This was denied');
      expect(latest.includes('Not today.')).toBe(name !== 'none');

      await send('cancel');
      const budget = { max_iterations: name === 'none' ? 4 : 5 };
      expect(await place.status(1, 'cancelled')).toMatchObject({ budget, used: { iterations: 3 } });
      expect(await stack.containers()).toEqual([]);
      expect(handled().map(({ actor, data }) => [data.kind, actor])).toEqual(
        ['pause', 'resume', 'request', 'approve', 'deny', 'extend', 'cancel'].map((kind) => [
          kind,
          expect.stringMatching(actor),
        ]),
      );
    },
  );

  it('can be sent from the Temporal UI', async () => {
    const place = await puppetScene(stack, 'ui');
    await place.assign();
    await place.play(finish({ type: 'clarification.requested', summary: 'Tabs or spaces?' }));
    const { workflow_id } = await place.status(1, 'waiting_input');

    const browser = await launchBrowser();
    onTestFinished(() => browser.close());
    const page = await browser.newPage();
    page.setDefaultTimeout(45_000);
    await page.goto(`http://127.0.0.1:${stack.uiPort}/namespaces/default/workflows/${encodeURIComponent(workflow_id)}`);
    // The page is drawn again as the history loads, which closes its menus.
    const shown = (text) => page.getByText(text, { exact: true }).filter({ visible: true }).first();
    const choose = (menu, entry) =>
      place.waitFor(`"${entry}" in a menu`, async () => {
        await menu.filter({ visible: true }).first().click();
        return shown(entry)
          .click({ timeout: 5000 })
          .then(
            () => true,
            () => false,
          );
      });
    await choose(page.getByRole('button', { name: 'More Actions' }), 'Send a Signal');
    const dialog = page.locator('dialog[open]');
    await choose(dialog.locator('button:has(#signal-select)'), 'steer');
    await dialog.locator('[contenteditable]').fill(JSON.stringify(STEER));
    await dialog.getByRole('button', { name: 'Submit' }).click();

    expect((await place.play(completed())).latest).toContain(STEER);
    await place.status(1, 'completed');
  });

  it('records and ignores garbage, and works on', async () => {
    const place = await puppetScene(stack, 'garbage');
    await place.assign();
    await place.play(asksToDeploy);
    const item = await place.status(1, 'waiting_approval');

    const garbage = [
      ['pause', '--input', '[1, 2]'],
      ['resume', '--input', '7'],
      ['cancel', '--input', '{"why": {"deep": true}}'],
      ['cancel', '--input', '{not json', '--input-meta', 'encoding=unheard-of'],
      ['steer'],
      ['steer', '--input', '{"txt": "x"}'],
      ['extend', '--input', '{"max_tokens": -5}'],
      ['approve', '--input', 'true'],
      ['approve', '--input', '"another-id"'],
      ['deny', '--input', '{"id": 7}'],
      ['trigger'],
      ['trigger', '--input', '"no-such-trigger"'],
      ['explode'],
    ];
    for (const [name, ...input] of garbage) await temporal(place, name, ...input);
    const { trigger_id } = place.events(item, 'trigger.handled')[0].data;
    await temporal(place, 'trigger', '--input', JSON.stringify(trigger_id));
    await place.comment(1, '/extend lots');
    await place.said(1, /@maintainer Cannot use the amount "lots"/);
    expect(await stack.cli('work', 'extend', item.id, 'lots')).toMatchObject({ code: 2 });
    expect(await stack.cli('work', 'resume', item.id)).toMatchObject({
      code: 1,
      stderr: expect.stringContaining('nothing to resume'),
    });

    const ignored = place.events(item, 'trigger.ignored');
    expect(ignored.filter(({ actor }) => actor === 'operator:temporal')).toHaveLength(garbage.length);
    expect(place.events(item, 'trigger.handled')).toHaveLength(1);
    const query = await stack.temporalCli(
      'workflow',
      'query',
      '--workflow-id',
      item.workflow_id,
      '--name',
      'status',
      '--output',
      'json',
    );
    expect(JSON.parse(query.stdout).queryResult).toMatchObject([
      { id: item.id, status: 'waiting_approval', budget: item.budget },
    ]);
    await place.api('PATCH', '/issues/1', { state: 'closed' });
    expect((await place.status(1, 'cancelled')).reason).toBe('maintainer closed the issue.');
  });
}
