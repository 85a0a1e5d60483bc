import type { Config } from '../config/config.ts';
import { LastingError, messageOf, OutageError } from '../core/errors.ts';
import { withMarker } from '../core/markdown.ts';
import { statusComment } from '../core/notices.ts';
import { backoffMs } from '../core/run.ts';
import { clip } from '../core/text.ts';
import { asAnyBot, forgeOf } from '../forge/bots.ts';
import { type Forge, ForgeRefusal, unless } from '../forge/client.ts';
import { createComment, deleteComment, editComment, isOwn, listComments, react } from '../forge/issues.ts';
import { getRepoById } from '../forge/repos.ts';
import { EDIT_GAP_MS, type Post, recordSent, recordTry, touchStatusComment, unsentPosts } from '../store/posts.ts';
import { getSession, renameRepo, type SessionRow } from '../store/sessions.ts';
import type { Store } from '../store/store.ts';
import { clearTrouble, raiseTrouble } from '../store/troubles.ts';
import { currentItem, getWorkItem, itemsIn, logItemEvent } from '../store/work-items.ts';
import { listingOf } from '../store/work-list.ts';
import type { Log } from '../tools/log.ts';
import { type Stoppable, startJobLoop, startLoop, stopAll } from '../tools/loop.ts';

const MAX_COMMENT_CHARS = 60_000;
const MAX_LOGGED_CHARS = 4000;
const MAX_RETRY_MS = 15_000;
const LIVE_UPDATE_MS = 20_000;

/** Its token is bad or missing, or its type has left the config. */
const cannotSignIn = (error: unknown) =>
  error instanceof ForgeRefusal ? error.status === 401 : error instanceof LastingError;

/** Sends the outbox to the forge: each post once, and a session's comments in order. */
export function startAnnouncer({ store, config, log }: { store: Store; config: Config; log: Log }): Stoppable {
  async function deliver(forge: Forge, repo: string, post: Post): Promise<number | null> {
    if (post.kind === 'reaction') return react(forge, repo, post, post.text).then(() => post.comment_id);
    const text = post.work_item_id ? statusComment(listingOf(store, getWorkItem(store, post.work_item_id))) : post.text;
    const body = withMarker(post.key, clip(text, MAX_COMMENT_CHARS));

    // An earlier try may have got through though its answer did not.
    const found =
      post.comment_id === null && post.tries > 0
        ? (await listComments(forge, repo, post.number)).filter((comment) => isOwn(forge, post.key, comment))
        : [];
    for (const { id } of found.slice(1)) await deleteComment(forge, repo, id);
    const id = post.comment_id ?? found[0]?.id;
    if (!id) return (await createComment(forge, repo, post.number, body)).id;
    // One that a person has deleted stays deleted.
    if (post.kind === 'status') await editComment(forge, repo, id, body).catch(unless(404));
    return id;
  }

  async function send(post: Post): Promise<void> {
    const session = getSession(store, post.session_id);
    const as = (forge: Forge) => deliver(forge, session.repo, post);
    const asItself = async () => as(forgeOf(config, session.type));
    recordTry(store, post, store.now() + Math.min(backoffMs(post.tries + 1), MAX_RETRY_MS));
    try {
      // A bot that cannot sign in cannot say so itself.
      const comment_id = await asItself().catch((error) => {
        if (cannotSignIn(error) && post.kind === 'comment') return asAnyBot(config, as);
        throw error;
      });
      recordSent(store, post, { comment_id, next_at: store.now() + EDIT_GAP_MS });
      clearTrouble(store, 'forge');
    } catch (error) {
      if (error instanceof OutageError) raiseTrouble(store, { name: 'forge', reason: messageOf(error) });
      // A bad token may be replaced, so those posts wait; so do those for a repository that has a new name.
      const mayWait = post.kind === 'comment' || (post.kind === 'status' && session.type in config.types);
      if (!(error instanceof LastingError) || (cannotSignIn(error) && mayWait) || (await followRename(session)))
        throw error;
      store.transaction(() => giveUp(post, session, messageOf(error)));
      log.warn({ workflow_id: session.key }, `A ${post.kind} could not be posted: ${messageOf(error)}`);
    }
  }

  function giveUp(post: Post, session: SessionRow, reason: string): void {
    recordSent(store, post, { comment_id: post.comment_id, error: reason });
    const item = currentItem(store, session);
    // It may be a question or a result, which nobody would otherwise see.
    if (item && post.kind === 'comment')
      logItemEvent(store, item, 'comment.refused', { reason, text: clip(post.text, MAX_LOGGED_CHARS) });
  }

  async function followRename({ repo_id, repo }: { repo_id: number; repo: string }): Promise<boolean> {
    const { full_name = repo } =
      (await asAnyBot(config, (forge) => getRepoById(forge, repo_id)).catch(() => null)) ?? {};
    store.transaction(() => renameRepo(store, repo_id, full_name));
    return full_name !== repo;
  }

  const outbox = startJobLoop('announcer', { everyMs: 500, limit: 4, log }, (jobs) => {
    const taken = new Set<string>();
    for (const post of unsentPosts(store)) {
      // Only new comments have an order; an edit or a reaction holds up nothing.
      const lane =
        post.kind === 'reaction' || post.comment_id !== null
          ? post.key
          : `${post.session_id}:${post.kind === 'status' && post.tries > 1}`;
      if (!taken.has(lane) && post.retry_at <= store.now()) jobs.offer(lane, () => send(post));
      taken.add(lane);
    }
  });
  store.changes.on('post', outbox.ring);

  const liveUsage = startLoop('live usage', LIVE_UPDATE_MS, log, () =>
    store.transaction(() => {
      for (const item of itemsIn(store, ['running'])) touchStatusComment(store, item);
    }),
  );
  return stopAll([outbox, liveUsage]);
}
