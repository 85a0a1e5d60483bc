import type { Command } from 'commander';
import { wholeNumber } from './options.ts';

export interface ServiceOptions {
  host: string;
  port: number;
  temporalPort: number;
  temporalUiPort?: number;
  runs?: number;
}

const port = wholeNumber(0, 65_535);

export function withRunsOption(command: Command): Command {
  const help = 'containers at once on this host (default: max_concurrent_runs, else from its cores and memory)';
  return command.option('--runs <count>', help, wholeNumber(0, 1000));
}

export function withListenOptions(command: Command): Command {
  return command
    .option('--host <address>', 'the address to listen on', '127.0.0.1')
    .option('--port <port>', 'the port for webhooks, the API and the dashboard', port, 8420);
}

export function withTemporalOptions(command: Command): Command {
  return command
    .option(
      '--temporal-port <port>',
      "the embedded Temporal server's port, when TEMPORAL_ADDRESS is not set",
      port,
      7233,
    )
    .option('--temporal-ui-port <port>', "its UI's port (default: that port plus 1000)", port);
}
