import { describe, expect, it } from 'vitest';
import { markStart, reviewsSince } from '../../api/relay/first-start.ts';
import { parseCommentCommand } from '../../core/parse-command.ts';
import { chooseSuggestions } from '../../core/review/apply.ts';
import { showDiff } from '../../core/review/diff-map.ts';
import { findingOf, selectFindings } from '../../core/review/findings.ts';
import { followLines, replaceLines } from '../../core/review/lines.ts';
import { linkedIssues } from '../../core/review/links.ts';
import { reasonNotToReview } from '../../core/review/unasked.ts';
import { findingComment, findingNumberIn } from '../../core/review/wording.ts';
import { route } from '../../core/routing/route.ts';
import { configWith } from '../support/config-files.ts';
import { HOST, installation, says } from '../support/ledger.ts';

const REVIEW = { by: 'reviewer', since: 100, opened_at: 200, skip_authors: ['renovate'], is_reviewed: false };
const reviewer = (more = {}) => ({ type: 'reviewer', status: 'completed', was_asked: false, ...more });

function routed(event, context = {}) {
  const types = ['boss', 'dev', 'reviewer'].map((name) => ({
    ...{ name, forgejo_user: name, reads_only: name === 'reviewer', labels: [] },
    triggers: { mention: true, push: true },
  }));
  const isWriter = (login) => ['alice', 'renovate'].includes(login);
  const scene: any = { is_pull: true, opened_by: 'alice', types, sessions: [], isWriter, ...context };
  const routing = route({ source: 'timeline', id: '1', at: 300, actor: 'alice', text: '', ...event }, scene);
  if (typeof routing === 'string') return routing;
  return routing.map(({ type, command, refusal }: any) => refusal ?? `${type} ${command.cause ?? command.kind}`).join();
}

describe('a review that nobody asked for', () => {
  const draft = { objection: 'It is a draft.' };
  it.each([
    [{ kind: 'opened' }, {}, [], 'reviewer auto_review'],
    [{ kind: 'left_draft' }, { opened_at: 0 }, [], 'reviewer auto_review'],
    [{ kind: 'retitled' }, {}, [], 'reviewer auto_review'],
    [{ kind: 'retitled' }, {}, [reviewer()], 'reviewer auto_review'],
    [{ kind: 'retitled' }, draft, [], 'is a draft'],
    [{ kind: 'retitled' }, { opened_at: 0 }, [], 'before reviews were turned on'],
    [{ kind: 'retitled' }, { is_reviewed: true }, [reviewer()], 'has been reviewed'],
    [{ kind: 'retitled' }, {}, [reviewer({ status: 'running' })], 'not a request'],
    [{ kind: 'pushed' }, {}, [], 'reviewer auto_review'],
    [{ kind: 'pushed' }, { opened_at: 0 }, [reviewer()], 'reviewer auto_review'],
    [{ kind: 'opened', text: '@reviewer look' }, {}, [], 'reviewer mention'],
    [{ kind: 'opened', text: '@dev look' }, {}, [], 'dev mention,reviewer auto_review'],
    [{ kind: 'pushed' }, draft, [reviewer({ was_asked: true })], 'reviewer push'],
    [{ kind: 'pushed' }, draft, [reviewer()], 'is a draft'],
    [{ kind: 'opened', at: 99 }, {}, [], 'before reviews were turned on'],
    [{ kind: 'pushed' }, { opened_at: 0 }, [], 'before reviews were turned on'],
    [{ kind: 'pushed' }, { is_reviewed: true }, [reviewer({ was_asked: true })], 'has been reviewed'],
    [{ kind: 'pushed' }, {}, [reviewer({ status: 'cancelled' })], 'was cancelled'],
    [{ kind: 'pushed', actor: 'Renovate' }, {}, [reviewer()], 'skip_authors'],
    [{ kind: 'pushed', actor: 'mallory' }, {}, [reviewer()], 'not a writer'],
    [{ kind: 'pushed', actor: 'dev' }, {}, [reviewer()], "A bot's push"],
  ])('after %j, with %j and %j: %s', (event, review, sessions, outcome) => {
    const said = routed(event, { review: { ...REVIEW, ...review }, sessions });
    expect(said).toEqual(/^(dev|reviewer) /.test(outcome) ? outcome : expect.stringContaining(outcome));
  });

  it.each([{ kind: 'opened' }, { kind: 'left_draft' }, { kind: 'pushed' }, { kind: 'comment', text: '/apply' }])(
    'is not started by %j under a config that does not name a reviewer',
    (event) => expect(routed(event)).toMatch(/mentions no bot|not a request|No bot is reviewing/),
  );

  it.each([
    [{}, {}, undefined],
    [{}, { is_open: false }, 'closed'],
    [{}, { is_by_writer: false }, 'only when a writer asks'],
    [{}, { is_draft: true }, 'draft'],
    [{ drafts: true }, { is_draft: true }, undefined],
    [{ skip_authors: ['ALICE'] }, {}, 'skip_authors'],
    [{ skip_labels: ['no review'] }, { labels: ['No Review'] }, 'skip_labels'],
    [{ ignore_paths: ['docs/'] }, { paths: ['docs/a.md'] }, 'ignore_paths'],
    [{ ignore_paths: ['docs/'] }, { paths: ['docs/a.md', 'a.js'] }, undefined],
  ])('is filtered by %j for %j: %s', (settings, pull, reason) => {
    const facts = { author: 'alice', is_by_writer: true, is_open: true, is_draft: false, labels: [], ...pull };
    expect(reasonNotToReview(settings, facts)).toEqual(reason && expect.stringContaining(reason));
  });

  it('is one for all the pushes that are reported before it is posted', async () => {
    const site = installation();
    const pull = site.issue({ type: 'reviewer' });
    const push = { kind: 'request', cause: 'auto_review', text: 'Review.' };
    pull.send(push);
    await pull.run();
    pull.send(push);
    pull.store(push);
    site.clock.now += 1000;
    const review = { commit: 'a', findings: [], fixed: [], last_shown: 0 };
    await site.ledger.recordReview(pull.lease, review);
    pull.handle();
    expect(pull.unread()).toEqual([]);
    pull.send(push);
    expect(pull.unread()).toEqual(['Review.']);
  });

  it('counts from when the key was last turned on', () => {
    const { store, config, clock } = installation();
    const start = clock.now;
    const [on, forge]: any = [{ review: { by: 'reviewer' } }, { lastDate: 0, lastAnswerAt: 0 }];
    const since = [{}, { 'acme/*': on }, { 'acme/*': on }, { 'acme/widgets': on }, {}, { '*': on }].map((repos) => {
      markStart({ store, config: { ...config, repos } });
      const seconds = (reviewsSince(store, forge, 'acme/widgets') - start) / 1000;
      clock.now += 1000;
      return seconds;
    });
    expect(since).toEqual([0, 1, 1, 1, 4, 5]);
  });

  it.each([
    ['reveiwer', /repos.*review\.by: there is no type "reveiwer"/],
    ['dev', /can run and change code/],
  ])('cannot be given to %s', (by, fault) =>
    expect(() => configWith({ repos: { '*': { review: { by } } } })).toThrow(fault),
  );
});

describe('findings', () => {
  const finding = (line, severity = 'important', more = {}): any => ({
    ...{ path: 'a.js', line, end_line: line, severity, text: `About ${line}.` },
    ...more,
  });
  const open = (number, line, now, more = {}) =>
    finding(line, 'important', { number, now: now && { line: now, end_line: now }, ...more });

  it('are ranked, and nits are bounded together with the open ones', () => {
    const all = [
      finding(1, 'nit'),
      finding(2, 'nit'),
      finding(3, 'nit'),
      finding(4),
      finding(5, 'blocking'),
      finding(4),
    ];
    const { findings, nits_left_out } = selectFindings(all, [open(1, 9, 9, { severity: 'nit' })]);
    expect([findings.map(({ line }) => line), nits_left_out]).toEqual([[5, 4, 1, 2], 1]);
  });

  it.each([
    ['other words on the line where it now is', finding(7), open(1, 5, 7), 0],
    ['the same words, after its line has changed', finding(8, 'important', { text: 'about 5' }), open(1, 5, null), 0],
    ['something graver on the same line', finding(7, 'blocking'), open(1, 5, 7), 1],
    ['the same words about another line', finding(9, 'important', { text: 'About 5.' }), open(1, 5, 7), 1],
    ['the same line of another file', finding(7, 'important', { path: 'b.js' }), open(1, 5, 7), 1],
  ])('are not repeated: %s', (_name, again, earlier, count) =>
    expect(selectFindings([again], [earlier]).findings).toHaveLength(count),
  );

  it('are fixed only if they were open', () =>
    expect(selectFindings([], [open(1, 5, 5), open(2, 6, 6)], [2, 7])).toMatchObject({
      fixed: [{ number: 2 }],
      still_open: [{ number: 1 }],
    }));

  it.each([
    [{ replacement: 'x\r\ny\r\n' }, { original: ['b'], replacement: ['x', 'y'] }],
    [
      { replacement: '', end_line: 3 },
      { original: ['b', 'c'], replacement: [] },
    ],
    [{ replacement: 'b' }, undefined],
    [{ replacement: 'x', end_line: 4 }, undefined],
    [{ replacement: 'x', end_line: 1 }, undefined],
    [{ replacement: 'x\ry' }, undefined],
    [{ replacement: 'x'.repeat(7000) }, undefined],
  ])('keep a replacement only if it can be shown and applied: case %#', (more, suggestion) =>
    expect(findingOf({ path: 'a.js', line: 2, text: '', ...more }, ['a', 'b', 'c']).suggestion).toEqual(suggestion),
  );

  it('are numbered once, after those that the forge shows', async () => {
    const { ledger, running } = installation();
    const { lease } = await running();
    for (const last_shown of [4, 6]) {
      const review = { commit: 'a', findings: [finding(1), finding(2)], fixed: [], last_shown };
      expect(await ledger.recordReview(lease, review)).toMatchObject([{ number: 5 }, { number: 6 }]);
    }
  });

  it('show all of a suggestion as code', () => {
    const suggestion = { original: ['a'], replacement: ['```', '@alice \u202e'] };
    const comment = findingComment(finding(1, 'nit', { number: 12, suggestion }));
    expect(comment).toContain('````diff\n-a\n+```\n+@alice \\u{202e}\n````');
    expect(findingNumberIn(comment)).toBe(12);
  });
});

describe('lines', () => {
  it.each([
    ['@@ -4,0 +5,2 @@', 7],
    ['@@ -5,0 +6 @@', null],
    ['@@ -6,0 +7 @@', 5],
    ['@@ -1,2 +0,0 @@\n@@ -7 +5 @@', 3],
    ['@@ -6 +6 @@', null],
    ['@@ -1,9 +0,0 @@', null],
  ])('5 and 6 are followed through %j', (diff, line) =>
    expect(followLines(diff, { line: 5, end_line: 6 })).toEqual(line && { line, end_line: line + 1 }),
  );

  it.each([
    ['a\r\nb\r\n', 1, ['x', 'y'], 'x\r\ny\r\nb\r\n'],
    ['a\r\nb', 2, ['x', 'y'], 'a\r\nx\r\ny'],
    ['\xef\xbb\xbfa\n\xe9\n', 1, ['é'], '\xef\xbb\xbf\xc3\xa9\n\xe9\n'],
    ['a\nb\n', 1, [], 'b\n'],
  ])('are replaced in %j, and all other bytes stay', (file, line, replacement, result) =>
    expect(replaceLines(Buffer.from(file, 'latin1'), [{ line, end_line: line, replacement }]).toString('latin1')).toBe(
      result,
    ),
  );
});

it('gives a huge diff as a map with the most relevant files, and says what is missing', () => {
  const paths = ['yarn.lock', 'README.md', 'test/a.js', 'src/a.js', 'docs/found.md'];
  const files = [...paths, ...Array.from({ length: 300 }, (_, at) => `vendor/${at}`)].map((path) => ({
    ...{ path, added: 1, removed: 0 },
    patch: `diff ${path}`.padEnd(10_000, '.'),
  }));
  const text = showDiff(files, ['docs/found.md'], { maxChars: 30_000, diffFile: 'DIFF', mapFile: 'MAP' });
  expect(text).toMatch(/2 of its 305 files\. All are in DIFF[\s\S]*105 more are listed in MAP/);
  expect(text).toContain('docs/found.md (shown)\n+1 -0 src/a.js (shown)\n+1 -0 test/a.js\n+1 -0 README.md\n');
  expect(text.length).toBeLessThan(30_000);
});

it.each([
  ['See #3. Fixes: #4, closes acme/widgets#5', [4, 5]],
  ['See #3 and https://forge.example/Acme/widgets/issues/6, but not #9', [3, 6]],
  ['Fixes other/repo#3, `#4` and &#38;', []],
])('finds the issues that %j links', (text, numbers) =>
  expect(linkedIssues('acme/widgets', 9, [text])).toEqual(numbers),
);

describe('/apply', () => {
  it.each([
    ['/apply', 'thread'],
    ['@dev /Apply ALL.', 'all'],
    ['/apply #2, 3 and `4` please', [2, 3, 4]],
    ['/apply all but 2', undefined],
    ['/apply 2-4', undefined],
  ])('reads %j', (text, target) =>
    expect(parseCommentCommand(text)).toMatchObject(target ? { kind: 'apply', target } : { kind: 'invalid' }),
  );

  it.each([
    [{}, {}, 'dev apply'],
    [{ text: '@boss /apply' }, {}, 'boss apply'],
    [{ text: '@reviewer /apply' }, {}, 'dev apply'],
    [{}, { sessions: [{ type: 'boss', owns_pull: true }] }, 'boss apply'],
    [{ edited: true }, {}, 'dev invalid'],
    [{}, { appliers: [], sessions: [reviewer()] }, 'reviewer invalid'],
    [{ actor: 'mallory' }, {}, 'mallory is not a writer'],
    [{ actor: 'reviewer' }, {}, "A bot's comment"],
  ])('as %j in %j goes to: %s', (comment, context, outcome) =>
    expect(
      routed({ kind: 'comment', text: '/apply', ...comment }, { appliers: ['dev', 'boss'], ...context }),
    ).toContain(outcome),
  );

  it('takes with `all` no suggestion that came after it', () => {
    const findings: any = [1, 2].map((number) => ({ number, created_at: number, state: 'open', suggestion: {} }));
    expect(chooseSuggestions(findings, 'all', 1).chosen).toMatchObject([{ number: 1 }]);
  });

  it("waits for the agent's run, is no message for it, and is answered once", async () => {
    const { ledger, running } = installation();
    const issue = await running();
    const { id: trigger_id } = issue.send({ kind: 'apply', target: [1] });
    await issue.end(says('task.completed'));
    expect([issue.status(), issue.unread()]).toEqual(['running', []]);

    await issue.run();
    const { lease, applies } = await ledger.takeLease(issue.item().id, HOST);
    expect(applies.requests).toMatchObject([{ trigger_id, target: [1] }]);
    for (const text of ['Applied.', 'Again.']) await ledger.finishApply(lease, { trigger_id, text, is_posted: false });
    issue.settle({ kind: 'completed', told: true }, issue.attempt.id);
    expect([issue.status(), issue.comments().at(-1)]).toEqual(['completed', 'Applied.']);
  });

  it('answers no question', async () => {
    const issue = await installation().running();
    await issue.end(says('clarification.requested'));
    issue.send({ kind: 'apply', target: 'all' });
    expect([issue.status(), issue.comments().at(-1)]).toEqual([
      'waiting_input',
      expect.stringContaining('when it goes on'),
    ]);
  });
});
