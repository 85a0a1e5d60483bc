import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { ensureKit } from '../../tools/kit.ts';
import { postgresImage } from '../support/postgres.ts';
import { scene } from '../support/scene.ts';
import { ownTemporal } from '../support/split-stack.ts';
import { startStack } from '../support/stack.ts';
import { watchContainers } from './containers.ts';
import { misdeliver } from './deliveries.ts';
import { mountSmallDisk } from './disk.ts';
import { startOperator } from './operator.ts';
import { startProvider } from './provider.ts';
import { CAPS, PRICE, WORK } from './work.ts';

/** In place of 300, so that a provider that hangs passes it. */
export const PROVIDER_TIMEOUT_SECONDS = 20;
const AT_ONCE = 3;

const CLAUDE = { runner: 'claude-cli', provider: 'one', model: 'claude-sonnet-4-5' };
const CODEX = { runner: 'codex-cli', provider: 'two', model: 'gpt-5.5' };
const PI = { runner: 'pi', provider: 'three', model: 'small-model' };
const APIS = { one: 'anthropic-messages', two: 'openai-responses', three: 'openai-chat' };
const TYPES = {
  dev: CLAUDE,
  boss: { ...CODEX, reviewer: 'reviewer' },
  reviewer: PI,
  fixer: PI,
  junior: { ...PI, escalate_to: [CLAUDE] },
};

/** A stack with `api`, `worker` and Temporal apart, and with all that the faults and the work need. */
export async function startSite({ seed, work, agent, pollSeconds, needsSmallDisk }) {
  const site = await startStack({ serve: false, pageSize: 50 });
  const stopStack = site.stop;
  site.stop = async ({ keep }) => {
    site.engineLog?.stop();
    await Promise.all([site.api, site.worker, site.cluster].map((part) => part?.kill()));
    await Promise.all([site.deliveries, site.provider, site.operator].map((part) => part?.stop()));
    await site.engine.stop().finally(() => site.disk?.unmount());
    await stopStack({ keep });
  };
  try {
    if (needsSmallDisk) site.disk = await mountSmallDisk(site);
    site.cluster = await ownTemporal(site);
    site.deliveries = await misdeliver(site, seed);
    site.provider = await startProvider(site.model);
    site.operator = await startOperator(site);
    site.engineLog = watchContainers(site);
    await configure(site, work, pollSeconds);

    const writers = [site.maintainer.name, ...Object.keys(site.config.types)];
    site.places = {};
    for (const kind of work) site.places[WORK[kind].repo] ??= await scene(site, WORK[kind].repo, agent, { writers });
    site.parts = partsOf(site);
    await Promise.all([site.start('api'), site.start('worker')]);
    return site;
  } catch (error) {
    await site.stop({ keep: false });
    throw error;
  }
}

async function configure(site, work, pollSeconds) {
  const { config } = site;
  const bots = new Set(work.flatMap((kind) => WORK[kind].bots));
  if (bots.has('boss')) bots.add('reviewer');
  const usual = config.types.dev;
  config.types = {};
  for (const name of bots as Set<string>) {
    const { model, ...settings } = TYPES[name];
    site.bots[name] ??= await site.forge.createUser(name);
    await writeFile(join(site.folder, `secrets/${name}.token`), site.bots[name].token);
    await ensureKit(settings.runner);
    config.types[name] = {
      ...usual,
      ...settings,
      ...{ forgejo_user: name, token_file: `secrets/${name}.token`, branch_prefix: name, default_model: model },
      ...{ git_email: site.bots[name].email, runs_per_agent: AT_ONCE },
      ...(name === 'boss' && { delegates_to: null }),
      ...(name === 'reviewer' && { default_system_prompt: 'You review pull requests.' }),
    };
  }
  const provider = (name) => ({
    api: APIS[name],
    base_url: `${site.provider.url}/v1`,
    headers: { 'x-provider': name },
    timeout_seconds: PROVIDER_TIMEOUT_SECONDS,
  });
  Object.assign(config, {
    allowed_repos: ['acme/*'],
    poll_seconds: pollSeconds,
    max_concurrent_runs: AT_ONCE,
    // Estimates of cut responses, and clocks that run through long outages, must not cap the other work.
    budget: { max_tokens: 5_000_000, max_wall_seconds: 7200, max_cost_usd: 100 },
    daily_cost_usd: null,
    providers: Object.fromEntries(Object.keys(APIS).map((name) => [name, provider(name)])),
    prices: Object.fromEntries([CLAUDE, CODEX, PI].map(({ model }) => [model, PRICE])),
    repos: {
      // Long enough for faults to find it under way.
      'acme/checked': { check_command: 'sleep 10' },
      ...Object.fromEntries(Object.entries(CAPS).map(([repo, budget]) => [`acme/${repo}`, { budget }])),
    },
  });
  if (!work.includes('service')) return;
  const image = await postgresImage(site.engine.dockerHost);
  config.repos['acme/served'] = {
    image,
    env: { PGHOST: 'db', PGUSER: 'postgres', PGPASSWORD: 'test' },
    services: { db: { image, env: { POSTGRES_PASSWORD: 'test' }, ready_command: 'pg_isready' } },
    check_command: "psql -c ''",
  };
}

function partsOf(site) {
  const own = (name) => ({
    pid: () => site[name].pid,
    kill: () => site[name].kill(),
    // As a service manager would: a start fails while the database cannot be written.
    async start() {
      for (let tries = 1; ; tries++, await sleep(3000)) {
        try {
          return await site.start(name);
        } catch (error) {
          if (tries === 20 || !/locked|disk|space/.test(error.message)) throw error;
        }
      }
    },
  });
  return { engine: site.engine, forge: site.forge, temporal: site.cluster, api: own('api'), worker: own('worker') };
}
