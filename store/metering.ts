import type { Config } from '../config/config.ts';
import { actorOf, PROVIDER_OF } from '../core/agent.ts';
import { nearCaps, trippedCap } from '../core/budget.ts';
import type { Admission, UsageReport } from '../core/ledger.ts';
import { describeCap } from '../core/notices.ts';
import type { Interruption } from '../core/run.ts';
import { costMicros, outputPrice, type Usage } from '../core/usage.ts';
import { pendingApproval } from './approvals.ts';
import { count } from './counters.ts';
import type { Caller } from './decisions.ts';
import { addNote, markDelivered } from './messages.ts';
import { generalHold } from './queue.ts';
import { enforceSpendingLimits } from './spending.ts';
import type { Store } from './store.ts';
import { clearTrouble, listTroubles } from './troubles.ts';
import { logItemEvent, meterOf, type WorkItemRow } from './work-items.ts';

/** Why a running work item's container must go now, if it must. */
export function interruptionOf(store: Store, item: WorkItemRow, meter = meterOf(store, item)): Interruption | null {
  if (item.stop) return { kind: 'stopped' };
  const cap = trippedCap(meter, false);
  if (cap) return { kind: 'capped', cap };
  if (pendingApproval(store, item.id)) return { kind: 'approval' };
  const hold = generalHold(listTroubles(store));
  return hold ? { kind: 'held', reason: hold.reason } : null;
}

/** Leaves one note for each cap that is nearly spent, so that the agent can wrap up. */
export function warnOfCaps(store: Store, item: WorkItemRow, meter = meterOf(store, item)): void {
  for (const cap of nearCaps(meter)) {
    const key = `warning:${item.id}:${cap.cap}:${cap.limit}`;
    if (store.get('SELECT 1 FROM message WHERE session_id = ? AND key = ?', item.session_id, key)) continue;
    addNote(
      store,
      item.session_id,
      key,
      `You have used 80% or more of ${describeCap(cap)}. Wrap up now: commit what you have and report.`,
    );
  }
}

export function admitRequest(
  store: Store,
  config: Config,
  { item, agent }: Caller,
  id: string,
  model: string,
  isWorkersOwn = false,
): Admission {
  const sharedUsdLeft = enforceSpendingLimits(store, config);
  const meter = meterOf(store, item);
  const interruption = interruptionOf(store, item, meter);
  if (interruption) {
    const reason =
      interruption.kind === 'capped'
        ? `This run has reached ${describeCap(interruption.cap)}.`
        : 'This run is being stopped.';
    return { allowed: false, reason, interruption };
  }

  const price = outputPrice(config.prices, PROVIDER_OF[agent.runner], model);
  // Otherwise an agent could dodge the cost caps by naming another model.
  if (price === null && model !== agent.model && !isWorkersOwn) {
    return { allowed: false, reason: `The model ${model} has no known price. Use ${agent.model}.` };
  }
  store.insert('cost_entry', {
    id,
    company_id: item.company_id,
    work_item_id: item.id,
    iteration: meter.used.iterations,
    agent: agent.name,
    model,
    cost_micros: price === null ? null : 0,
    state: 'streaming',
    at: store.now(),
  });
  const usdLeft = Math.min(
    sharedUsdLeft,
    meter.budget.max_cost_usd - meter.known_cost_usd,
    meter.family.limit_usd - meter.family.used_usd,
  );
  const affordable = price ? Math.ceil((usdLeft * 1e6) / price) : Number.POSITIVE_INFINITY;
  return { allowed: true, max_output_tokens: Math.min(meter.budget.max_tokens - meter.used.tokens, affordable) };
}

const USAGE_KINDS = ['input_tokens', 'cache_write_tokens', 'cache_read_tokens', 'output_tokens'] as const;

const totalOf = (usage: Usage) => USAGE_KINDS.reduce((sum, kind) => sum + usage[kind], 0);

/** Reports can come late or twice, so only the provider's final count may lower what was seen. */
function merged(before: Usage & { state: string }, { usage, state }: UsageReport): Omit<UsageReport, 'tags'> {
  if (state === 'complete' && totalOf(usage) > 0) return { usage, state };
  const highest = { ...usage };
  for (const kind of USAGE_KINDS) highest[kind] = Math.max(usage[kind], before[kind]);
  return { usage: highest, state: state === 'streaming' && before.state === 'streaming' ? state : 'cut' };
}

/** A report replaces the one before it, so a repeat counts nothing twice. */
export function recordUsage(
  store: Store,
  config: Config,
  { item, agent }: Caller,
  id: string,
  report: UsageReport,
): void {
  const sql = 'SELECT * FROM cost_entry WHERE id = ? AND work_item_id = ?';
  const before = store.get<Usage & { model: string; state: string; cost_micros: number | null }>(sql, id, item.id);
  if (!before || before.state === 'complete') return;
  const { usage, state } = merged(before, report);
  const total = totalOf(usage);
  if (total === 0 && report.state === 'complete') {
    // The provider refused the request, and charged nothing.
    store.run('DELETE FROM cost_entry WHERE id = ?', id);
    return;
  }
  if (state === before.state && total === totalOf(before)) return;

  const provider = PROVIDER_OF[agent.runner];
  const cost_micros = costMicros(config.prices, provider, before.model, usage);
  const tokens = Object.fromEntries(USAGE_KINDS.map((kind) => [kind, usage[kind]]));
  store.update('cost_entry', id, { ...tokens, cost_micros, state });
  for (const kind of USAGE_KINDS) count(store, 'tokens', kind.replace('_tokens', ''), usage[kind] - before[kind]);
  count(store, 'cost_micros', before.model, (cost_micros ?? 0) - (before.cost_micros ?? 0));
  if (report.state === 'streaming') return;

  logItemEvent(
    store,
    item,
    'model.responded',
    { cost_entry_id: id, model: before.model, ...usage, cost_micros, state },
    actorOf(agent),
  );
  if (state === 'cut') return;
  markDelivered(store, item.session_id, report.tags);
  store.run('UPDATE session SET context_tokens = max(context_tokens, ?) WHERE id = ?', total, item.session_id);
  clearTrouble(store, `model:${provider}`);
}
