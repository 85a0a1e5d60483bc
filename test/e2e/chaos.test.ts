import { expect, it } from 'vitest';
import { KINDS } from '../chaos/faults.ts';
import { runChaos } from '../chaos/run.ts';

it('answers each request once while every part is killed and deliveries go astray', { timeout: 600_000 }, async () => {
  const { problems, faults } = await runChaos({ seed: 0, issues: 5, faults: KINDS.length });
  expect(problems).toEqual([]);
  expect(faults.map(({ kind }) => kind).sort()).toEqual(KINDS.toSorted());
});
