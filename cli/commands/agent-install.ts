import { delimiter, isAbsolute, relative } from 'node:path';
import type { Command } from 'commander';
import type { InstallResult } from '../../findings/install/install.ts';
import { packagePath } from '../../tools/package-root.ts';
import { searchPath } from '../../tools/search-path.ts';
import { printable, report, reportCommand } from '../output.ts';
import { SPAWN_TOOLS } from '../spawn-gate.ts';

interface Options {
  cwd?: string;
  json?: boolean;
  autoFile?: boolean;
  spawnGate?: boolean;
  claudeMd?: boolean;
}

const GATE_COMMAND = 'forgehand hook spawn-gate';

const shellQuoted = (text: string) => `'${text.replaceAll("'", String.raw`'\''`)}'`;

/** Prefers a teammate's own `forgehand`, and falls back on this copy, by a relative path if it is in the project. */
function gateCommandWithFallback(root: string): string {
  const main = packagePath('dist/cli/main.js');
  const inside = relative(root, main);
  const isInside = !inside.startsWith('..') && !isAbsolute(inside);
  const script = isInside ? `"$CLAUDE_PROJECT_DIR"/${shellQuoted(inside)}` : shellQuoted(main);
  return `if command -v forgehand >/dev/null; then ${GATE_COMMAND}; else node ${script} hook spawn-gate; fi`;
}

function describe(result: InstallResult): string {
  const state = (on: boolean) => (on ? 'on' : 'off');
  return [
    `In ${printable(result.root)}:`,
    ...result.files.map(({ path, action }) => `  ${action.padEnd(11)}${path}`),
    `The Stop hook is ${state(result.auto_file)}. The spawn gate is ${state(result.spawn_gate)}.`,
  ].join('\n');
}

async function install(options: Options): Promise<void> {
  const { findProjectRoot } = await import('../../findings/project.ts');
  const { installIntoProject } = await import('../../findings/install/install.ts');
  const root = findProjectRoot(options.cwd);
  // npx and npm scripts put node_modules/.bin on PATH for one command only.
  const lasting = process.env.PATH?.split(delimiter).filter((folder) => !folder.endsWith('node_modules/.bin'));
  const isOnPath = searchPath('forgehand', { PATH: lasting?.join(delimiter) }) !== undefined;
  const gate = { command: isOnPath ? GATE_COMMAND : gateCommandWithFallback(root), matcher: SPAWN_TOOLS.join('|') };

  report(options, installIntoProject(root, { ...options, gate }), describe);
  if (!isOnPath) {
    console.error(
      `forgehand: the skill runs \`forgehand\`, which is not on PATH. Run \`npm link\` in ${packagePath()}.`,
    );
  }
}

export function registerInstall(agent: Command): void {
  reportCommand(
    agent,
    'install',
    "Add the findings skill and hooks to a project's own Claude Code",
    'agent install --spawn-gate --claude-md',
  )
    .option('--cwd <folder>', 'the project (default: the one around the current folder)')
    .option('--auto-file', 'add the Stop hook that asks for a finding (the default at first)')
    .option('--no-auto-file', 'remove the Stop hook, and remember that')
    .option('--spawn-gate', 'add the hook that checks subagent spawns')
    .option('--no-spawn-gate', 'remove that hook')
    .option('--claude-md', 'add a two-line pointer to CLAUDE.md')
    .action(install);
}
