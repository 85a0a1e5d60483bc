import { expect, it } from 'vitest';
import { bash } from '../../../cli/demo/replies.ts';
import { listEvents } from '../../../store/events.ts';
import { completed, scene } from '../../support/scene.ts';
import { latch } from './latch.ts';

export function pools(stack) {
  it('of two runs five issues first in, first out, while agents come and go', async () => {
    const latches = Array.from({ length: 6 }, latch);
    const place = await scene(stack, 'pool', async ({ text }) => {
      await latches[Number(/issue #(\d)/.exec(text)[1])].opened;
      return completed();
    });
    await stack.json('agent', 'create', 'dev-second', '--type', 'dev');
    for (const status of ['running', 'running', 'queued', 'queued', 'queued'])
      await place.status(await place.assign(), status);
    for (const number of [3, 4, 5]) await place.said(number, new RegExp(`Queued\\*\\* \\(place ${number - 2}\\)`));
    await place.waitFor('two agents at work', () => place.requests().length === 2);
    expect(await stack.containers()).toHaveLength(2);

    await stack.json('agent', 'delete', 'dev-second');
    latches[2].open();
    expect(await place.rest(2)).toMatchObject({ status: 'completed', agent: 'dev-second' });
    expect(place.items(3)).toMatchObject([{ status: 'queued', queue_place: 1 }]);
    await stack.json('agent', 'create', 'dev-third', '--type', 'dev');
    expect((await place.status(3, 'running')).agent).toBe('dev-third');
    await place.waitFor('the queue to move', () => place.items(5)[0].queue_place === 2);
    place.hurryPosts(60_000);
    await place.said(5, /\(place 2\)/);

    latches[1].open();
    await place.status(4, 'running');
    for (const { open } of latches) open();
    for (const number of [1, 3, 4, 5]) expect((await place.rest(number)).status).toBe('completed');
    const numberOf = new Map(place.items().map(({ id, number }) => [id, number]));
    const changes = listEvents(stack.store, { type: 'work_item.status', after: 0, limit: 1000 }).filter(
      ({ work_item_id }) => numberOf.has(work_item_id),
    );
    const starts = changes.filter(({ data }) => data.status === 'running');
    expect(starts.map(({ work_item_id }) => numberOf.get(work_item_id))).toEqual([1, 2, 3, 4, 5]);
    let running = 0;
    const atOnce = changes.map(({ data }) => (running += data.status === 'running' ? 1 : -1));
    expect(Math.max(...atOnce)).toBe(2);
    await stack.json('agent', 'delete', 'dev-third');
  });

  it('stops for `work pause --all`, and goes on with the same conversation after `resume --all`', async () => {
    let isResumed = false;
    const place = await scene(stack, 'stop-button', ({ turn }) =>
      turn === 0 ? bash('touch /tmp/x') : isResumed ? completed() : { ...completed(), delayMs: 200_000 },
    );
    const first = await place.assign();
    await place.waitFor('the agent', () => place.requests().length === 2);
    await stack.json('work', 'pause', '--all', 'Audit');
    expect((await place.status(first, 'queued')).reason).toContain('Audit');
    const second = await place.assign();
    await place.said(second, /Queued.*paused all work: Audit/);
    expect(await stack.containers()).toEqual([]);
    await place.api('PATCH', `/issues/${second}`, { assignees: [] });
    expect((await place.rest(second)).status).toBe('cancelled');

    isResumed = true;
    await stack.json('work', 'resume', '--all');
    expect(await place.rest(first)).toMatchObject({ status: 'completed', used: { iterations: 1 } });
    expect(place.requests().filter(({ turn }) => turn === 0)).toHaveLength(1);
  });
}
