import type { Command } from 'commander';
import { command } from '../output.ts';
import { withListenOptions, withTemporalOptions } from '../service-options.ts';

export function register(program: Command): void {
  const api = command(
    program,
    'api',
    'Run only the API: webhooks, the relay, REST and the dashboard',
    'api --port 8420',
  );
  withTemporalOptions(withListenOptions(api)).action(async () => {
    const { runService } = await import('../run-service.ts');
    await runService(api, ['api']);
  });
}
