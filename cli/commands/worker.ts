import type { Command } from 'commander';
import { command } from '../output.ts';
import { withTemporalOptions } from '../service-options.ts';

export function register(program: Command): void {
  const worker = command(program, 'worker', 'Run only the worker: workflows and containers', 'worker');
  withTemporalOptions(worker).action(async () => {
    const { runService } = await import('../run-service.ts');
    await runService(worker, ['worker']);
  });
}
