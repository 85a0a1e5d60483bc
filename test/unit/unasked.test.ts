import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { withMarker } from '../../core/markdown.ts';
import { route } from '../../core/routing/route.ts';
import { isActive } from '../../core/work-item.ts';
import { ensureSession } from '../../store/work/sessions.ts';
import { installation, issueOf, request, says } from '../support/ledger.ts';

const PULL = { origin: { number: 2 } };
const remark = (text = 'And this.') => ({ kind: 'request', cause: 'pull_request_comment', text });
const REVIEW = { kind: 'request', cause: 'auto_review', text: 'Review it.' };
const CONFLICT = { kind: 'feedback', cause: 'conflict', text: 'Merge main.' };

/** `dev` has finished issue #1 with pull request #2, on which `reviewer` has a session. */
async function pullRequest(budget) {
  const site = installation({ budget });
  const dev = await site.running();
  await site.ledger.recordPull(dev.lease, { number: 2, url: '' });
  await dev.end(says('task.completed'));
  const place = { type: 'reviewer', repo: 'acme/widgets', repo_id: 1, number: 2, is_pull: 1 };
  const reviewer = issueOf(site, ensureSession(site.store, { ...place, title: '', body: '', text_at: 0 }));
  /** Sends the command, and does the work that it starts. Says whether it started any. */
  async function act(bot, command, { tokens = 0, result = says('task.completed'), actor = 'user:alice' } = {}) {
    bot.send(command, { ...PULL, actor });
    if (!isActive(bot.status())) return false;
    await bot.run();
    if (tokens) await bot.spend({ input_tokens: tokens });
    await bot.end(result);
    return true;
  }
  const notices = () => [...dev.comments(), ...reviewer.comments()].filter((text) => text.includes('nobody asked'));
  return { site, dev, reviewer, act, notices };
}

describe('unasked work on a pull request', () => {
  it('shares one budget, and each piece gets what is left of it', async () => {
    const { dev, reviewer, act } = await pullRequest({ max_tokens: 1000 });
    await act(reviewer, REVIEW, { tokens: 300 });
    await act(dev, CONFLICT, { tokens: 200 });
    expect(dev.meter().budget.max_tokens).toBe(700);
    dev.send(remark(), PULL);
    expect(dev.meter().budget).toMatchObject({ max_tokens: 500, max_iterations: 13 });
  });

  it.each([
    ['/extend', { kind: 'extend' }, ['One.', 'Two.']],
    ['a mention', request('Go on.'), ['Go on.', 'One.', 'Two.']],
  ])('waits once that is spent, says so once, and goes on after %s', async (_what, renewal, unread) => {
    const { dev, reviewer, act, notices } = await pullRequest({ max_iterations: 2 });
    for (const [bot, command] of [
      [reviewer, REVIEW],
      [dev, remark()],
    ])
      expect(await act(bot, command)).toBe(true);
    for (const [bot, command] of [
      [dev, remark('One.')],
      [reviewer, REVIEW],
      [dev, remark('Two.')],
    ])
      expect(await act(bot, command)).toBe(false);
    expect(notices()).toEqual([expect.stringMatching(/^@alice .*\/extend/)]);

    dev.send(renewal, PULL);
    reviewer.handle();
    expect([dev.status(), reviewer.status(), dev.unread()]).toEqual(['queued', 'queued', unread]);
  });

  it('is not renewed by other requests, and what waits is dropped by a merge', async () => {
    const { dev, reviewer, act } = await pullRequest({ max_iterations: 1 });
    await act(reviewer, REVIEW);
    expect(await act(reviewer, { ...REVIEW, cause: 'review_request' })).toBe(true);
    expect(await act(reviewer, REVIEW)).toBe(false);
    reviewer.send({ kind: 'close' }, PULL);
    dev.send(request(), PULL);
    reviewer.handle();
    expect(reviewer.status()).toBe('completed');
  });

  it('repairs two conflicts of one work item, and then tells its requester', async () => {
    const { dev, act } = await pullRequest({});
    const started = [];
    for (let count = 0; count < 4; count++) started.push(await act(dev, CONFLICT, { actor: 'system' }));
    expect(started).toEqual([true, true, false, false]);
    expect(dev.comments().filter((text) => /^@alice .*conflicts with its base again/.test(text))).toHaveLength(1);
    expect(await act(dev, { ...CONFLICT, cause: 'ci_failure' })).toBe(true);
  });

  it('comes to an end, whatever other bots answer', async () => {
    const MAX = 3;
    const acts = fc.constantFrom<any>(
      ['dev', remark()],
      ['dev', CONFLICT],
      ['dev', { kind: 'feedback', cause: 'ci_failure', text: 'Red.' }],
      ['dev', { kind: 'feedback', cause: 'changes_requested', text: 'No.' }],
      ['dev', { kind: 'reply', text: 'Coverage is 80%.' }],
      ['reviewer', REVIEW],
      ['reviewer', { ...REVIEW, cause: 'push' }],
    );
    const results = fc.constantFrom('task.completed', 'task.failed', 'clarification.requested');
    const loops = fc.array(fc.tuple(acts, results), { minLength: 1, maxLength: 4 });
    const property = fc.asyncProperty(loops, async (loop) => {
      const pull = await pullRequest({ max_iterations: MAX });
      let runs = 0;
      for (let round = 0; round < 5 * MAX; round++) {
        for (const [[name, command], result] of loop) {
          const bot = pull[name];
          bot.send(command, PULL);
          if (!isActive(bot.status())) continue;
          // The workflow's part: it starts no iteration beyond the cap.
          const { budget, used } = bot.meter();
          if (used.iterations >= budget.max_iterations) {
            bot.takeSlot();
            bot.settle({
              kind: 'capped',
              cap: { cap: 'iterations', limit: budget.max_iterations, used: used.iterations },
            });
            continue;
          }
          await bot.run();
          await bot.end(says(result));
          runs++;
        }
      }
      // The rest of the request's own budget, and what was left of the shared one when each of the two bots began.
      expect(runs).toBeLessThanOrEqual(3 * MAX);
      expect(pull.notices().length).toBeLessThanOrEqual(1);
    });
    await fc.assert(property, { seed: 18, numRuns: 15 });
  });
});

describe('a comment or review', () => {
  const triggers = { mention: true, pull_request_comment: true, changes_requested: true };
  const context: any = {
    ...{ is_pull: true, is_merged: true, opened_by: 'dev', skip_authors: ['Coverage'], isWriter: () => true },
    types: [{ name: 'dev', forgejo_user: 'dev', triggers, labels: [] }],
    sessions: [{ type: 'dev', status: 'completed', owns_pull: true, pull_is_open: true }],
  };
  const routed = (actor, text, more = {}, state = {}) =>
    route(
      {
        source: 'timeline',
        id: '1',
        at: 0,
        actor,
        kind: 'comment',
        comment_id: 1,
        edited: false,
        text,
        ...more,
      } as any,
      { ...context, ...state },
    );

  it('starts no follow-up if it only thanks the bot', () => {
    expect(routed('alice', 'Thanks, @dev!')).toBe('It only says thanks.');
    expect(routed('alice', 'Thanks, @dev! Now the docs.')).toMatchObject([{ command: { cause: 'mention' } }]);
  });

  it.each([
    [true, 'completed', true, false],
    [true, 'waiting_input', true, true],
    [false, 'completed', true, false],
    [false, 'completed', false, true],
    [false, 'waiting_input', true, true],
    [false, 'failed', true, true],
  ])('of praise (merged: %s, %s, its own: %s) reaches the bot: %s', (is_merged, status, owns_pull, isPassed) => {
    const state = { is_merged, sessions: [{ ...context.sessions[0], status, owns_pull }] };
    const text = '@dev Looks good, thanks!';
    const approval = { kind: 'review', verdict: 'approved', said: [text] };
    for (const more of [{}, { text: `${text}\n\n(on a.ts:1)` }, approval])
      expect(routed('alice', text, more, state)).toEqual(isPassed ? [expect.anything()] : 'It only says thanks.');
    expect(routed('alice', text, { ...approval, said: [text, 'Rename it.'] }, state)).toMatchObject([{ type: 'dev' }]);
  });

  it.each(['Coverage fell.', '@dev Coverage fell.', '/extend'])("of another bot's starts nothing: %s", (text) => {
    expect(routed('coverage', text)).toBe('coverage is in skip_authors.');
    expect(routed('coverage', text, { kind: 'review', verdict: 'changes_requested', said: [text] })).toMatch(
      /skip_authors/,
    );
    expect(routed('other-dev', withMarker('completed:1', text))).toMatch(/another Forgehand/);
    expect(routed('alice', `> ${withMarker('completed:1', '')}\n${text}`)).toMatchObject([{ type: 'dev' }]);
  });
});
