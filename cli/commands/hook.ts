import type { Command } from 'commander';
import { command } from '../output.ts';
import { runSpawnGate } from '../spawn-gate.ts';

export function register(program: Command): void {
  const hook = program.command('hook').description('Hooks that Claude Code runs; `agent install` sets them up');

  command(
    hook,
    'spawn-gate',
    'Check a subagent spawn, given as PreToolUse JSON on standard input; exit 2 blocks it',
    'hook spawn-gate < call.json',
  )
    // A usage error would exit 2, which Claude Code takes as a block.
    .allowUnknownOption()
    .allowExcessArguments()
    .action(runSpawnGate);
}
