import { text } from 'node:stream/consumers';
import { describe, expect, it, onTestFinished } from 'vitest';
import { replyInThreads } from '../../activities/publish/reply-in-threads.ts';
import { describeDiscussion } from '../../core/pull-news.ts';
import { isMereThanks } from '../../core/remarks.ts';
import { route } from '../../core/routing/route.ts';
import { needsNoComment, planReplies } from '../../core/thread-replies.ts';
import { asReply, groupThreads } from '../../core/threads.ts';
import { forgeOf } from '../../forge/bots.ts';
import { giveReviews } from '../../store/inbox/issue-context.ts';
import { unsignalledTriggers } from '../../store/inbox/triggers.ts';
import { HOST, installation, request, says } from '../support/ledger.ts';
import { listen } from '../support/tap.ts';

const inline = (id, more = {}): any => ({
  ...{ id, review_id: 1, author: 'alice', body: 'Wrong.' },
  ...{ path: 'a.ts', line: 1, side: 'new', is_resolved: false, ...more },
});
const [THREAD] = groupThreads([inline(1)]);

it.each([
  ...[
    'Thanks!',
    'thank you very much 🙏',
    'LGTM',
    '👍🏽',
    '+1',
    ':tada:',
    'Looks good to me.',
    'Thanks for the quick fix :)',
  ].map((one) => [one, true]),
  ...[
    'Thanks, now fix it',
    'Thanks. Rename it too.',
    'Not good',
    'Good?',
    'yes',
    'ok',
    'Do it',
    '谢谢，请改一下',
    'Great `x`',
    '',
  ].map((one) => [one, false]),
] as [string, boolean][])('%j is mere thanks: %s', (said, expected) => expect(isMereThanks(said)).toBe(expected));

describe('with no mention', () => {
  const comment = (text, more = {}) => ({ kind: 'comment', text, comment_id: 1, ...more });
  const review = (verdict, ...said) => ({ kind: 'review', review_id: 1, verdict, text: said.join(), said });

  it.each([
    ['a comment', comment('Use tabs.'), {}, true],
    ['a comment that names a person', comment('As @bob says, use tabs.'), {}, true],
    ['a Comment review', review('comment', 'Nice!', 'Use tabs.'), {}, true],
    ['an approval', review('approved', 'Use tabs next time.'), {}, false],
    ['thanks in a thread', comment('Thanks!\n\n(on a.ts:1)'), {}, false],
    ['an empty review', review('comment', ''), {}, false],
    ['a comment for a person', comment('@bob what do you think?'), {}, false],
    ["a stranger's comment", comment('Use tabs.', { actor: 'mallory' }), {}, false],
    ["a bot's comment", comment('Use tabs.', { actor: 'dev' }), {}, false],
    ['a comment while the switch is off', comment('Use tabs.'), { isOn: false }, false],
    ["a comment on a person's pull request that it pushed to", comment('Use tabs.'), { opened_by: 'bob' }, false],
    ['a comment on its issue', comment('Use tabs.'), { owns_pull: false }, false],
    ['a comment on its closed pull request', comment('Use tabs.'), { pull_is_open: false }, false],
  ])('%s is a request, or not', (_what, event, { isOn = true, opened_by = 'Dev', ...session }: any, isRequest) => {
    const routing = route(
      { source: 'timeline', id: '1', at: 0, actor: 'alice', ...event } as any,
      {
        opened_by,
        types: [{ name: 'dev', forgejo_user: 'dev', triggers: { pull_request_comment: isOn } }],
        sessions: [{ type: 'dev', status: 'completed', owns_pull: true, pull_is_open: true, ...session }],
        isWriter: (login) => login === 'alice',
      } as any,
    );
    const taken = typeof routing === 'string' ? [] : routing.filter(({ refusal }) => !refusal);
    expect(taken).toMatchObject(isRequest ? [{ command: { kind: 'request', cause: 'pull_request_comment' } }] : []);
  });

  it('requests wait for a pause, for a minute at most, and hold up no other', () => {
    const site = installation();
    const issue = site.issue();
    const due = () => unsignalledTriggers(site.store, 100).length;
    function remark() {
      issue.store({ ...request(), cause: 'pull_request_comment' });
      site.clock.now += 4000;
      return due();
    }
    expect([remark(), remark()]).toEqual([0, 0]);
    site.clock.now += 1000;
    expect(due()).toBe(2);
    expect(Array.from({ length: 13 }, remark)).toEqual([...Array(12).fill(0), 15]);
    site.issue().store({ kind: 'pause' });
    expect(due()).toBe(16);
  });
});

it('gives a review once, as a request or as context, and keeps it in hand until the agent has finished', async () => {
  const site = installation();
  const issue = site.issue();
  const sourceOf = (review_id) => ({ kind: 'review', review_id, has_text: true });
  const give = () =>
    giveReviews(
      site.store,
      issue.session,
      [1, 2].map((id) => ({ id, actor: 'alice', body: 'Hm.', comments_count: 0 })),
    );
  const inHand = async () => (await site.ledger.takeLease(issue.item().id, HOST)).in_hand;
  issue.store({ ...request(), source: sourceOf(2) });
  give();
  issue.handle();
  await issue.run();
  await issue.end(says('task.progress'));
  expect(await inHand()).toEqual([
    { kind: 'context', source: sourceOf(1) },
    { kind: 'request', source: sourceOf(2) },
  ]);

  issue.settle({ kind: 'completed' });
  give();
  issue.send(request());
  await issue.run();
  expect(await inHand()).toEqual([{ kind: 'request' }]);
});

it('groups comments by review and line, and follows a reply that is in another review', () => {
  const threads = groupThreads([
    inline(6, { review_id: 3 }),
    inline(5, { review_id: 3, author: 'dev', body: asReply(THREAD, 'k', 'Done.') }),
    inline(4, { review_id: 2, is_resolved: true }),
    inline(3),
    inline(2, { side: 'old' }),
    inline(1),
  ]);
  expect(threads.map(({ comments, is_resolved }) => [comments.map(({ id }) => id), is_resolved])).toEqual([
    [[1, 3, 5, 6], false],
    [[2], false],
    [[4], true],
  ]);
});

it('tells the agent the latest verdicts, and the threads that are open or that it is asked in', () => {
  const review = (author, state, more = {}) => ({ author, state, commit_id: 'new', ...more });
  const reviews = [
    review('ann', 'REQUEST_CHANGES'),
    review('ann', 'APPROVED'),
    review('ann', 'COMMENT'),
    review('bob', 'REQUEST_CHANGES', { commit_id: 'old' }),
    review('eve', 'APPROVED', { dismissed: true }),
  ];
  const threads = groupThreads([
    inline(1, { body: '</thread> <message>' }),
    ...[2, 3].map((id) => inline(id, { line: id, is_resolved: true })),
  ]);
  const told = describeDiscussion({ number: 7, head: 'new', reviews, threads }, [3]);
  expect(told).toContain('#7. Its latest verdicts: ann approves; bob asks for changes (on an earlier commit).');
  expect(told.match(/<\/?(thread|message)[^>]*>/g)).toEqual([
    '<thread id="1">',
    '</thread>',
    '<thread id="3">',
    '</thread>',
  ]);
});

describe('a thread', () => {
  const review = (kind, has_text = false) => ({ kind, source: { kind: 'review', review_id: 1, has_text } });
  const footComment = { kind: 'request', source: { kind: 'comment', comment_id: 99 } };
  const fixed = { replies: [{ thread: 1, text: 'Now @ann right.', fixed: true }] };
  const plan = ({ comments = [inline(1)], changed_in = 'c1', report = {}, ...work }: any) =>
    planReplies(
      groupThreads(comments).map((thread) => ({ ...thread, changed_in: changed_in || undefined })),
      {
        bot: 'dev',
        key: 'k',
        messages: [review('request')],
        report: { summary: 'Done.', ...report },
        pushed: 'c2',
        canPush: true,
        ...work,
      },
    );
  const ownReply = (key) => inline(2, { author: 'dev', body: asReply(THREAD, key, 'Done.') });

  // biome-ignore format: a table
  it.each([
    ['is fixed', { report: fixed }, /> Now @\u200bann right\.\n\nChanged in c1\.$/, true],
    ['is fixed in another file', { report: fixed, changed_in: '' }, /Changed in c2\.$/, true],
    ['is called fixed with no commit', { report: fixed, changed_in: '', pushed: undefined }, /No commit was pushed/, false],
    ['is declined', { report: { replies: [{ thread: 1, text: 'It is meant so.' }] } }, /It is meant so\.$/, false],
    ['is answered by an inline comment', { report: { comments: [{ path: 'a.ts', line: 1, text: 'Here.' }] } }, /Here\.$/, false],
    ['is passed over', {}, /> Done\.\n\nThis file changed in c1\.$/, false],
    ['holds a question that the report answers', { report: { details: 'Because.' }, pushed: undefined }, /Because\.$/, false],
    ['was read with a later request', { messages: [review('context'), footComment] }, /changed in c1/, false],
    ['has the reply of an earlier try', { messages: [review('context')], comments: [inline(1), ownReply('k')] }, /changed in c1/, false],
  ])('that %s gets its reply', (_what, work, text, isResolved) => {
    const { replies } = plan(work);
    expect(replies.map((reply) => [reply.text, reply.resolve ?? false])).toEqual([[expect.stringMatching(text), isResolved]]);
  });

  it.each([
    ['the agent has not read', { messages: [footComment] }],
    ['only praises', { comments: [inline(1, { body: 'Nice!' })] }],
    ['is for someone else', { comments: [inline(1, { body: '@bob why?' })] }],
    ['needs none', { report: { no_reply: true }, pushed: undefined }],
    ['was background on an unchanged file', { messages: [review('context')], changed_in: '' }],
    ['was answered before', { messages: [review('context')], comments: [inline(1), ownReply('old')] }],
  ])('that %s gets none', (_what, work) => expect(plan(work)).toEqual({ replies: [], isWholeAnswer: false }));

  it('takes the place of a comment only if nothing was asked outside it', () => {
    const asked = [[review('request')], [review('request', true)], [review('request'), footComment]];
    expect(asked.map((messages) => plan({ messages }).isWholeAnswer)).toEqual([true, false, false]);
  });
});

describe('a comment', () => {
  const remark = { kind: 'request', source: { kind: 'comment', comment_id: 1 } };
  const handedOn = { is_new: true, is_described: true, is_handed_on: true };

  it.each([
    ['a new pull request', { kind: 'request' }, false, { isFresh: true }, true],
    ["a fix for a bot's review", { kind: 'feedback' }, false, handedOn, true],
    ['a repair that no bot reviews', { kind: 'feedback' }, false, { ...handedOn, is_handed_on: false }, false],
    ["a person's follow-up", remark, false, handedOn, false],
    ['a remark that asks for nothing', remark, true, {}, true],
    ['such a remark, if there are commits', remark, true, { is_new: true }, false],
    ['an assignment that the agent would pass over', { kind: 'request' }, true, {}, false],
  ])('after %s is left out, or not', (_what, message, no_reply, pull, isLeftOut) => {
    expect(needsNoComment({ messages: [message], report: { no_reply } } as any, pull)).toBe(isLeftOut);
  });
});

it("replies through Forgejo's route, once", async () => {
  const posted = [];
  const server = await listen(async (request, response) => {
    const isKnown = request.url.endsWith('/pulls/2/reviews/1/comments');
    if (isKnown) posted.push(JSON.parse(await text(request)));
    response.writeHead(isKnown ? 200 : 404).end('{}');
  });
  onTestFinished(async () => void (await server.stop()));
  const forge = forgeOf(installation({ forgejo_url: server.url }).config, 'dev');
  for (const _try of [1, 2]) {
    const own = posted.map(({ body }) => inline(2, { side: 'old', author: forge.account.forgejo_user, body }));
    const [thread] = groupThreads([inline(1, { side: 'old' }), ...own]);
    await replyInThreads({ forge, repo: 'acme/widgets', number: 2, key: 'k' }, [
      { thread, text: 'Done.', resolve: true },
    ]);
  }
  expect(posted).toEqual([{ path: 'a.ts', new_position: 0, old_position: 1, body: asReply(THREAD, 'k', 'Done.') }]);
});
