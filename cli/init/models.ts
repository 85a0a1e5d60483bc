import { checkModel } from '../../activities/providers/check-provider.ts';
import type { Config } from '../../config/config.ts';
import { escalationSteps } from '../../config/escalation.ts';
import { outputPrice } from '../../config/prices.ts';
import { InputError } from '../../core/errors.ts';
import { isListedAs, judgeContext } from '../../core/provider-check.ts';
import type { NamedProvider } from '../../core/provider-settings.ts';
import { cliRunner } from '../../runners/index.ts';
import { providerNameOf } from '../../runners/providers.ts';
import { DEFAULT_MODEL } from './default-types.ts';
import { readIfGiven, readValue, type ValueOf } from './flags.ts';
import { findServers, LOCAL, type LocalServer, localProvider, settingsWith, usualAddresses } from './local-servers.ts';
import type { Interview } from './settings.ts';

export type ModelsInterview = Pick<Interview, 'flags' | 'ask' | 'draft' | 'before' | 'warnings'>;
type Mode = ValueOf<'--models'>;

const LOCAL_RUNNER = 'pi';
const PAID = { runner: 'claude-cli', provider: 'anthropic' } as const;
/** For a server that states none. Too small a figure only makes the agent summarise sooner. */
const CAUTIOUS_CONTEXT = '8192';

const MODES: Record<Mode, string> = {
  both: 'Both: a local model first, and Claude for what it cannot do',
  local: 'Local only: it costs nothing, and no code goes to a vendor',
  paid: "Paid only: Claude, through Anthropic's API",
};

const localTypes = (config: Config | undefined) =>
  Object.values(config?.types ?? {}).filter(({ provider }) => provider === LOCAL);

/** What the flags settle. Those that only name a model leave an installation's mode as it is. */
function modeByFlags({ flags, ask, before }: ModelsInterview): Mode | undefined {
  const given = readIfGiven('--models', flags.models);
  const namesLocal = [flags.localUrl, flags.localModel, flags.contextTokens].some((flag) => flag !== undefined);
  if (given === 'paid' && namesLocal)
    throw new InputError('--models paid uses no local model. Give --models both, or leave out the flags for one.');
  if (given) return given;
  const onLocal = localTypes(before);
  if (onLocal.length > 0 && (namesLocal || flags.model !== undefined))
    return onLocal.some(({ escalate_to }) => escalate_to?.length) ? 'both' : 'local';
  return namesLocal && (before || !ask.isInteractive) ? 'local' : undefined;
}

function candidates({ flags, before }: ModelsInterview): NamedProvider[] {
  const known = before?.providers[LOCAL];
  // The known entry has its key and headers, which must not go to another address.
  const at = (url: string) => (url === known?.base_url ? known : localProvider(url));
  const given = flags.localUrl?.map((url) => readValue('--local-url', url));
  return (given ?? (known ? [known.base_url] : usualAddresses(process.env))).map(at);
}

async function askForServer({ ask }: ModelsInterview, missed: string[]): Promise<LocalServer[]> {
  const noServer = (lines: string[]) =>
    new InputError(['Found no local model. Start its server, or name it with --local-url.', ...lines].join('\n  '));
  if (!ask.isInteractive) throw noServer(missed);
  return ask.untilValid(true, async () => {
    const url = await ask.value('--local-url', "Your model server's address, such as http://192.168.1.30:11434");
    const search = await findServers([localProvider(url)]);
    if (search.found.length === 0) throw new InputError(search.missed.join());
    return search.found;
  });
}

async function chooseModel({ ask }: ModelsInterview, servers: LocalServer[], named: string | undefined) {
  const all = servers.flatMap(({ provider, models }) => models.map((model) => ({ provider, model })));
  const names = all.map(({ model }) => model).join(', ');
  if (named) {
    const match = all.find(({ model }) => isListedAs(model.toLowerCase(), named.toLowerCase()));
    if (match) return match;
    throw new InputError(`No local server has the model ${named}. Give --local-model one of: ${names}.`);
  }
  const labels = Object.fromEntries(all.map(({ provider, model }, at) => [at, `${model} at ${provider.base_url}`]));
  const isAsked = all.length > 1 && ask.isInteractive;
  if (all.length > 1 && !isAsked)
    throw new InputError(`There are several local models. Give --local-model one of: ${names}.`);
  const chosen = all[isAsked ? Number(await ask.choose('Which local model?', labels)) : 0];
  if (!chosen) throw new InputError('Found no local model.');
  return chosen;
}

/** One real request shows whether the model can work, and makes Ollama settle its context size. */
async function tryLocalModel({ flags, ask, warnings }: ModelsInterview, provider: NamedProvider, model: string) {
  const given = readIfGiven('--context-tokens', flags.contextTokens);
  ask.tell(`Trying ${model}, which may first have to load.`);
  const settings = settingsWith({ ...provider, context_tokens: given });
  const { checks, context_tokens: stated } = await checkModel(settings, LOCAL, model, [LOCAL_RUNNER]);
  const failure = checks.find(({ status }) => status === 'failed');
  if (failure) throw new InputError(`${model} cannot be used. ${failure.detail} ${failure.fix}`);

  const known = given ?? stated ?? provider.context_tokens;
  const question = `How many tokens of context does the server give ${model}?`;
  const context_tokens = known ?? (await ask.value('--context-tokens', question, undefined, CAUTIOUS_CONTEXT));
  if (!known && !ask.isInteractive)
    warnings.push(
      `The server states no context size, so ${context_tokens} is assumed. Correct it with --context-tokens.`,
    );
  // The context is judged again, now that its size will be in the config.
  const needs = [{ runner: LOCAL_RUNNER, tokens: cliRunner(LOCAL_RUNNER).minContextTokens }];
  const written = { name: LOCAL, local: true, is_implicit: false, context_tokens };
  const context = judgeContext(written, model, stated ?? undefined, needs);
  for (const { status, detail, fix } of [...checks.filter(({ name }) => name !== 'context'), context])
    if (status === 'warning') warnings.push(`${detail} ${fix}`);
  return context_tokens;
}

function paidModelOf({ flags, before }: ModelsInterview, name: string): string {
  const type = before?.types[name];
  const own = type && providerNameOf(type) === PAID.provider ? type.default_model : undefined;
  const step = type?.escalate_to?.find(({ provider }) => provider === PAID.provider);
  return readIfGiven('--model', flags.model) ?? own ?? step?.model ?? DEFAULT_MODEL;
}

function setEscalation(interview: ModelsInterview, name: string): void {
  const { flags, draft, before } = interview;
  const type = before?.types[name];
  const steps = before && type ? escalationSteps(before, type) : [];
  const isLocal = type?.provider === LOCAL;
  if (isLocal && steps.length > 0 && flags.model === undefined) return;
  const model = paidModelOf(interview, name);
  if (outputPrice(before?.prices ?? {}, {}, model) === null)
    throw new InputError(
      `--model is the paid model here, and the price of ${model} is unknown. Name a local one with --local-model.`,
    );
  // The later steps are written out whole, since their gaps would now be filled with the local provider.
  const later = steps.slice(isLocal ? 1 : 0).map(({ step, ...choice }) => choice);
  const first = { ...(isLocal && type.escalate_to?.[0]), ...PAID, model };
  draft.set(['types', name, 'escalate_to'], [first, ...later]);
}

async function useLocal(interview: ModelsInterview, mode: 'local' | 'both', servers: LocalServer[]): Promise<void> {
  const { flags, ask, draft, before } = interview;
  const byFlag =
    readIfGiven('--local-model', flags.localModel) ??
    (mode === 'local' ? readIfGiven('--model', flags.model) : undefined);
  const current = localTypes(before)[0]?.default_model;
  const named = byFlag ?? (servers.some(({ models }) => current && models.includes(current)) ? current : undefined);
  const hasChoice = !named && servers.flatMap(({ models }) => models).length > 1;
  const { provider, model, context_tokens } = await ask.untilValid(hasChoice, async () => {
    const chosen = await chooseModel(interview, servers, named);
    return { ...chosen, context_tokens: await tryLocalModel(interview, chosen.provider, chosen.model) };
  });

  if (provider !== before?.providers[LOCAL]) draft.set(['providers', LOCAL], provider);
  draft.set(['providers', LOCAL, 'context_tokens'], context_tokens);
  for (const [name, type] of Object.entries(draft.parsed().types)) {
    if (mode === 'both') setEscalation(interview, name);
    else draft.remove(['types', name, 'escalate_to']);
    if (type.provider !== LOCAL) {
      draft.set(['types', name, 'runner'], LOCAL_RUNNER);
      draft.set(['types', name, 'provider'], LOCAL);
      draft.remove(['types', name, 'triage_model']);
    }
    draft.set(['types', name, 'default_model'], model);
  }
}

function usePaid(interview: ModelsInterview): void {
  const { draft, before } = interview;
  for (const { name } of localTypes(before)) {
    draft.set(['types', name, 'default_model'], paidModelOf(interview, name));
    for (const key of ['runner', 'provider', 'escalate_to', 'triage_model']) draft.remove(['types', name, key]);
  }
}

/** Settles who does the work: a local model, a paid one, or the first and then the second. */
export async function configureModels(interview: ModelsInterview): Promise<void> {
  const { ask, before } = interview;
  const given = modeByFlags(interview);
  if (given === 'paid') return usePaid(interview);
  if (!given && (before || !ask.isInteractive)) return;

  const { found, missed } = await findServers(candidates(interview));
  for (const { provider, models } of found) ask.tell(`Local models at ${provider.base_url}: ${models.join(', ')}`);
  const { paid, ...others } = MODES;
  const question = `${found.length > 0 ? '' : 'Found no local model server. '}Which models do the work?`;
  const mode =
    given ?? readValue('--models', await ask.choose(question, found.length > 0 ? MODES : { paid, ...others }));
  if (mode !== 'paid')
    await useLocal(interview, mode, found.length > 0 ? found : await askForServer(interview, missed));
}
