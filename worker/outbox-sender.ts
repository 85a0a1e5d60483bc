import type { Config } from '../config/config.ts';
import { DatabaseOutageError, LastingError, messageOf, OutageError } from '../core/errors.ts';
import { issueRef } from '../core/ledger.ts';
import { withMarker } from '../core/markdown.ts';
import { backoffMs } from '../core/run.ts';
import { clip } from '../core/text.ts';
import { asAnyBot, forgeOf } from '../forge/bots.ts';
import { type Forge, ForgeRefusal, unless } from '../forge/client.ts';
import { createComment, deleteComment, editComment, getIssue, isOwn, listComments, react } from '../forge/issues.ts';
import { expectLateWrite } from '../forge/late-writes.ts';
import { getRepoById } from '../forge/repos.ts';
import { EDIT_GAP_MS, type Post, recordSent, recordTry, touchStatusComment, unsentPosts } from '../store/outbox.ts';
import { clearIncident, raiseIncident } from '../store/queue/incidents.ts';
import type { Store } from '../store/store.ts';
import { getSession, renameRepo, type SessionRow } from '../store/work/sessions.ts';
import { currentItem, itemsIn, logItemEvent } from '../store/work/work-items.ts';
import type { Log } from '../tools/log.ts';
import { type Stoppable, startJobLoop, startLoop, stopAll } from '../tools/loop.ts';
import { sendStatus } from './send-status.ts';

const MAX_COMMENT_CHARS = 60_000;
const MAX_LOGGED_CHARS = 4000;
const MAX_RETRY_MS = 15_000;
/** An outage counts for no more tries than this, so any beyond it are the post's own fault. */
const MAX_TRIES_IN_OUTAGE = 5;
/** From here on a post that keeps failing no longer blocks later ones. */
const OVERTAKEN_AFTER_TRIES = 8;
/** About an hour of tries. */
const MAX_TRIES = 240;
const LIVE_UPDATE_MS = 20_000;

/** Its token is bad or missing, or its type has left the config. */
const cannotSignIn = (error: unknown) =>
  error instanceof ForgeRefusal ? error.status === 401 : error instanceof LastingError;

/** Posts with the same ordering key are sent in order. Only new comments share one. */
function orderingKeyOf({ key, kind, comment_id, session_id, tries }: Post): string {
  if (kind === 'reaction' || comment_id !== null || tries >= OVERTAKEN_AFTER_TRIES) return key;
  return `${session_id}:${kind === 'status' && tries > 1}`;
}

/** Sends the outbox to the forge: each post once, and a session's comments in order. */
export function startOutboxSender({ store, config, log }: { store: Store; config: Config; log: Log }): Stoppable {
  async function deliver(forge: Forge, repo: string, post: Post): Promise<number | null> {
    if (post.kind === 'reaction') return react(forge, repo, post, post.text).then(() => post.comment_id);
    if (post.kind === 'status') return sendStatus({ store, config }, forge, repo, post);
    const body = withMarker(post.key, clip(post.text, MAX_COMMENT_CHARS));

    // An earlier try may have got through though its answer did not.
    const found =
      post.comment_id === null && post.tries > 0
        ? (await listComments(forge, repo, post.number)).filter((comment) => isOwn(forge, post.key, comment))
        : [];
    for (const { id } of found.slice(1)) await deleteComment(forge, repo, id);
    const id = post.comment_id ?? found[0]?.id;
    // One that a person has deleted stays deleted.
    if (id && post.version > 1) await editComment(forge, repo, id, body).catch(unless(404));
    return id ?? (await createComment(forge, repo, post.number, body)).id;
  }

  async function send(post: Post): Promise<void> {
    const session = getSession(store, post.session_id);
    const as = (forge: Forge) => deliver(forge, session.repo, post);
    const asItself = async () => as(forgeOf(config, session.type));
    const retryAt = store.now() + Math.min(backoffMs(post.tries + 1), MAX_RETRY_MS);
    recordTry(store, post, post.tries + 1, retryAt);
    try {
      // A bot that cannot sign in cannot say so itself.
      const comment_id = await asItself().catch((error) => {
        if (cannotSignIn(error) && post.kind === 'comment') return asAnyBot(config, as);
        throw error;
      });
      recordSent(store, post, { comment_id, next_at: store.now() + EDIT_GAP_MS });
      clearIncident(store, 'forge');
    } catch (error) {
      if (error instanceof DatabaseOutageError) throw error;
      if (error instanceof OutageError) raiseIncident(store, { name: 'forge', reason: messageOf(error) });
      // A bad token may be replaced, so those posts wait; so do those for a repository that has a new name.
      const mayWait = post.kind === 'comment' || (post.kind === 'status' && session.type in config.types);
      if (error instanceof OutageError || (cannotSignIn(error) && mayWait)) {
        const waitMs = error instanceof OutageError ? (error.retryAfterMs ?? 0) : 0;
        const tries = Math.max(post.tries, Math.min(post.tries + 1, MAX_TRIES_IN_OUTAGE));
        recordTry(store, post, tries, Math.max(retryAt, store.now() + waitMs));
        throw error;
      }
      const reason = await reasonToGiveUp(post, session, error);
      if (!reason || (await followRename(session))) throw error;
      store.transaction(() => giveUp(post, session, reason));
      log.warn({ workflow_id: session.key }, `A ${post.kind} could not be posted: ${reason}`);
    }
  }

  async function reasonToGiveUp(post: Post, session: SessionRow, error: unknown): Promise<string | null> {
    if (error instanceof LastingError || post.tries >= MAX_TRIES) return messageOf(error);
    // Gitea answers 500 to a comment on a deleted issue, but 404 to reading that issue.
    const issue = await asAnyBot(config, (forge) => getIssue(forge, session.repo, post.number)).catch(unless(404));
    return issue ? null : `${session.repo}#${post.number} has been deleted.`;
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

  // The last process may have died while the forge had one of these.
  if (unsentPosts(store).some(({ tries }) => tries > 0)) expectLateWrite(config);

  // A post's ordering key can change while it is being sent. The status posts of one issue take turns.
  const sending = new Set<string>();
  const outbox = startJobLoop('outbox', { everyMs: 500, limit: 4, log }, (jobs) => {
    if (store.outage) return;
    const taken = new Set<string>();
    for (const post of unsentPosts(store)) {
      const orderingKey = orderingKeyOf(post);
      const target = post.kind === 'status' ? issueRef(post.repo_id, post.number) : post.key;
      if (!taken.has(orderingKey) && !sending.has(target) && post.retry_at <= store.now()) {
        jobs.offer(orderingKey, () => {
          sending.add(target);
          return send(post).finally(() => sending.delete(target));
        });
      }
      taken.add(orderingKey);
    }
  });
  store.changes.on('post', outbox.wake);

  const liveUsage = startLoop('live usage', LIVE_UPDATE_MS, log, () =>
    store.transaction(() => {
      for (const item of itemsIn(store, ['running'])) touchStatusComment(store, item);
    }),
  );
  return stopAll([outbox, liveUsage]);
}
