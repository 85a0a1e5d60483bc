import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { applyEvidence } from '../../api/recovery/apply-evidence.ts';
import { routeIssue } from '../../api/relay/route-issue.ts';
import { checkpointsIn, withCheckpoints } from '../../core/checkpoint.ts';
import { transition } from '../../core/lifecycle/transition.ts';
import { withMarker } from '../../core/markdown.ts';
import { issueBody } from '../../core/schedule-issue.ts';
import { shownWork } from '../../core/shown-work.ts';
import { statusComment } from '../../core/status-comment.ts';
import { canRetry, STATUSES } from '../../core/work-item.ts';
import { collectNotifications } from '../../store/notifications/collect.ts';
import { recordSent, unsentPosts } from '../../store/outbox.ts';
import { listApprovals } from '../../store/policy/approvals.ts';
import { addRule } from '../../store/policy/policy-rules.ts';
import { requeueRunning } from '../../store/recovery/catch-up.ts';
import { checkpointOf } from '../../store/recovery/checkpoints.ts';
import { behindSince, endRecovery, markCaughtUp, markRestored } from '../../store/recovery/pending.ts';
import { runsWithNothingToDo } from '../../store/schedules/firings.ts';
import { requestWork } from '../../store/schedules/request-work.ts';
import { statusCommentOf, statusPostsBeside } from '../../store/views/status-comment.ts';
import { listingOf, listWorkItems } from '../../store/views/work-list.ts';
import { getSession, sessionsAt } from '../../store/work/sessions.ts';
import { getWorkItem } from '../../store/work/work-items.ts';
import { folderWith } from '../support/config-files.ts';
import { installation, issueOf, says } from '../support/ledger.ts';

const PLACE = { repo_id: 1, repo: 'acme/widgets', number: 1 };
const QUESTION = says('clarification.requested', { question: 'Which colour?' });

/** One issue on a forge that is a list of entries, and an installation that can be backed up and restored. */
function story({ hasCheckpoints = true, settings = {}, issue = {} } = {}) {
  let site = installation(settings);
  const entries = [];
  const otherTexts = [];
  const pulls = new Map();
  let backup;
  const tick = () => (site.clock.now += 2000);
  function add(entry) {
    const id = entries.length + 1;
    const common = { source: 'timeline', id: String(id), entry_id: id, comment_id: id, at: tick(), edited: false };
    return entries[entries.push({ ...common, actor: 'alice', ...entry }) - 1];
  }
  const reading = (): any => ({
    repo: { id: 1, created_at: 0 },
    issue: {
      ...{ number: 1, title: 'A task', body: '', user: { login: 'alice' }, labels: [], updated_at: 0 },
      repository: { id: 1, full_name: PLACE.repo },
      ...issue,
    },
    ...{
      entries,
      reviews: [],
      writers: ['alice', 'dev', 'reviewer'],
      cursor: { since: 0, threads: {} },
      heard_since: 0,
      not_before: 0,
      is_settled: false,
    },
  });
  const work = () => issueOf(site, sessionsAt(site.store, 1, 1)[0]);

  function sendOutbox(kinds = ['comment', 'status']) {
    const { store } = site;
    for (const post of unsentPosts(store).filter(({ kind }) => kinds.includes(kind))) {
      const isShared = post.kind === 'status' && hasCheckpoints;
      const posts = isShared ? statusPostsBeside(store, post) : [];
      const id = post.comment_id ?? posts.findLast(({ comment_id }) => comment_id)?.comment_id;
      const item = post.work_item_id && getWorkItem(store, post.work_item_id);
      const alone = item ? statusComment([{ ...listingOf(store, item), models: [] }]) : post.text;
      const text = isShared ? statusCommentOf(store, posts) : withMarker(post.key, alone);
      const comment = entries[id - 1] ?? add({ kind: 'comment', actor: 'dev' });
      Object.assign(comment, { text, updated_at: tick() });
      recordSent(store, post, { comment_id: comment.comment_id });
    }
  }
  function hear() {
    site.store.transaction(() => routeIssue(site, reading()));
    work().handle();
    sendOutbox();
  }

  function notified() {
    collectNotifications(site.store, site.config, (text) => text);
    return site.store.all<any>("SELECT message ->> 'title' AS title FROM notification").map(({ title }) => title);
  }
  // A receiver hears only of what comes after its first look.
  notified();

  return {
    ...{ work, hear, sendOutbox, entries, notified },
    site: () => site,
    /** With `heard` false, the service is down. */
    say(text, heard = true) {
      add({ kind: 'comment', text });
      if (heard) hear();
    },
    assign() {
      add({ kind: 'assigned', whom: 'dev' });
      hear();
    },
    /** Runs the work, and ends the attempt with `result` if there is one. */
    async run(result = undefined, usage = { input_tokens: 1000 }) {
      tick();
      const running = work();
      await running.run();
      await running.spend(usage);
      if (result) await running.end(result);
      sendOutbox();
      return running;
    },
    openPull(attemptId) {
      const times = { created_at: tick(), updated_at: tick() };
      otherTexts.push({
        ...PLACE,
        ...times,
        type: 'dev',
        number: 2,
        title: 'Done',
        body: withMarker(`pull:${attemptId}`, ''),
      });
      pulls.set('1#2', { number: 2, url: 'http://forge/pulls/2', state: 'open', branch: 'dev/1', head: 'abc' });
    },
    backUp() {
      backup = { bytes: site.store.db.serialize(), at: tick() };
      tick();
    },
    restore() {
      const file = join(folderWith(), 'agents.db');
      writeFileSync(file, backup.bytes);
      const now = tick();
      site = installation(settings, undefined, file);
      site.clock.now = now;
      const { store } = site;
      markRestored(store, backup.at, 'system');
      const texts = entries
        .filter(({ actor }) => actor === 'dev')
        .map(({ comment_id, text, at, updated_at }) => ({
          ...PLACE,
          type: 'dev',
          comment_id,
          body: text,
          created_at: at,
          updated_at,
        }));
      const evidence = { work: shownWork([...texts, ...otherTexts]), readings: new Map([['1#1', reading()]]), pulls };
      store.transaction(() => {
        requeueRunning(site.store, site.config);
        applyEvidence(site, evidence, behindSince(store));
        markCaughtUp(store);
        endRecovery(store);
      });
      const before = entries.length;
      if (sessionsAt(store, 1, 1).length > 0) hear();
      return { newComments: entries.slice(before).map(({ text }) => text) };
    },
    headlines: () =>
      entries
        .filter(({ text }) => text?.startsWith('<!-- forgehand:status:'))
        .flatMap(({ text }) => text.match(/(?<=\$[\d.]+ \| )[A-Z][\w ]+(?= \|$)/gm) ?? /\*\*(.*?)\*\*/.exec(text)[1]),
  };
}

async function endWith(s, running, result, postsSent) {
  await running.end(result);
  s.sendOutbox(postsSent);
}

const CAP = { kind: 'capped', cap: { cap: 'tokens', limit: 1, used: 2 } };

describe.each([
  ['the backup has', (s) => [s.assign(), s.backUp()]],
  ['began after the backup', (s) => [s.backUp(), s.assign()]],
])('work that %s', (_when, begin) => {
  const begun = (options = {}) => {
    const s = story(options);
    begin(s);
    return s;
  };

  describe.each([
    ['0.2', false],
    ['this release', true],
  ])('with the comments of %s', (_release, hasCheckpoints) => {
    it.each([
      ['completed', 'Completed', (s) => s.run(says('task.completed'))],
      ['failed', 'Failed', (s) => s.run(says('task.failed'))],
      ['waiting_input', 'Waiting for an answer', (s) => s.run(QUESTION)],
      ['cancelled', 'Cancelled', (s) => s.say('/cancel')],
      ['paused', 'Paused', (s) => s.say('/pause')],
      ['queued', 'Queued', (s) => s.run()],
    ])('comes back as %s, in its old status comment', async (status, headline, happen) => {
      const s = begun({ hasCheckpoints });
      await happen(s);
      expect(s.restore().newComments).toEqual([]);
      expect(s.work().status()).toBe(status);
      expect(s.headlines()).toEqual([headline]);
    });

    it('hears once what was asked while the service was down, and not what it had answered', async () => {
      const s = begun({ hasCheckpoints });
      await s.run(says('task.completed'));
      s.say('@dev And the docs.');
      await s.run(says('task.completed'));
      s.say('@dev And the tests.', false);
      s.restore();
      expect(s.headlines()).toEqual(['Completed', 'Completed', 'Queued']);
      expect(s.work().unread()).toEqual(['@dev And the tests.']);
    });

    it('keeps a question with its answer', async () => {
      const s = begun({ hasCheckpoints });
      await s.run(QUESTION);
      s.say('Blue.');
      await s.run();
      s.restore();
      expect(s.work().status()).toBe('queued');
      expect(s.work().unread()).toEqual(expect.arrayContaining([expect.stringContaining('Which colour?'), 'Blue.']));
    });
  });

  it.each([
    ['Blue.', QUESTION],
    ['/approve', says('plan.proposed')],
  ])('takes %s as the answer to its question, but no earlier remark', async (answer, result) => {
    const s = begun();
    s.say('A remark.');
    await s.run(result);
    s.restore();
    expect(s.work().status()).toBe('waiting_input');
    s.say(answer);
    expect(s.work().status()).toBe('queued');
  });

  it('stays capped, with what it has spent and each extension once', async () => {
    const s = begun();
    s.say('@dev /extend tokens=10k');
    const { max_tokens } = s.work().meter().budget;
    await s.run({ ...CAP, cap: { ...CAP.cap, limit: max_tokens, used: max_tokens } }, { input_tokens: max_tokens });
    s.say('@dev Also this.');
    const before = s.work().meter();
    expect(s.restore().newComments).toEqual([]);
    expect(s.work().status()).toBe('capped');
    expect(s.work().meter()).toEqual(before);
    expect(s.site().store.get('SELECT sum(micros) AS micros FROM spend')).toEqual({ micros: max_tokens });
    s.say('/extend');
    expect(s.work().status()).toBe('queued');
    expect(s.work().unread()).toContain('@dev Also this.');
  });

  it('is completed by its pull request, though its status comment was not edited in time', async () => {
    const s = begun();
    s.openPull((await s.run()).attempt.id);
    s.restore();
    expect(s.headlines()).toEqual(['Completed']);
    expect(getSession(s.site().store, s.work().session.id)).toMatchObject({ branch: 'dev/1', pull_number: 2 });
  });

  it.each([
    ['its pull request', (s, running) => s.openPull(running.attempt.id), ['acme/widgets#1 is ready']],
    ['its question', (s, running) => endWith(s, running, QUESTION, ['comment']), ['acme/widgets#1 needs your answer']],
    ['its status comment', (s, running) => endWith(s, running, QUESTION, ['comment', 'status']), []],
  ])('is notified of only if it may not have been, when %s shows its end', async (_by, end, titles) => {
    const s = begun({ settings: { notify: [{ kind: 'json', url: 'http://127.0.0.1:1/unused' }] } });
    await end(s, await s.run());
    s.restore();
    expect(s.notified().filter((title) => title.includes('#'))).toEqual(titles);
  });

  it('is still running if its only report is from before an answer', async () => {
    const s = begun();
    await s.run(QUESTION);
    s.say('Blue.');
    const [status, question] = s.entries.filter(({ actor }) => actor === 'dev');
    question.at = status.updated_at;
    s.restore();
    expect(s.work().status()).toBe('queued');
  });

  it('comes to the same when the backup is restored twice', async () => {
    const s = begun();
    await s.run(says('task.failed'));
    s.say('/retry');
    await s.run(says('task.completed'));
    s.restore();
    expect(s.restore().newComments).toEqual([]);
    expect(s.headlines()).toEqual(['Failed', 'Completed']);
  });
});

describe('an approval', () => {
  async function asking() {
    const s = story();
    addRule(s.site().store, { tool: 'Edit', environment: 'sandbox', max_authority: 1 }, 'operator:test');
    s.assign();
    const run = await s.run();
    await run.call('Edit');
    await run.end({ kind: 'approval' });
    s.sendOutbox();
    return s;
  }

  it('that is still pending can be given after the restore', async () => {
    const s = await asking();
    s.backUp();
    s.say('@dev One more thing.');
    expect(s.restore().newComments).toEqual([]);
    s.say('/approve');
    expect(listApprovals(s.site().store)).toMatchObject([{ status: 'approved' }]);
  });

  it.each([
    ['before', (s) => [s.say('/approve'), s.backUp()]],
    ['after', (s) => [s.backUp(), s.say('/approve')]],
  ])('that was given %s the backup, and used since, cannot be used again', async (_when, approve) => {
    const s = await asking();
    approve(s);
    expect(await (await s.run()).call('Edit')).toBe('allow');
    s.restore();
    expect(await (await s.run()).call('Edit')).toBe('ask');
  });
});

it("takes each bot's work from the comment that they share, and a failure's reason from its own", async () => {
  const s = story();
  s.backUp();
  s.assign();
  await s.run(says('task.failed'));
  s.say('@reviewer What do you think?');
  expect(s.entries.filter(({ text }) => text?.includes('Said task.failed'))).toHaveLength(1);
  expect(s.restore().newComments).toEqual([]);
  expect(listWorkItems(s.site().store)).toMatchObject([
    { type: 'reviewer', status: 'queued' },
    { type: 'dev', status: 'failed', reason: expect.stringContaining('Said task.failed') },
  ]);
});

it('trusts the backup over a status comment that is older', async () => {
  const s = story();
  s.assign();
  await (await s.run()).end(says('task.completed'));
  s.backUp();
  s.restore();
  expect(s.headlines()).toEqual(['Completed']);
});

it('carries out a cancel that was waiting for the container at the backup', async () => {
  const s = story();
  s.assign();
  await s.run();
  s.say('/cancel');
  s.backUp();
  s.restore();
  expect(s.headlines()).toEqual(['Cancelled']);
});

it('says so when unfinished work has no request on the forge', async () => {
  const s = story();
  s.backUp();
  s.assign();
  await s.run();
  s.entries[0].kind = 'other';
  expect(s.restore().newComments).toEqual([expect.stringContaining('Please ask again.')]);
  expect(s.headlines()).toEqual(['Failed']);
});

describe('an issue that a schedule opened after the backup', () => {
  const job = { type: 'dev', repos: ['acme/*'], prompt: 'Bump it.' };
  const firing = { id: '2030-03-11T03:00:00.000Z', schedule: 'bump', actor: 'system', job };

  function fired(changes = {}, schedule = {}) {
    const body = issueBody({ ...firing, job: { ...job, prompt: 'Edited.' } });
    const issue: any = { user: { login: 'dev' }, state: 'open', html_url: 'http://forge/issues/1', body };
    const s = story({ settings: { schedules: { bump: { ...job, cron: '0 3 * * *', ...schedule } } }, issue });
    s.backUp();
    Object.assign(issue, { created_at: s.site().clock.now }, changes);
    const begin = (result) => {
      requestWork(s.site().store, firing, { ...PLACE, type: 'dev', created_at: issue.created_at });
      s.hear();
      return s.run(result);
    };
    return { ...s, begin };
  }

  it.each([
    ['had yet to begin', 'queued', async () => {}],
    ['was running', 'queued', (s) => s.begin()],
    ['had asked', 'waiting_input', (s) => s.begin(QUESTION)],
    ['had ended', 'completed', (s) => s.begin(says('task.completed'))],
  ])("whose work %s comes back as %s, once and with the config's prompt", async (_when, status, happen) => {
    const s = fired();
    await happen(s);
    s.restore();
    const { store } = s.site();
    expect(listWorkItems(store, {})).toMatchObject([{ status, requester: 'operator:schedule:bump' }]);
    expect(s.headlines()).toHaveLength(1);
    expect(sessionsAt(store, 1, 1)).toMatchObject([{ body: 'Bump it.', fixed_text: 1 }]);
    expect(runsWithNothingToDo(store)).toHaveLength(status === 'completed' ? 1 : 0);
  });

  it.each([
    ['a person wrote it', { user: { login: 'alice' } }, {}],
    ['it is closed', { state: 'closed' }, {}],
    ['it is older than the backup', { created_at: 0 }, {}],
    ['the schedule is for other repositories', {}, { repos: ['acme/api'] }],
    ['the schedule is for another bot', {}, { type: 'reviewer' }],
  ])('starts nothing if %s', (_why, issue, schedule) => {
    const s = fired(issue, schedule);
    s.restore();
    expect(sessionsAt(s.site().store, 1, 1)).toEqual([]);
  });
});

it.each(STATUSES.filter((from) => !canRetry(from)))('takes %s work to any status by legal changes', (from) => {
  const state: any = { item: { id: 'w', status: from }, unread: {} };
  const reached = STATUSES.map((status) => transition(state, { kind: 'restored', status } as any).state.item.status);
  expect(reached).toEqual(STATUSES.map((to) => (['running', 'waiting_approval'].includes(to) ? 'queued' : to)));
});

it('reads a checkpoint only from the end of a comment, whatever its text holds', () => {
  const s = story();
  s.assign();
  const checkpoint = { ...checkpointOf(s.site().store, s.work().item()), triggers: ['ci:abc:--> @ann #1'] };
  const body = withCheckpoints('**Running**', [checkpoint]);
  expect(checkpointsIn(`${body}\r\n`)).toEqual([checkpoint]);
  expect(body).not.toMatch(/@ann|#1/);
  expect(checkpointsIn(`${body}\n\nMore.`)).toEqual([]);
  expect(checkpointsIn(body.replace('"tokens":0', '"tokens":-5'))).toEqual([]);
});
