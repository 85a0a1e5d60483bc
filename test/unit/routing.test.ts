import { describe, expect, it } from 'vitest';
import { route } from '../../core/routing/route.ts';

const SWITCHES = ['assignment', 'mention', 'label', 'review_request', 'changes_requested', 'push', 'ci_failure'];
const AUTHORITY = { requester: 'user:alice', root_work_item_id: 'root' };

const work = (type, status, more = {}) => ({
  type,
  status,
  owns_pull: false,
  pull_is_open: false,
  authority: AUTHORITY,
  ...more,
});
const ownPull = (status = 'completed') => work('dev', status, { owns_pull: true, pull_is_open: true });

function routed(event, { sessions = [], off = undefined, delegation = undefined } = {}) {
  const types = ['boss', 'dev', 'reviewer'].map((name) => ({
    name,
    forgejo_user: `${name}-bot`,
    reads_only: name === 'reviewer',
    triggers: Object.fromEntries(SWITCHES.map((one) => [one, one !== off])),
    labels: name === 'dev' ? ['UI'] : [],
  }));
  const scene: any = {
    is_pull: false,
    opened_by: 'alice',
    types,
    sessions,
    delegation,
    isWriter: (login) => login === 'alice',
  };
  return route({ source: 'timeline', id: '1', at: 0, actor: 'alice', ...event }, scene);
}

/** Each route in short, or the reason that there is none. */
function summary(event, scene = {}) {
  const routing = routed(event, scene);
  if (typeof routing === 'string') return routing;
  return routing.map(({ type, command, refusal }) => refusal ?? `${type} ${command.kind}`).join(', ');
}

const comment = (text, more = {}) => ({ kind: 'comment', text, comment_id: 1, edited: false, ...more });
const review = (verdict, text, more = {}) => ({ kind: 'review', review_id: 1, verdict, text, said: [text], ...more });

describe.each([
  ['assignment', { kind: 'assigned', whom: 'DEV-bot' }, 'dev'],
  ['mention', comment('Yours, @Dev-Bot.'), 'dev'],
  ['mention', { kind: 'opened', text: 'For @boss-bot' }, 'boss'],
  ['mention', review('comment', '@boss-bot look'), 'boss'],
  ['label', { kind: 'labelled', label: 'ui' }, 'dev'],
  ['review_request', { kind: 'review_requested', whom: 'reviewer-bot' }, 'reviewer'],
  ['changes_requested', review('changes_requested', 'No.'), 'dev'],
  ['push', { kind: 'pushed' }, 'reviewer'],
])('the %s trigger, by %j', (cause, event, type) => {
  const sessions = [ownPull(), work('reviewer', 'completed')];

  it("is a writer's request", () =>
    expect(routed(event, { sessions })).toMatchObject([
      { type, command: { kind: 'request', cause }, refusal: undefined },
    ]));
  it('can be switched off', () =>
    expect(summary(event, { sessions, off: cause })).toBe(`types.${type}.triggers.${cause} is off.`));
  it('is refused to a stranger', () =>
    expect(summary({ ...event, actor: 'mallory' }, { sessions })).toMatch(/^mallory is not a writer/));
  it('is never set off by the bot itself', () =>
    expect(summary({ ...event, actor: `${type}-bot` }, { sessions })).toMatch(/is a bot|A bot's/));
});

describe('between bots', () => {
  const delegation = { ...AUTHORITY, by: 'boss-bot' };
  const asks = { kind: 'review_requested', whom: 'reviewer-bot', actor: 'dev-bot' };
  const assigns = { kind: 'assigned', whom: 'dev-bot', actor: 'boss-bot' };

  it.each([
    [asks, { sessions: [ownPull()] }],
    [assigns, { delegation }],
  ])('%j carries the authority of the person who began it', (event, scene) =>
    expect(routed(event, scene)).toMatchObject([{ command: { kind: 'handoff', ...AUTHORITY } }]),
  );

  it.each([
    ["a request on another's pull request", asks, {}, /is a bot/],
    ['a request of a reviewer that takes none', asks, { sessions: [ownPull()], off: 'review_request' }, /is off/],
    ['an assignment outside a split', assigns, {}, /is a bot/],
    ['an assignment by a bot that did not split', { ...assigns, actor: 'reviewer-bot' }, { delegation }, /is a bot/],
    [
      'a review that asks for changes',
      review('changes_requested', 'No.', { actor: 'reviewer-bot' }),
      { sessions: [ownPull()] },
      /^dev feedback$/,
    ],
    [
      'an approval that mentions a bot',
      review('approved', '@dev-bot', { actor: 'reviewer-bot' }),
      { sessions: [ownPull()] },
      /counts only/,
    ],
    ['a command', comment('/cancel', { actor: 'boss-bot' }), { sessions: [ownPull('running')] }, /starts nothing/],
  ])('%s is routed as the manual says', (_what, event, scene, outcome) =>
    expect(summary(event, scene)).toMatch(outcome),
  );
});

describe('a comment', () => {
  it.each([
    ['@dev-bot and @boss-bot', [], 'boss request, dev request'],
    ['`@dev-bot`, me@dev-bot, @dev-bots', [], 'The comment mentions no bot, and none is waiting for an answer.'],
    ['Blue.', [work('dev', 'waiting_input'), work('boss', 'running')], 'dev reply'],
    ['@boss-bot Blue.', [work('dev', 'waiting_input')], 'boss request'],
    ['/pause', [], 'No bot has work here to command.'],
    [
      '/pause',
      [work('dev', 'running'), work('boss', 'queued'), work('reviewer', 'completed')],
      'dev pause, boss pause',
    ],
    ['@boss-bot /pause', [work('dev', 'running'), work('boss', 'queued')], 'boss pause'],
    ['/extend', [work('dev', 'running'), work('reviewer', 'capped')], 'reviewer extend'],
    ['@dev-bot /pause', [], 'dev pause'],
    ['@dev-bot Fix it.\n/extend tokens=500k', [], 'dev request, dev extend'],
    ['@dev-bot Fix it.\n/extend', [work('dev', 'completed')], 'dev request, dev extend'],
    ['@dev-bot @boss-bot Go.\n/extend', [work('dev', 'running')], 'boss request, boss extend, dev request, dev extend'],
    ['@dev-bot Go on.\n/extend', [work('dev', 'capped')], 'dev extend'],
    ['@dev-bot\n/extend', [work('dev', 'completed')], 'dev extend'],
    ['@dev-bot Thanks.\n/approve', [work('dev', 'completed')], 'dev approve'],
    ['/retry', [work('dev', 'completed'), work('boss', 'failed')], 'boss retry'],
    ['/resume', [work('dev', 'completed'), work('boss', 'failed')], 'dev resume'],
    ['/approve', [work('dev', 'running'), work('boss', 'waiting_approval')], 'boss approve'],
    ['/approve', [work('dev', 'waiting_input'), work('boss', 'waiting_approval')], 'dev invalid'],
  ])('%j among %j gives: %s', (text, sessions, outcome) => expect(summary(comment(text), { sessions })).toBe(outcome));

  it('answers a question even where mentions start nothing', () =>
    expect(summary(comment('@dev-bot Blue.'), { sessions: [work('dev', 'waiting_input')], off: 'mention' })).toBe(
      'dev reply',
    ));
  it('cannot approve once it has been edited', () =>
    expect(summary(comment('/approve', { edited: true }), { sessions: [work('dev', 'waiting_approval')] })).toBe(
      'dev invalid',
    ));
  it.each(['Blue.', '/approve'])("%j is refused when it is a stranger's", (text) =>
    expect(summary(comment(text, { actor: 'mallory' }), { sessions: [work('dev', 'waiting_input')] })).toMatch(
      /not a writer/,
    ),
  );
});

describe('what stops work, or does nothing', () => {
  const both = [ownPull('running'), work('reviewer', 'running')];
  it.each([
    [{ kind: 'unassigned', whom: 'dev-bot' }, both, 'dev cancel'],
    [{ kind: 'unassigned', whom: 'bob' }, both, 'bob has no work here.'],
    [{ kind: 'review_request_removed', whom: 'reviewer-bot' }, both, 'reviewer cancel'],
    [
      { kind: 'review_request_removed', whom: 'reviewer-bot', actor: 'mallory' },
      both,
      'mallory is not a writer of the repository, or not in trusted_users.',
    ],
    [{ kind: 'closed', actor: 'mallory' }, [work('dev', 'running')], 'dev close'],
    [{ kind: 'closed' }, both, 'dev cancel, reviewer close'],
    [{ kind: 'merged' }, both, 'dev close, reviewer close'],
    [{ kind: 'closed' }, [], 'No bot has work here.'],
    [{ kind: 'reopened' }, both, 'Reopening starts nothing; assign or mention a bot.'],
    [{ kind: 'assigned', whom: 'bob' }, [], 'bob is not a bot.'],
    [{ kind: 'labelled', label: 'bug' }, [], 'No agent\'s match_labels names "bug".'],
    [{ kind: 'pushed' }, [work('reviewer', 'cancelled')], 'No bot is reviewing it.'],
    [
      review('approved', 'Fine.'),
      both,
      "The review neither asks for changes on a bot's pull request nor mentions a bot.",
    ],
  ])('%j among %j gives: %s', (event, sessions, outcome) => expect(summary(event, { sessions })).toBe(outcome));
});
