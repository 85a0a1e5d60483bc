import type { Config } from '../../config/config.ts';
import { costMicros, outputPrice } from '../../config/prices.ts';
import { findProvider } from '../../config/provider-list.ts';
import { actorOf } from '../../core/agent.ts';
import { grantOutput, outputLeft, unreservedOutput } from '../../core/allowance.ts';
import { nearCaps, trippedCap } from '../../core/budget.ts';
import { usedShare } from '../../core/escalation.ts';
import type { Admission, Allowance, RequestSize, UsageReport } from '../../core/ledger.ts';
import { describeCap } from '../../core/notices.ts';
import { plainModel } from '../../core/provider.ts';
import type { Interruption } from '../../core/run.ts';
import { inputOf, NO_USAGE, TOKEN_KINDS, totalOf, type Usage } from '../../core/usage.ts';
import { providerNameOf } from '../../runners/providers.ts';
import { pendingApproval } from '../policy/approvals.ts';
import type { Caller } from '../policy/decisions.ts';
import { listIncidents } from '../queue/incidents.ts';
import { recordAnswer } from '../queue/provider-health.ts';
import { generalHold } from '../queue/queue.ts';
import type { Store } from '../store.ts';
import { prospectsOf } from '../work/escalations.ts';
import { addNote, markDelivered } from '../work/messages.ts';
import { sessionRefusal } from '../work/repos-read.ts';
import { snapshotOf } from '../work/snapshots.ts';
import { logItemEvent, meterOf, type WorkItemRow } from '../work/work-items.ts';
import { type CostEntry, updateCostEntry } from './cost-entries.ts';
import { reserve, roomsFor } from './reservations.ts';
import { enforceSpendingLimits } from './spending.ts';

/** Why a running work item's container must stop now, if it must. */
export function interruptionOf(
  store: Store,
  config: Config,
  item: WorkItemRow,
  meter = meterOf(store, item),
): Interruption | null {
  if (item.stop) return { kind: 'stopped' };
  const cap = trippedCap(meter, false);
  if (cap) return { kind: 'capped', cap };
  if (pendingApproval(store, item.id)) return { kind: 'approval' };
  const hold = generalHold(listIncidents(store));
  if (hold) return { kind: 'held', reason: hold.reason };
  const share = usedShare(meter, prospectsOf(store, config, item), false);
  return share && { kind: 'capped', cap: share, is_share: true };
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

/** A report can come after the work item has moved to another provider. */
function sellerOf(store: Store, config: Config, item: WorkItemRow, name: string) {
  const { provider } = snapshotOf(store, config, item.id);
  return provider.name === name ? provider : (findProvider(config, name) ?? {});
}

/** Gives a request its output limit, and reserves what it may then spend. */
export function admitRequest(
  store: Store,
  config: Config,
  { item, agent, attempt_id }: Caller,
  id: string,
  model: string,
  isWorkerCall = false,
  { input, max_output_tokens: wanted }: RequestSize = { input: NO_USAGE },
): Admission {
  enforceSpendingLimits(store, config);
  const meter = meterOf(store, item);
  const interruption = interruptionOf(store, config, item, meter);
  if (interruption) {
    const reason =
      interruption.kind === 'capped'
        ? `This run has reached ${describeCap(interruption.cap)}.`
        : 'This run is being stopped.';
    return { allowed: false, reason, interruption };
  }

  const provider = providerNameOf(agent);
  // The config in force, not the snapshot, so that a tightened list applies at once. The gate then decides anew.
  const reason = sessionRefusal(store, config, item.session_id, provider);
  if (reason) return { allowed: false, reason, interruption: { kind: 'held', reason } };

  const seller = sellerOf(store, config, item, provider);
  const price = outputPrice(config.prices, seller, model);
  // Otherwise an agent could dodge the cost caps by naming another model.
  if (price === null && plainModel(model) !== plainModel(agent.model) && !isWorkerCall) {
    return { allowed: false, reason: `The model ${model} has no known price. Use ${agent.model}.` };
  }
  const max_output_tokens = grantOutput(roomsFor(store, config, item, meter, id).rooms, price, wanted);
  if (max_output_tokens === null)
    return { allowed: false, must_wait: true, reason: 'Requests in flight have reserved what is left of a limit.' };

  store.insert('cost_entry', {
    id,
    company_id: item.company_id,
    work_item_id: item.id,
    attempt_id,
    iteration: meter.used.iterations,
    agent: agent.name,
    provider,
    model,
    cost_micros: price === null ? null : 0,
    state: 'streaming',
    at: store.now(),
  });
  const costOf = (usage: Usage) => costMicros(config.prices, seller, model, usage);
  reserve(store, {
    id,
    tokens: input.input_tokens + max_output_tokens,
    // The provider's cache may have expired.
    micros: costOf({ ...NO_USAGE, input_tokens: inputOf(input), output_tokens: max_output_tokens }) ?? 0,
    input_tokens: input.input_tokens,
    cache_read_tokens: input.cache_read_tokens,
    input_micros: costOf(input),
  });
  return { allowed: true, max_output_tokens };
}

/** Reports can come late or twice, so only the final report of a complete response may lower the counts. */
function merged(before: CostEntry, { usage, state, estimated = false }: UsageReport) {
  if (state === 'complete' && totalOf(usage) > 0) return { usage, state, estimated };
  // A cut report has the gateway's latest view of the input, where an earlier one may have held an estimate.
  const replacesInput = state === 'cut' && inputOf(usage) > 0;
  const highest = { ...usage };
  for (const kind of replacesInput ? (['output_tokens'] as const) : TOKEN_KINDS)
    highest[kind] = Math.max(usage[kind], before[kind]);
  const isStreaming = state === 'streaming' && before.state === 'streaming';
  return { usage: highest, state: isStreaming ? state : ('cut' as const), estimated: !isStreaming };
}

/** A report replaces the one before it, so a repeat counts nothing twice. */
export function recordUsage(store: Store, config: Config, caller: Caller, id: string, report: UsageReport): Allowance {
  const sql = 'SELECT * FROM cost_entry WHERE id = ? AND work_item_id = ?';
  const entry = store.get<CostEntry>(sql, id, caller.item.id);
  if (entry && report.state !== 'cut' && totalOf(report.usage) > 0)
    markDelivered(store, caller.item.session_id, report.tags);
  if (!entry || entry.state === 'complete') return { output_tokens_left: 0 };
  if (report.state === 'complete' && totalOf(report.usage) + entry.output_tokens === 0) {
    // The provider refused the request, and charged nothing.
    updateCostEntry(store, entry, { ...NO_USAGE, cost_micros: 0, state: 'complete', estimated: 0 });
    store.run('DELETE FROM cost_entry WHERE id = ?', id);
  } else recordReport(store, config, caller, entry, report);
  if (report.state === 'streaming') return allowanceOf(store, config, caller, entry);
  if (report.state === 'complete') return { output_tokens_left: 0 };
  // Otherwise the CLI would take a stream that was cut at a limit for a fault of the provider.
  enforceSpendingLimits(store, config);
  return { output_tokens_left: 0, interruption: interruptionOf(store, config, caller.item) ?? undefined };
}

function recordReport(store: Store, config: Config, { item, agent }: Caller, before: CostEntry, report: UsageReport) {
  const { usage, state, estimated } = merged(before, report);
  const total = totalOf(usage);
  if (state === before.state && total === totalOf(before)) return;

  const provider = before.provider ?? providerNameOf(agent);
  const cost_micros = costMicros(config.prices, sellerOf(store, config, item, provider), before.model, usage);
  updateCostEntry(store, before, { ...usage, cost_micros, state, estimated: Number(estimated) });
  if (report.state === 'streaming') return;

  logItemEvent(
    store,
    item,
    'model.responded',
    { cost_entry_id: before.id, provider, model: before.model, ...usage, cost_micros, state, estimated },
    actorOf(agent),
  );
  if (state === 'cut') return;
  store.run('UPDATE session SET context_tokens = max(context_tokens, ?) WHERE id = ?', total, item.session_id);
  recordAnswer(store, provider);
}

/** A stream that has passed its own reservation may go on only into what no other request has reserved. */
function allowanceOf(
  store: Store,
  config: Config,
  { item, agent }: Caller,
  { id, provider, model }: CostEntry,
): Allowance {
  const meter = meterOf(store, item);
  const { rooms, isReserved } = roomsFor(store, config, item, meter, id);
  const price = outputPrice(config.prices, sellerOf(store, config, item, provider ?? providerNameOf(agent)), model);
  return { output_tokens_left: (isReserved ? outputLeft : unreservedOutput)(rooms, price) };
}
