import { kindOfIncident } from '../../../core/incidents.ts';
import { REFUSAL_ADVICE } from '../../../core/refused-deliveries.ts';
import { counted } from '../lib/format.ts';
import { link } from '../lib/place.ts';
import type { Overview } from '../lib/types.ts';
import { Ago, Notice, Time } from './basics.tsx';

export const Troubles = ({ troubles }: Pick<Overview, 'troubles'>) => (
  <>
    {troubles.map(({ name, holds, reason, since }) => (
      <Notice key={name} tone={holds ? 'warn' : 'bad'}>
        <b>{holds ? 'The queue is held.' : kindOfIncident(name).headline}</b> {reason} (<Ago at={since} />)
      </Notice>
    ))}
  </>
);

/** What keeps work from starting, for the pages that show work. */
export const Holds = ({ overview }: { overview?: Overview }) => (
  <Troubles troubles={overview?.troubles.filter(({ holds }) => holds) ?? []} />
);

export const RefusedDeliveries = ({ overview }: { overview?: Overview }) => (
  <>
    {overview?.refused_deliveries.map(({ cause, count, since, last_at }) => (
      <Notice key={cause} tone="warn">
        <b>
          {counted(count, 'delivery was', 'deliveries were')} refused since <Time at={since} />.
        </b>{' '}
        {REFUSAL_ADVICE[cause]} The last came <Ago at={last_at} />. Its sender and subject are unknown, since a refused
        body is not trusted.
      </Notice>
    ))}
  </>
);

export function Incidents({ overview }: { overview: Overview }) {
  const { troubles, slots, failed_deliveries } = overview;
  return (
    <>
      <Troubles troubles={troubles} />
      {slots === 0 && (
        <Notice tone="warn">
          <b>No worker is ready, so nothing can run.</b> Start one with <code>forgehand serve</code> or{' '}
          <code>forgehand worker</code>.
        </Notice>
      )}
      {failed_deliveries > 0 && (
        <Notice tone="warn">
          <b>{counted(failed_deliveries, 'delivery', 'deliveries')} could not be handled.</b>{' '}
          <a href={link('deliveries', { status: 'failed' })}>See why, and retry</a>
        </Notice>
      )}
      <RefusedDeliveries overview={overview} />
    </>
  );
}
