import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { issueOf, STALL_MS } from './agent.ts';
import { dice } from './dice.ts';

export const KINDS = ['api', 'worker', 'deploy', 'temporal', 'engine', 'container', 'forge'];
export const PHASES = ['starting', 'model', 'tool', 'checking', 'publishing'];
const IN_A_CONTAINER = ['model', 'tool', 'checking'];
/** How long a fault waits for the phase that its seed chose, before it takes any. */
const PATIENCE_MS = 6000;

/** Every running work item, with its phase as the ledger, the model and the run folder show it. */
export function workUnderWay({ store, model, stateDir, repoOf }) {
  const rows = store.all(`
    SELECT s.repo, s.number, a.id AS attempt, a.result FROM work_item w JOIN session s ON s.id = w.session_id
    JOIN attempt a ON a.work_item_id = w.id AND a.concluded_as IS NULL WHERE w.status = 'running' ORDER BY w.seq`);
  return rows.map(({ repo, number, attempt, result }) => {
    const has = (...path) => existsSync(join(stateDir, 'runs', attempt, ...path));
    const last = model.requests.findLast((request) => repoOf(request) === repo && issueOf(request) === number);
    const phases = {
      publishing: result !== null || has('check', 'exit.json'),
      checking: has('check', 'boot.log'),
      between: has('agent', 'exit.json'),
      starting: !has('agent', 'boot.log') || !last,
      model: last && !last.cut && Date.now() < last.at + STALL_MS,
      tool: true,
    };
    const phase = Object.keys(phases).find((name) => phases[name]);
    return { issue: `${repo}#${number}`, attempt, phase: phase === 'between' ? 'publishing' : phase };
  });
}

export function faultMaker(stack, temporal, seed) {
  const die = dice(seed, 'faults');
  const nextKind = die.deck(KINDS);
  const nextPhase = die.deck(PHASES);
  const parts = {
    api: { kill: () => stack.api.kill(), start: () => stack.start('api') },
    worker: { kill: () => stack.worker.kill(), start: () => stack.start('worker') },
    deploy: { kill: () => stack.worker.stop(), start: () => stack.start('worker') },
    temporal,
    engine: stack.engine,
    forge: stack.forge,
  };

  return function plan() {
    const kind = nextKind();
    const wanted = kind === 'container' ? die.pick(IN_A_CONTAINER) : nextPhase();
    const [downMs, calmMs] = [die.between(0, 2000), die.between(500, 2500)];
    const removal = die.pick([['kill'], ['rm', '--force', '--time=0']]);
    const impatientAt = Date.now() + PATIENCE_MS;

    /** Strikes if there is work to hit, and brings the part back. Returns what it hit. */
    return async function strike() {
      const targets = workUnderWay(stack).filter(({ phase }) => kind !== 'container' || IN_A_CONTAINER.includes(phase));
      const target = targets.find(({ phase }) => phase === wanted) ?? (Date.now() > impatientAt && targets.at(-1));
      if (!target) return null;
      const at = Date.now();
      if (kind === 'container') {
        const name = `forgehand-${target.attempt}-${target.phase === 'checking' ? 'check' : 'agent'}`;
        const killed = await stack.engine.podman([...removal, name]).catch(() => '');
        if (!killed.trim()) return null;
      } else await parts[kind].kill();
      const fault = { kind, phase: target.phase, issue: target.issue, at, struckAt: Date.now() };
      if (kind !== 'container') await sleep(downMs).then(() => parts[kind].start());
      await sleep(calmMs);
      return fault;
    };
  };
}
