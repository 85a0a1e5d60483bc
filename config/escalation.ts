import type { RunnerName } from '../core/agent.ts';
import type { EscalationStep, ModelChoice } from '../core/escalation.ts';
import { findName, suggestName } from '../core/names.ts';
import type { TypeSettings } from '../core/settings.ts';
import { formatMismatch, providerNameOf } from '../runners/providers.ts';
import type { Fault } from './faults.ts';
import { outputPrice } from './prices.ts';
import { findProvider, type Providers, providerNames } from './provider-list.ts';
import type { ConfigFile } from './schema.ts';

/** A type's `escalate_to`, with its gaps filled. */
export function escalationSteps(
  config: Providers,
  type: Pick<TypeSettings, 'runner' | 'provider' | 'escalate_to'>,
): EscalationStep[] {
  return (type.escalate_to ?? []).map(({ runner, provider, model, ask }, at) => {
    const written = provider ?? providerNameOf(runner ? { runner } : type);
    const name = findName(written, providerNames(config)) ?? written;
    return { step: at + 1, runner: runner ?? type.runner, provider: name, model, ask };
  });
}

/** Every model that a type begins with or may move to. */
export function modelsInUse(config: ConfigFile): ModelChoice[] {
  return Object.values(config.types).flatMap((type) => [
    { runner: type.runner, provider: providerNameOf(type), model: type.default_model },
    ...escalationSteps(config, type),
  ]);
}

export const runnersInUse = (config: ConfigFile): RunnerName[] => [
  ...new Set(modelsInUse(config).map(({ runner }) => runner)),
];

function faultOf(config: ConfigFile, { runner, provider: name, model }: EscalationStep): [string, string] | undefined {
  const provider = findProvider(config, name);
  if (!provider) return ['provider', `there is no provider "${name}". ${suggestName(name, providerNames(config))}`];
  const mismatch = formatMismatch(runner, provider);
  if (mismatch) return ['provider', mismatch];
  if (outputPrice(config.prices, provider, model) !== null) return undefined;
  // Nobody picks this model when the time comes, so nobody would see a warning.
  return [
    'model',
    `the price of ${model} is unknown, so no cost cap could stop it. Give it under "prices", or use a provider that is "local".`,
  ];
}

export function escalationFaults(config: ConfigFile): Fault[] {
  return Object.entries(config.types).flatMap(([name, type]) =>
    escalationSteps(config, type).flatMap((step, at) => {
      const [key, message] = faultOf(config, step) ?? [];
      return key && message ? [{ path: ['types', name, 'escalate_to', at, key], message }] : [];
    }),
  );
}
