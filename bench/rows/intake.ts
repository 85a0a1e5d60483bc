import { join } from 'node:path';
import { until } from '../../test/support/stack.ts';
import type { Installation } from '../installation.ts';
import { alternate, atLeastTimes, type Comparison, untilQuiet } from '../measure.ts';
import { runOwnProgram, startOwnServer } from '../programs.ts';
import { untilIdle } from '../repo.ts';
import type { Rig, Row } from '../rig.ts';

const CONNECTIONS = 50;
const ISSUES = 5;

/** Real webhooks about real issues, so that the relay reads the forge for them while the flood goes on. */
async function captureDeliveries(rig: Rig) {
  const repo = await rig.repo();
  rig.tap.hold();
  for (let made = 0; made < ISSUES; made++) await repo.openIssue();
  const opened = () => rig.tap.seen().filter(({ payload }) => payload.action === 'opened');
  await until('the forge to send its webhooks', () => opened().length >= ISSUES);
  return opened().map(({ headers, body }) => ({ headers, body: body.toString() }));
}

export const intake: Row = {
  method:
    `a process of its own replays real webhooks about ${ISSUES} issues over ${CONNECTIONS} connections while the relay ` +
    'works on them: to `serve`, and to `api` with no Temporal. The baseline is Express with an HMAC and one durable insert.',
  rounds: 3,
  async measure(rig, rounds) {
    const { folder, webhookSecret: secret } = rig.stack;
    const count = rig.sizes.deliveries;
    const deliveries = await captureDeliveries(rig);
    const bare = await startOwnServer(folder, 'bare-intake', { secret, file: join(folder, 'bare-intake.db') });

    async function flood(url: string) {
      await untilQuiet();
      const settings = { url: `${url}/webhooks/forgejo`, connections: CONNECTIONS, count, deliveries };
      return runOwnProgram(folder, 'flood', settings);
    }
    const lost = new Map<Installation, number>();
    async function rateOf(installation: Installation): Promise<number> {
      const { perSecond, ids } = await flood(installation.url);
      const sql = 'SELECT count(*) AS stored FROM delivery WHERE id IN (SELECT value FROM json_each(?))';
      const { stored } = installation.store.get<{ stored: number }>(sql, JSON.stringify(ids));
      lost.set(installation, (lost.get(installation) ?? 0) + count - stored);
      await untilIdle(installation);
      return perSecond;
    }

    try {
      const [up, down] = await Promise.all([rig.installation(), rig.installation('api', { command: 'api' })]);
      const rates = await alternate(
        { rounds },
        { up: () => rateOf(up), baseline: async () => (await flood(bare.url)).perSecond, down: () => rateOf(down) },
      );
      const comparison = (name: string, installation: Installation, forgehand: number[]): Comparison => ({
        ...{ name, unit: '/s', target: atLeastTimes(0.7), forgehand, baseline: rates.baseline },
        isBroken: lost.get(installation) > 0,
        note: `${lost.get(installation)} of ${count * (rounds + 1)} deliveries were refused or lost.`,
      });
      return [comparison('intake-temporal-up', up, rates.up), comparison('intake-temporal-down', down, rates.down)];
    } finally {
      await Promise.all([bare.stop(), rig.dismiss('api')]);
    }
  },
};
