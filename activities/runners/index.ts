import type { RunnerName } from '../../core/agent.ts';
import { LastingError } from '../../core/errors.ts';
import { claude } from './claude.ts';
import type { CliRunner } from './runner.ts';

const RUNNERS: Partial<Record<RunnerName, CliRunner>> = { 'claude-cli': claude };

export function cliRunner(name: RunnerName): CliRunner {
  const runner = RUNNERS[name];
  if (!runner) throw new LastingError(`The ${name} runner cannot run the main job. Use claude-cli.`);
  return runner;
}
