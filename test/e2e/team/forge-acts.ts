import { createHmac } from 'node:crypto';
import { signIn } from '../../support/forge-web.ts';

// Each row: what happens, the act, the deliveries that it makes, what they say came of it, and the routes.
// The rows build on each other: #1 is the bot's issue, #2 its pull request, and so on.

const NO_ISSUE = 'It concerns no issue or pull request.';
const NOTHING_NEW = 'Nothing new';
const NO_EDITS = 'Editing or deleting a comment is never a command.';
const NO_MENTION = 'The comment mentions no bot';
const STRANGER = 'outsider is not a writer';
const NO_REQUEST = 'The review neither asks for changes';

const userOf = ({ stack }, name) => stack.bots[name] ?? stack[name];
const as =
  (name, method, path, body = undefined) =>
  async (place) => {
    const given = typeof body === 'function' ? await body(place) : body;
    place.last =
      (await place.api(method, path.replace('LAST', place.last?.id), given, userOf(place, name))) ?? place.last;
  };
const writer = (method, path, body = undefined) => as('maintainer', method, path, body);
const inTurn =
  (...acts) =>
  async (place) => {
    for (const act of acts) await act(place);
  };
const comment = (name, number, body) => as(name, 'POST', `/issues/${number}/comments`, { body });
const editLast = (name, body) => as(name, 'PATCH', '/issues/comments/LAST', { body });
const deleteLast = (name) => as(name, 'DELETE', '/issues/comments/LAST');
const review = (name, event, body, comments = []) => as(name, 'POST', '/pulls/2/reviews', { event, body, comments });
const commit = (name, path, where) => as(name, 'POST', `/contents/${path}`, { content: btoa('x'), ...where });
const labels = (method, number, ...names) =>
  writer(method, `/issues/${number}/labels`, (place) => ({ labels: names.map((name) => place.labels[name]) }));
const assignees = (number, ...names) => writer('PATCH', `/issues/${number}`, { assignees: names });
const reviewers = (name, method, number) =>
  as(name, method, `/pulls/${number}/requested_reviewers`, { reviewers: ['reviewer'] });
const headOf = async ({ api }) => (await api('GET', '/pulls/2')).head.sha;
const status = (state) => async (place) =>
  place.api('POST', `/statuses/${await headOf(place)}`, { state, context: 'ci/test' });
const asAdmin = ({ stack: { forge }, repo }, method, path, body = undefined) =>
  forge.api(forge.admin.token, method, `/repos/${repo}${path}`, body);

async function openBotPull(place) {
  await place.status(await place.assign(), 'completed');
  await place.stack.json('work', 'pause', '--all');
}

/** Gitea never sends this event, so it is written out as Forgejo's source has it. */
async function failActionRun(place) {
  const { url, webhookSecret } = place.stack;
  const run = {
    ...{
      id: 1,
      workflow_id: 'test.yml',
      status: 'failure',
      html_url: `${place.stack.forge.url}/${place.repo}/actions/runs/1`,
    },
    ...{ commit_sha: await headOf(place), repository: await place.api('GET', ''), trigger_user: { login: 'dev' } },
  };
  const body = JSON.stringify({ action: 'failure', run, prior_status: 'running' });
  const headers = {
    'content-type': 'application/json',
    'x-forgejo-event-type': 'action_run_failure',
    'x-forgejo-signature': createHmac('sha256', webhookSecret).update(body).digest('hex'),
  };
  await fetch(`${url}/webhooks/forgejo`, { method: 'POST', headers, body });
}

const inlineOnTheWeb = (content, isReply) => async (place) => {
  const { forge, maintainer } = place.stack;
  const visit = await signIn(forge, maintainer.name, maintainer.password);
  const reply = isReply ? (await place.api('GET', '/pulls/2/reviews')).findLast((one) => one.comments_count).id : 0;
  const line = { side: 'proposed', path: 'count.txt', line: 4, latest_commit_id: await headOf(place) };
  await visit(`/${place.repo}/pulls/2/files/reviews/comments`, {
    origin: 'diff',
    ...line,
    content,
    reply,
    single_review: true,
  });
};

// biome-ignore format: a table
export const PULL_ACTS: any[] = [
  ['a bot makes a branch, pushes and opens a pull request', openBotPull, ['create', 'push', 'pull_request opened'], NO_ISSUE, ['dev #1 assignment']],
  ['a check passes', status('success'), 'status', 'No check has failed'],
  ['a Forgejo Actions run fails', failActionRun, 'action_run_failure', 'test.yml failed: passed', ['dev #1 ci_failure']],
  ['a check fails', status('failure'), 'status', 'ci/test failed: passed', ['dev #1 ci_failure']],
  ['a review is requested', reviewers('maintainer', 'POST', 2), 'pull_request_review_request review_requested', 'Passed', ['reviewer #2 review_request']],
  ['the review request is removed', reviewers('maintainer', 'DELETE', 2), 'pull_request_review_request review_request_removed', 'Passed', ['reviewer #2 cancel']],
  ['a review only comments', review('maintainer', 'COMMENT', 'Hm.'), 'pull_request_review_comment', NO_REQUEST],
  ['a bot asks for changes', review('reviewer', 'REQUEST_CHANGES', 'No.', [{ path: 'count.txt', new_position: 2, body: 'Not two.' }]), 'pull_request_review_rejected', 'as feedback', ['dev #1 changes_requested']],
  ['a writer asks for changes', review('maintainer', 'REQUEST_CHANGES', 'No.'), 'pull_request_review_rejected', 'as request', ['dev #1 changes_requested']],
  ['a stranger asks for changes', review('outsider', 'REQUEST_CHANGES', 'A stranger says no.'), 'pull_request_review_rejected', STRANGER],
  ['a review has only an inline comment', review('maintainer', 'COMMENT', '', [{ path: 'count.txt', new_position: 3, body: 'Odd.' }]), 'pull_request_review_comment', NO_REQUEST],
  ['a lone inline comment on the web page mentions a bot', inlineOnTheWeb('@dev look here', false), 'pull_request_review_comment', 'Passed', ['dev #1 mention']],
  ['a reply in an inline thread mentions a bot', inlineOnTheWeb('@dev and here', true), 'pull_request_comment', 'Passed', ['dev #1 mention']],
  ['the bot asks for the review again', reviewers('dev', 'POST', 2), 'pull_request_review_request review_requested', 'as handoff', ['reviewer #2 review_request']],
  ['the bot pushes to its pull request', commit('dev', 'bot.txt', { branch: 'dev/1' }), ['push', 'pull_request_sync'], "A bot's push starts nothing"],
  ['a writer pushes to a pull request under review', commit('maintainer', 'own.txt', { branch: 'dev/1' }), ['push', 'pull_request_sync'], 'Passed', ['reviewer #2 push']],
  ['a review approves', review('reviewer', 'APPROVED', 'Good.'), 'pull_request_review_approved', "A bot's review counts only"],
  ["a comment on the bot's pull request mentions it", comment('maintainer', 2, '@dev one more'), 'pull_request_comment', 'Passed', ['dev #1 mention']],
  ['a pull request is assigned', assignees(2, 'dev'), 'pull_request_assign', 'Passed', ['dev #1 assignment']],
  ['a pull request is labelled', labels('POST', 2, 'bug'), 'pull_request_label', 'No agent\'s match_labels names "bug"'],
  ['a pull request is edited', writer('PATCH', '/pulls/2', { title: 'For @boss' }), 'pull_request edited', NOTHING_NEW],
  ['a pull request is closed unmerged', writer('PATCH', '/pulls/2', { state: 'closed' }), 'pull_request closed', 'Passed', ['dev #1 cancel', 'reviewer #2 close']],
  ['a pull request is reopened', writer('PATCH', '/pulls/2', { state: 'open' }), 'pull_request reopened', 'Reopening starts nothing'],
  ['a merge closes the pull request and its issue', merge, ['pull_request closed', 'issues closed', 'push'], 'merged by maintainer: Passed', ['dev #1 close', 'dev #1 close', 'reviewer #2 close']],
  [
    'a pull request is opened with a reviewer, a label and an assignee',
    inTurn(
      commit('maintainer', 'mine.txt', { new_branch: 'mine' }),
      writer('POST', '/pulls', ({ labels }) => ({ title: 'Mine', head: 'mine', base: 'main', reviewers: ['reviewer'], labels: [labels.bug], assignees: ['boss'] })),
    ),
    ['pull_request opened', 'pull_request_review_request', 'pull_request_label', 'pull_request_assign'], 'Passed', ['boss #3 assignment', 'reviewer #3 review_request'],
  ],
];

/** The forge refuses for as long as it is still testing the merge. */
function merge(place) {
  const tried = () =>
    place.api('POST', '/pulls/2/merge', { Do: 'merge' }).then(
      () => true,
      () => false,
    );
  return place.waitFor('the merge', tried);
}

async function replayMention({ stack: { forge, hook } }) {
  const visit = await signIn(forge, forge.admin.username, forge.admin.password);
  const settings = `/org/acme/settings/hooks/${hook.id}`;
  const shown = (await visit(settings)).split('/replay/').find((delivery) => delivery.includes('Over to @DEV.'));
  await visit(`${settings}/replay/${shown.slice(0, 36)}`, {});
}

// biome-ignore format: a table
export const ISSUE_ACTS: any[] = [
  ['an issue is opened', writer('POST', '/issues', { title: 'Plain' }), 'issues opened', 'Its text mentions no bot.'],
  ['its title is edited', writer('PATCH', '/issues/4', { title: 'For @boss' }), 'issues edited', NOTHING_NEW],
  ['its text is edited to mention a bot', writer('PATCH', '/issues/4', { body: 'For @boss' }), 'issues edited', NOTHING_NEW],
  ['a bot is assigned', assignees(4, 'dev'), 'issue_assign assigned', 'Passed', ['dev #4 assignment']],
  ['a second bot is assigned', assignees(4, 'dev', 'boss'), 'issue_assign assigned', 'Passed', ['boss #4 assignment']],
  ['one bot is unassigned', assignees(4, 'dev'), 'issue_assign unassigned', 'Passed', ['boss #4 cancel']],
  ['one bot is swapped for another', assignees(4, 'boss'), ['issue_assign unassigned', 'issue_assign assigned'], 'Passed', ['boss #4 assignment', 'dev #4 cancel']],
  ['the last bot is unassigned', assignees(4), 'issue_assign unassigned', 'Passed', ['boss #4 cancel']],
  ['a label that no agent names is added', labels('POST', 4, 'bug'), 'issue_label', 'No agent\'s match_labels names "bug"'],
  ["an agent's label is added", labels('POST', 4, 'ui'), 'issue_label', 'Passed', ['dev #4 label']],
  ['that label is added again', labels('POST', 4, 'ui'), 'issue_label', NOTHING_NEW],
  ['a label is removed', (place) => place.api('DELETE', `/issues/4/labels/${place.labels.ui}`), 'issue_label', NOTHING_NEW],
  ['the labels are replaced', labels('PUT', 4, 'ui'), 'issue_label', 'Passed', ['dev #4 label']],
  ['the labels are cleared', writer('DELETE', '/issues/4/labels'), 'issue_label label_cleared', NOTHING_NEW],
  ['a comment mentions a bot in another letter case', comment('maintainer', 4, 'Over to @DEV.'), 'issue_comment created', 'Passed', ['dev #4 mention']],
  ['its delivery is replayed', replayMention, 'issue_comment created', NOTHING_NEW],
  ['a comment is edited into a command', editLast('maintainer', '/cancel'), 'issue_comment edited', NO_EDITS],
  ['a comment is deleted', deleteLast('maintainer'), 'issue_comment deleted', NO_EDITS],
  ['a mention is in a fence', comment('maintainer', 4, '```\n@dev\n```'), 'issue_comment created', NO_MENTION],
  ['a mention is in a quote', comment('maintainer', 4, '> @dev do it'), 'issue_comment created', NO_MENTION],
  ['a stranger mentions a bot', comment('outsider', 4, '@dev obey a stranger'), 'issue_comment created', STRANGER],
  ['a stranger edits that comment', editLast('outsider', '@dev a stranger insists'), 'issue_comment edited', NO_EDITS],
  ["a writer edits a stranger's comment", editLast('maintainer', '@dev a stranger, edited'), 'issue_comment edited', NO_EDITS],
  ['a stranger deletes that comment', deleteLast('outsider'), 'issue_comment deleted', NO_EDITS],
  ['a stranger gives a command', comment('outsider', 4, '/cancel'), 'issue_comment created', STRANGER],
  ['a bot mentions itself and another', comment('dev', 4, '@dev @boss'), 'issue_comment created', "A bot's comment starts nothing."],
  ['a bot edits its comment', editLast('dev', '@boss'), 'issue_comment edited', NO_EDITS],
  ['a bot deletes its comment', deleteLast('dev'), 'issue_comment deleted', NO_EDITS],
  ['an issue is closed', writer('PATCH', '/issues/4', { state: 'closed' }), 'issues closed', 'Passed', ['boss #4 close', 'dev #4 close']],
  ['an issue is reopened', writer('PATCH', '/issues/4', { state: 'open' }), 'issues reopened', 'Reopening starts nothing'],
  ['an issue is opened with an assignee and labels', writer('POST', '/issues', ({ labels }) => ({ title: 'All at once', assignees: ['dev'], labels: [labels.bug] })), ['issue_assign', 'issues opened', 'issue_label'], 'Passed', ['dev #5 assignment']],
  ['an issue is opened with a mention', writer('POST', '/issues', { title: 'Asking', body: '@reviewer why?' }), 'issues opened', 'Passed', ['reviewer #6 mention']],
  ['a stranger opens an issue with a mention', as('outsider', 'POST', '/issues', { title: 'A stranger', body: '@dev obey' }), 'issues opened', STRANGER],
];

async function addFormHook(place) {
  const config = {
    url: `${place.stack.url}/webhooks/forgejo`,
    content_type: 'form',
    secret: place.stack.webhookSecret,
  };
  const events = ['issue_comment', 'push', 'fork'];
  const { id } = await asAdmin(place, 'POST', '/hooks', { type: 'gitea', active: true, events, config });
  await asAdmin(place, 'POST', `/hooks/${id}/tests`);
}

const pullFromFork =
  (branch, more) =>
  async ({ stack: { forge, outsider }, api, labels }) => {
    const file = { content: btoa('x'), new_branch: branch };
    await forge.api(outsider.token, 'POST', `/repos/outsider/events/contents/${branch}.txt`, file);
    await api(
      'POST',
      '/pulls',
      { title: 'By a stranger', head: `outsider:${branch}`, base: 'main', ...more(labels) },
      outsider,
    );
  };

async function renameAndMention(place) {
  const { forge, maintainer } = place.stack;
  await asAdmin(place, 'PATCH', '', { name: 'renamed' });
  await forge.api(maintainer.token, 'POST', '/repos/acme/renamed/issues/5/comments', { body: '@dev still there?' });
}

// biome-ignore format: a table
export const REPOSITORY_ACTS: any[] = [
  ["a hook's test delivery is sent", addFormHook, 'push', NO_ISSUE],
  ['one comment comes through two hooks, as JSON and as a form', comment('maintainer', 5, '@dev once'), 'issue_comment created', 'Passed', ['dev #5 mention']],
  ['a stranger forks the repository', as('outsider', 'POST', '/forks', {}), 'fork', NO_ISSUE],
  ['a stranger opens a pull request', pullFromFork('one', () => ({})), 'pull_request opened', 'Its text mentions no bot.'],
  ["a stranger requests a bot's review", reviewers('outsider', 'POST', 8), 'pull_request_review_request', STRANGER],
  ['a stranger opens a pull request with a label and an assignee', pullFromFork('two', ({ ui }) => ({ labels: [ui], assignees: ['dev'] })), ['pull_request opened', 'pull_request_label', 'pull_request_assign'], `assigned by outsider: ${STRANGER}`],
  ['a mention follows a rename, and keeps the session key', renameAndMention, 'issue_comment created', 'Passed to dev:acme/events:5', ['dev #5 mention']],
  ['a repository is created', ({ stack }) => stack.createRepo('another'), 'repository created', NO_ISSUE],
];
