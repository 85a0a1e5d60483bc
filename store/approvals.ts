import { randomUUID } from 'node:crypto';
import type { Config } from '../config/config.ts';
import { isNetworkCall } from '../core/calls.ts';
import { literalLength } from '../core/glob.ts';
import { sameName } from '../core/names.ts';
import { describeCall } from '../core/notices.ts';
import { HOUR_MS } from '../core/period.ts';
import { applyPolicy, type HashedCall } from '../core/policy.ts';
import { paragraphs } from '../core/text.ts';
import { type Page, startsWith, where } from './filter.ts';
import { addNote } from './messages.ts';
import { insertRule, listRules, updateRule } from './policy-rules.ts';
import type { Store } from './store.ts';
import { logItemEvent, setStatus, type WorkItemRow } from './work-items.ts';

export const APPROVAL_STATUSES = ['pending', 'approved', 'used', 'denied', 'expired', 'withdrawn'] as const;

/** The tool of a request that the agent makes in its own words, which no rule covers. */
export const OWN_ACTION = 'action';

export interface Approval {
  seq: number;
  id: string;
  company_id: string;
  work_item_id: string;
  calls: HashedCall[];
  status: (typeof APPROVAL_STATUSES)[number];
  decided_by: string | null;
  note: string | null;
  created_at: number;
  expires_at: number;
  decided_at: number | null;
}

export interface ApprovalFilter extends Page {
  id_prefix?: string;
  status?: Approval['status'];
  work_item_id?: string;
  company_id?: string;
}

/** Newest first. */
export function listApprovals(store: Store, filter: ApprovalFilter = {}): Approval[] {
  const [conditions, values] = where({
    'id GLOB ?': filter.id_prefix && startsWith(filter.id_prefix.toLowerCase()),
    'status = ?': filter.status,
    'work_item_id = ?': filter.work_item_id,
    'company_id = ?': filter.company_id,
    'rowid < ?': filter.before,
  });
  return store
    .all<Omit<Approval, 'calls'> & { calls: string }>(
      `SELECT rowid AS seq, * FROM approval ${conditions} ORDER BY rowid DESC LIMIT ?`,
      ...values,
      filter.limit ?? -1,
    )
    .map((row) => ({ ...row, calls: JSON.parse(row.calls) }));
}

export function pendingApproval(store: Store, itemId: string): Approval | undefined {
  return listApprovals(store, { work_item_id: itemId, status: 'pending', limit: 1 })[0];
}

/** A work item has one pending request at a time. */
export function requestApproval(
  store: Store,
  config: Config,
  item: WorkItemRow,
  calls: HashedCall[],
  actor: string,
): string {
  const pending = pendingApproval(store, item.id);
  if (pending) return pending.id;
  const id = randomUUID();
  const now = store.now();
  store.insert('approval', {
    id,
    company_id: item.company_id,
    work_item_id: item.id,
    calls: JSON.stringify(calls),
    status: 'pending',
    created_at: now,
    expires_at: now + Math.round(config.approval_ttl_hours * HOUR_MS),
  });
  logItemEvent(store, item, 'approval.requested', { approval_id: id, calls }, actor);
  return id;
}

export function closeApproval(
  store: Store,
  item: WorkItemRow,
  approval: Approval,
  status: Approval['status'],
  actor: string,
  note?: string,
): void {
  store.update('approval', approval.id, { status, decided_by: actor, note: note ?? null, decided_at: store.now() });
  logItemEvent(store, item, `approval.${status}`, { approval_id: approval.id, note }, actor);
}

/** Closes the request, tells the agent, and lets the work go on. */
export function answerApproval(
  store: Store,
  item: WorkItemRow,
  approval: Approval,
  status: 'approved' | 'denied' | 'expired',
  actor: string,
  note?: string,
): void {
  closeApproval(store, item, approval, status, actor, note);
  const verdict = {
    approved: approval.calls.some(isNetworkCall)
      ? 'These hosts are now allowed. Try again:'
      : 'This was approved. Do it now, with exactly this input:',
    denied: 'This was denied. Do not try it again or work around it:',
    expired: 'Nobody approved this in time. Go on without it, or say why you cannot:',
  }[status];
  const text = paragraphs(verdict, approval.calls.map(describeCall).join('\n'), note && `The person said: ${note}`);
  addNote(store, item.session_id, `approval:${approval.id}`, text);
  if (item.status === 'waiting_approval') setStatus(store, item, 'queued', { actor });
}

/** Adds the narrowest rules that allow the calls: for this company, this tool and, in the sandbox, this input. */
export function allowAlways(store: Store, item: WorkItemRow, approval: Approval, actor: string): void {
  for (const call of approval.calls.filter(({ tool }) => tool !== OWN_ACTION)) {
    const subject = { company_id: item.company_id, agent: item.agent };
    const { rule: asking } = applyPolicy(listRules(store), subject, call);
    // The hash also keeps a name such as `net:*` from becoming a wildcard, and wins a tie with a glob as literal.
    const ties = asking && !sameName(asking.tool, call.tool) && literalLength(asking.tool) >= literalLength(call.tool);
    const input_hash = call.environment === 'sandbox' || /[*?]/.test(call.tool) || ties ? call.hash : null;
    // A tie would go to the lower grant, so a rule that is already this narrow is raised instead.
    if (asking?.company_id && sameName(asking.tool, call.tool) && asking.input_hash === input_hash) {
      updateRule(store, asking.id, { max_authority: call.authority }, actor);
      continue;
    }
    const scope = {
      company_id: item.company_id,
      agent: asking?.agent ?? null,
      tool: call.tool,
      environment: call.environment,
      input_hash,
    };
    const note = `"always" on approval ${approval.id.slice(0, 8)}`;
    insertRule(store, { ...scope, max_authority: call.authority, on_exceed: 'ask', enabled: true, note }, actor);
  }
}
