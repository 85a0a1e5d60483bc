import { type Command, InvalidArgumentError } from 'commander';

export interface ServiceOptions {
  host: string;
  port: number;
  temporalPort: number;
  temporalUiPort?: number;
}

function port(text: string): number {
  if (!/^\d+$/.test(text) || Number(text) > 65_535) throw new InvalidArgumentError('Give a port between 0 and 65535.');
  return Number(text);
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
