import type { Command } from 'commander';
import { command } from '../output.ts';
import { withListenOptions, withRunsOption, withTemporalOptions } from '../service-options.ts';

export function register(program: Command): void {
  const serve = command(
    program,
    'serve',
    'Run the API and the worker, with an embedded Temporal server unless TEMPORAL_ADDRESS is set',
    'serve --host 0.0.0.0 --port 8420',
  );
  withRunsOption(withTemporalOptions(withListenOptions(serve))).action(async () => {
    const { runService } = await import('../run-service.ts');
    await runService(serve, ['api', 'worker']);
  });
}
