import { setTimeout as sleep } from 'node:timers/promises';
import { isActive } from '../../core/work-item.ts';
import { scene } from '../support/scene.ts';
import { ownTemporal } from '../support/split-stack.ts';
import { startStack } from '../support/stack.ts';
import { chaosAgent } from './agent.ts';
import { checkRequest, checkRestarts, checkTokens, leftovers } from './checks.ts';
import { watchContainers } from './containers.ts';
import { misdeliver } from './deliveries.ts';
import { dice } from './dice.ts';
import { faultMaker } from './faults.ts';

const AT_ONCE = 3;
/** With no new event for this long, the work counts as stuck. */
const STUCK_MS = 90_000;

/** Makes at least `issues` requests while `faults` faults hit them, lets the work end, and lists what is wrong. */
export async function runChaos({ seed, issues, faults: faultCount, say = (_line) => {} }) {
  const stack = await startStack({
    serve: false,
    configure(config) {
      Object.assign(config, { poll_seconds: 3, repos: { 'acme/checked': { check_command: 'sleep 1' } } });
      config.types.dev.runs_per_agent = AT_ONCE;
    },
  });
  const temporal = await ownTemporal(stack);
  const proxy = await misdeliver(stack, seed);
  const containers = watchContainers(stack);
  try {
    const agent = chaosAgent();
    const places = [await scene(stack, 'plain', agent), await scene(stack, 'checked', agent)];
    await Promise.all([stack.start('api'), stack.start('worker')]);

    const requests = [];
    const ask = requestMaker(places, seed);
    const unfinished = () =>
      requests.filter(({ place, number }) => isActive(place.items(number)[0]?.status ?? 'queued'));
    const isStuck = () =>
      Date.now() - stack.store.get('SELECT coalesce(max(at), ?) AS at FROM event', Date.now()).at > STUCK_MS;

    const faults = [];
    const planFault = faultMaker(stack, temporal, seed);
    while (faults.length < faultCount && !isStuck()) {
      while (requests.length < (issues * (faults.length + 1)) / faultCount) requests.push(await ask());
      const strike = planFault();
      let fault;
      while (!fault && !isStuck()) {
        if (unfinished().length === 0) requests.push(await ask());
        fault = (await strike()) ?? (await sleep(50));
      }
      if (fault) say(`${faults.push(fault)}. ${fault.kind}, while ${fault.issue} was in the phase "${fault.phase}"`);
    }
    while (requests.length < issues) requests.push(await ask());
    // Polls and late repeats go on coming, so the look that ends the wait is the one that counts.
    let left;
    do left = await sleep(1000).then(() => (unfinished().length > 0 && !isStuck() ? null : leftovers(stack)));
    while (!left || (left.length > 0 && !isStuck()));

    const { problems, ...tokens } = checkTokens(stack, faults);
    for (const request of requests)
      problems.push(...(await checkRequest(request)), ...checkRestarts(stack, faults, request));
    problems.push(...containers.problems(), ...left);
    const items = stack.store.get('SELECT count(*) AS n FROM work_item').n;
    if (items !== requests.length) problems.push(`${requests.length} requests made ${items} work items`);
    return {
      seed,
      issues: requests.length,
      faults,
      deliveries: proxy.counts,
      ...tokens,
      problems,
      folder: stack.folder,
    };
  } finally {
    containers.stop();
    await Promise.all([proxy.stop(), temporal.kill()]);
    await stack.stop();
  }
}

function requestMaker(places, seed) {
  const die = dice(seed, 'requests');
  const nextWay = die.deck(['assignment', 'assignment', 'later assignment', 'mention', 'question']);
  const nextPlace = die.deck(places);
  let made = 0;
  return async () => {
    const [place, way, task] = [nextPlace(), nextWay(), `task-${++made}`];
    const issue = { title: `Do ${task}`, body: way === 'question' ? '@dev Only answer: where is it?' : 'Please.' };
    const number = await (way === 'assignment' ? place.assign(issue) : place.openIssue(issue));
    if (way === 'later assignment') await place.api('PATCH', `/issues/${number}`, { assignees: ['dev'] });
    if (way === 'mention') await place.comment(number, '@dev please do this.');
    return { place, number, task, isQuestion: way === 'question' };
  };
}
