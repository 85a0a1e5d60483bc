// forgehand-stop-hook version 1
// A Claude Code Stop hook: when source files changed and no finding was filed, it asks once for one.
// `forgehand agent install` writes and updates this file; `--no-auto-file` removes it. It needs only Node and git.
import { execFileSync } from 'node:child_process';
import { createHash, randomUUID } from 'node:crypto';
import { existsSync, readdirSync, readFileSync, renameSync, statSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import { json } from 'node:stream/consumers';
import { fileURLToPath } from 'node:url';

const SCRIPT = '.claude/hooks/forgehand-stop.mjs';
const FINDINGS = '.forgehand/findings';
const SHOWN_PATHS = 10;

const NOT_SOURCE = [
  /(^|\/)(\.forgehand|\.claude|\.idea|\.vscode|node_modules|__pycache__)\//,
  /\.(md|mdx|rst|adoc|log|lock|png|jpe?g|gif|webp|svg|ico|pdf|swp|tmp|bak|orig)$/i,
  /(?<!CMakeLists|requirements)\.txt$/i,
  /(^|\/)(package-lock\.json|pnpm-lock\.yaml|go\.sum|LICEN[CS]E|README|\.gitignore|\.gitkeep|\.DS_Store)$/,
];

const isSource = (path) => !NOT_SOURCE.some((pattern) => pattern.test(path));
const isFinding = (path) => /(^|\/)[^./][^/]*\.json$/i.test(path);

function git(root, ...args) {
  const options = { cwd: root, encoding: 'utf8', stdio: ['ignore', 'pipe', 'ignore'], maxBuffer: 1 << 28 };
  return execFileSync('git', ['--no-optional-locks', ...args], options);
}

/** The session may have moved into a subfolder or another worktree of the project. */
function projectRoot(cwd) {
  for (let folder = resolve(cwd); folder !== dirname(folder); folder = dirname(folder)) {
    if (existsSync(join(folder, SCRIPT))) return folder;
  }
  return fileURLToPath(new URL('../..', import.meta.url));
}

/** Uncommitted changes, as `{state, path}` with paths from the repository's root. */
function changes(root, ...args) {
  const records = git(root, 'status', '--porcelain=v1', '-z', '--untracked-files=all', ...args).split('\0');
  const found = [];
  for (let at = 0; records[at]; at++) {
    const state = records[at].slice(0, 2);
    found.push({ state, path: records[at].slice(3) });
    // A rename or copy is followed by its old name, as a record with no state.
    if (/[RC]/.test(state)) at++;
  }
  return found;
}

/** Committing a file leaves its modification time alone, so a commit does not pass for filing. */
function filedSince(root, time) {
  const folder = join(root, FINDINGS);
  const names = existsSync(folder) ? readdirSync(folder).filter(isFinding) : [];
  return names.some((name) => statSync(join(folder, name), { throwIfNoEntry: false })?.mtimeMs > time);
}

/** With no earlier Stop to compare with, a finding counts if it is uncommitted or the last commit touched it. */
function filedBeforeFirstStop(root) {
  const uncommitted = changes(root, '--ignored', '--', FINDINGS);
  if (uncommitted.some(({ state, path }) => !state.includes('D') && isFinding(path))) return true;
  try {
    const touched = ['--root', '--no-commit-id', '--name-only', '--diff-filter=d', '-r', '-z', 'HEAD', '--', FINDINGS];
    return git(root, 'diff-tree', ...touched)
      .split('\0')
      .some(isFinding);
  } catch {
    return false; // There is no commit yet.
  }
}

function readMemory(file) {
  try {
    const { lastStop, settled } = JSON.parse(readFileSync(file, 'utf8'));
    return typeof lastStop === 'number' && Array.isArray(settled) ? { lastStop, settled } : undefined;
  } catch {
    return undefined;
  }
}

function writeMemory(file, memory) {
  const temporary = `${file}.${randomUUID()}`;
  writeFileSync(temporary, JSON.stringify(memory), { flag: 'wx', mode: 0o600 });
  renameSync(temporary, file);
}

function nudge(paths) {
  const shown = paths.slice(0, SHOWN_PATHS).map((path) => JSON.stringify(path));
  if (paths.length > SHOWN_PATHS) shown.push(`and ${paths.length - SHOWN_PATHS} more`);
  return (
    `Source files changed (${shown.join(', ')}), but no finding was filed in this turn. ` +
    'If you fixed or met a bug, record it with `forgehand finding new` (see the forgehand skill) and report its id. ' +
    'If there is nothing to learn from this change, say so in one line and stop.'
  );
}

function onStop(input) {
  const root = projectRoot(input.cwd ?? '.');
  const key = createHash('sha256').update(`${input.session_id}\0${root}`).digest('hex').slice(0, 32);
  const memoryFile = join(tmpdir(), `forgehand-stop-${key}.json`);
  const memory = readMemory(memoryFile);

  // A path is settled once it was nudged for, or changed in a turn that filed a finding.
  const settled = new Set(memory?.settled);
  const fresh = changes(root, '--', '.')
    .map(({ path }) => path)
    .filter((path) => isSource(path) && !settled.has(path));
  const filed = memory ? filedSince(root, memory.lastStop) : filedBeforeFirstStop(root);
  const blocks = fresh.length > 0 && !filed && !input.stop_hook_active;

  // Date.now() drops the fraction of a millisecond that a file's time keeps.
  writeMemory(memoryFile, { lastStop: Date.now() + 1, settled: [...settled, ...(filed || blocks ? fresh : [])] });
  if (blocks) console.log(JSON.stringify({ decision: 'block', reason: nudge(fresh) }));
}

try {
  onStop(await json(process.stdin));
} catch {
  // A reminder is not worth a broken session: outside git, or on any fault, the stop goes ahead.
}
