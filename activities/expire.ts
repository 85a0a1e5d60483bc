import { SYSTEM } from '../core/event.ts';
import { hasEnded, isActive } from '../core/work-item.ts';
import { answerApproval, pendingApproval } from '../store/approvals.ts';
import { appendEvent } from '../store/events.ts';
import { tellRequester } from '../store/posts.ts';
import { closeSession, getSession } from '../store/sessions.ts';
import { endItem } from '../store/settle.ts';
import { nextUnread } from '../store/triggers.ts';
import { currentItem } from '../store/work-items.ts';
import type { Home } from './home.ts';

export function expire({ store, config }: Home, sessionId: string, what: 'approval' | 'session'): void {
  // An answer that was stored in time counts, though its signal is still on the way.
  if (nextUnread(store, sessionId)) return;
  const session = getSession(store, sessionId);
  const item = currentItem(store, session);
  if (what === 'approval') {
    const approval = item && pendingApproval(store, item.id);
    if (!item || !approval) return;
    tellRequester(
      store,
      item,
      `expired:${approval.id}`,
      `Request \`${approval.id.slice(0, 8)}\` expired with no answer, so I am going on without it.`,
    );
    answerApproval(store, item, approval, 'expired', SYSTEM);
    return;
  }

  if (session.state !== 'open' || isActive(item?.status)) return;
  if (item && !hasEnded(item.status)) {
    const reason = `Nothing happened for ${config.session_ttl_days} days.`;
    tellRequester(
      store,
      item,
      `expired:${item.id}`,
      `${reason} I have ended this work; mention me to take it up again.`,
    );
    endItem(store, item, 'cancelled', reason);
  }
  closeSession(store, sessionId);
  appendEvent(store, {
    type: 'session.expired',
    actor: SYSTEM,
    company_id: session.company_id,
    data: { workflow_id: session.key },
  });
}
