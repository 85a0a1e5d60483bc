import { inert, withMarker } from '../../core/markdown.ts';
import { sameName } from '../../core/names.ts';
import { isDraftTitle, type PullText, pullBody, pullTitle } from '../../core/notices.ts';
import { personOf } from '../../core/session.ts';
import { type Forge, unless } from '../../forge/client.ts';
import { isOwn } from '../../forge/issues.ts';
import type { Pull } from '../../forge/models.ts';
import { createPull, editPull, findOpenPull, getPull, listReviews, requestReview } from '../../forge/pulls.ts';
import type { Bench } from '../sandbox/open-sandbox.ts';
import type { Publisher } from './permit.ts';

export interface Proposal extends Omit<PullText, 'subject'> {
  repo: string;
  head: string;
  isDraft: boolean;
}

/**
 * Opens the session's pull request, or brings its open one up to date. `isFresh` says that its text is this attempt's.
 * Null when it has just been closed or merged, which ends the work.
 */
export async function proposePull(
  publisher: Publisher,
  { workspace: { forge }, footing }: Bench,
  proposal: Proposal,
): Promise<{ pull: Pull; isFresh: boolean } | null> {
  const { host, briefing } = publisher;
  const { session, lease } = briefing;
  const { repo, isDraft, message } = proposal;
  const key = `pull:${lease.attempt_id}`;
  const subject = { number: session.number ?? 0, is_pull: session.is_pull === 1 };
  const text = {
    title: pullTitle(inert(message?.title || session.title), isDraft),
    body: withMarker(key, pullBody({ ...proposal, subject })),
  };

  const known = session.pull_number ? await getPull(forge, repo, session.pull_number).catch(unless(404)) : null;
  if (known?.state === 'closed' && session.pull_state === 'open') return null;
  const created =
    known?.state === 'open'
      ? null
      : await createPull(forge, repo, { ...text, head: footing.branch, base: footing.base.name });
  let pull = created ?? (known?.state === 'open' ? known : await findOpenPull(forge, repo, footing.branch));
  if (!pull) throw new Error(`The forge says that ${footing.branch} has a pull request, but lists none.`);
  await host.ledger.recordPull(lease, { number: pull.number, url: pull.html_url });

  // People may have edited a finished pull request's text, so only a draft's is replaced.
  if (!created && isDraftTitle(pull.title))
    pull = await editPull(forge, repo, pull.number, message ? text : { title: pullTitle(pull.title, isDraft) });
  else if (!created && isDraft) pull = await editPull(forge, repo, pull.number, { title: pullTitle(pull.title, true) });

  const isFresh = isOwn(forge, key, pull);
  if (!isDraft) await askForReviews(publisher, forge, pull, { ...proposal, isFresh, isNew: created !== null });
  return { pull, isFresh };
}

async function askForReviews(
  { host, briefing }: Publisher,
  forge: Forge,
  pull: Pull,
  state: Proposal & { isFresh: boolean; isNew: boolean },
): Promise<void> {
  const { types } = host.config;
  const { repo, head, isFresh, isNew } = state;
  const reviews = isNew ? [] : await listReviews(forge, repo, pull.number);
  const by = (login: string) =>
    reviews.filter(({ user, state }) => sameName(user?.login ?? '', login) && state !== 'PENDING');

  const requester = personOf(briefing.item.requester);
  const bot = types[types[briefing.agent.type]?.reviewer ?? '']?.forgejo_user;
  const askedForChanges = (login: string) => by(login).at(-1)?.state === 'REQUEST_CHANGES';
  const wanted = [requester && (isFresh || askedForChanges(requester)) && requester, bot];
  // Asking again for a commit that has been reviewed would start the same review twice.
  for (const login of wanted) {
    if (login && !by(login).some(({ commit_id }) => commit_id === head))
      await requestReview(forge, repo, pull.number, login).catch(unless(403, 404, 422));
  }
}
