import { Command, InvalidArgumentError } from 'commander';
import { KINDS, PHASES } from './faults.ts';
import { runChaos } from './run.ts';

function count(text) {
  if (!/^\d{1,9}$/.test(text)) throw new InvalidArgumentError('Give a whole number.');
  return Number(text);
}

const options = new Command('npm run chaos --')
  .description('Drives issues through the real stack while its parts are killed, then checks the forge and the ledger.')
  .option('--seed <n>', 'decides the requests, the faults and what happens to deliveries', count, 1)
  .option('--issues <n>', 'the least number of requests', count, 20)
  .option('--faults <n>', 'the number of faults that hit work under way', count, 21)
  .parse()
  .opts();

const began = Date.now();
const { seed, issues, faults, deliveries, responses, cut, problems, folder } = await runChaos({
  ...(options as any),
  say: console.log,
});
const hits = (kind, phase) => faults.filter((fault) => fault.kind === kind && fault.phase === phase).length;
console.table(
  Object.fromEntries(
    KINDS.map((kind) => [kind, Object.fromEntries(PHASES.map((phase) => [phase, hits(kind, phase)]))]),
  ),
);
console.log(
  `Deliveries: ${Object.entries(deliveries)
    .map(([fate, n]) => `${n} ${fate}`)
    .join(', ')}.`,
);
console.log(`Model responses: ${responses}, of which ${cut} were cut by a kill and marked.`);
for (const problem of problems) console.error(problem);
const verdict =
  problems.length === 0 ? 'passed' : `FAILED with ${problems.length} problems (KEEP_STACK=1 keeps ${folder})`;
console.log(
  `Seed ${seed} ${verdict}: ${issues} issues, ${faults.length} faults, ${Math.round((Date.now() - began) / 1000)} s.`,
);
process.exit(problems.length === 0 ? 0 : 1);
