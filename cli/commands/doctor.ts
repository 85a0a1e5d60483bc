import type { Command } from 'commander';
import { reportCommand } from '../output.ts';
import { withListenOptions, withTemporalOptions } from '../service-options.ts';

export function register(program: Command): void {
  const doctor = reportCommand(
    program,
    'doctor',
    'Check the installation, and say how to fix what is wrong. Give it the flags that you give to serve',
    'doctor --host 0.0.0.0',
  )
    .option('--repo <owner/name>', 'check only this repository, and send the test webhook from it')
    .option('--no-webhook', 'leave out the webhook test, which pushes an empty branch and deletes it');
  withTemporalOptions(withListenOptions(doctor)).action(async () => {
    const { runDoctor } = await import('../doctor/run-doctor.ts');
    await runDoctor(doctor);
  });
}
