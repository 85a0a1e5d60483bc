import type { Config } from '../../config/config.ts';

export function describeLimit(
  limit: 'output' | 'processes' | 'memory',
  { output_mb, pids, memory_mb }: Config['sandbox'],
): string {
  return {
    output: `It printed more than ${output_mb} MB (sandbox.output_mb).`,
    processes: `It kept starting processes beyond the limit of ${pids} (sandbox.pids).`,
    memory: `It ran out of memory at ${memory_mb} MB (sandbox.memory_mb).`,
  }[limit];
}
