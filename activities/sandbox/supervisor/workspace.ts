import { type SpawnSyncOptions, spawnSync } from 'node:child_process';
import { appendFileSync, existsSync, mkdirSync, openSync, readFileSync, rmSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import type { JobExit } from '../exit.ts';
import { INSIDE, type Job, OUT_FILES, type Sync } from '../job.ts';

// All git that touches the workspace runs here, in the container, where what the agent planted can harm nothing.

const GIT_FOLDER = join(INSIDE.workspace, '.git');
const SETTINGS = ['core.hooksPath=/dev/null', 'commit.gpgSign=false', 'gc.auto=0', 'maintenance.auto=false'].flatMap(
  (setting) => ['-c', setting],
);

function attempt(args: string[], options: SpawnSyncOptions = {}) {
  return spawnSync('git', [...SETTINGS, ...args], {
    cwd: INSIDE.workspace,
    maxBuffer: 2 ** 28,
    timeout: 600_000,
    ...options,
    encoding: 'utf8',
  });
}

function git(args: string[], options?: SpawnSyncOptions): string {
  const { status, stdout, stderr, error } = attempt(args, options);
  if (status !== 0) throw new Error(`git ${args[0]} failed in the workspace: ${error?.message ?? stderr}`);
  return stdout?.trimEnd() ?? '';
}

const succeeds = (...args: string[]) => attempt(args).status === 0;
const headContains = (sha: string) => succeeds('merge-base', '--is-ancestor', sha, 'HEAD');
const isMerging = () => existsSync(join(GIT_FOLDER, 'MERGE_HEAD'));
const paths = (...args: string[]) =>
  git([...args, '-z'])
    .split('\0')
    .filter(Boolean);

export function requireGit(): void {
  if (process.env.PATH?.split(delimiter).some((folder) => existsSync(join(folder, 'git')))) return;
  throw new Error('The image has no git. Use one with glibc, bash and git.');
}

/** Commits what is left, unless conflicts are unresolved; returns their paths. */
function commitLeftovers(message: string): string[] {
  rmSync(join(GIT_FOLDER, 'index.lock'), { force: true });
  const hasMarkers = (path: string) =>
    existsSync(join(INSIDE.workspace, path)) &&
    /^(<{7}|>{7}) /m.test(readFileSync(join(INSIDE.workspace, path), 'latin1'));
  const conflicts = isMerging() ? paths('diff', '--name-only', '--diff-filter=U').filter(hasMarkers) : [];
  if (conflicts.length > 0) return conflicts.slice(0, 100);
  git(['add', '--all']);
  if (isMerging() || !succeeds('diff', '--cached', '--quiet'))
    git(['commit', '--quiet', '--file=-'], { input: message });
  return [];
}

/** Moves the workspace to the commits that were pushed for it, and merges in what people have added. */
export function syncWorkspace({ branch, base, remote, rewrite, merge_base }: Sync): void {
  rmSync(join(GIT_FOLDER, 'index.lock'), { force: true });
  git(['update-ref', `refs/remotes/origin/${base.name}`, base.sha]);
  if (remote) git(['update-ref', `refs/remotes/origin/${branch}`, remote]);
  if (isMerging()) return;

  if (rewrite && git(['rev-parse', 'HEAD']) === rewrite.from) git(['reset', '--soft', rewrite.to]);
  for (const sha of [remote, merge_base && base.sha]) {
    if (!sha || isMerging() || headContains(sha)) continue;
    commitLeftovers('Keep the work so far');
    // A conflict stays in the workspace, for the agent to resolve.
    const merge = attempt(['merge', '--quiet', '-m', `Merge ${sha === remote ? `origin/${branch}` : base.name}`, sha]);
    if (merge.status !== 0 && !isMerging()) throw new Error(`Cannot merge ${sha} into the workspace: ${merge.stderr}`);
  }
}

export function finishWorkspace(afterwards: NonNullable<Job['afterwards']>): JobExit['exported'] {
  if (afterwards.do === 'export') {
    const conflicts = commitLeftovers(afterwards.message);
    const head = git(['rev-parse', 'HEAD']);
    const has_pack = !afterwards.known.includes(head);
    const input = [head, ...afterwards.known.map((sha) => `^${sha}`), ''].join('\n');
    if (has_pack)
      git(['pack-objects', '--revs', '--stdout', '--quiet'], {
        input,
        stdio: ['pipe', openSync(join(INSIDE.out, OUT_FILES.pack), 'w'), 'pipe'],
      });
    return { head, has_pack, conflicts };
  }
  if (afterwards.do === 'discard_changes') {
    git(['reset', '--hard', '--quiet']);
    git(['clean', '-fd', '--quiet']);
    return undefined;
  }
  // What a set-up command installs is not the agent's work, even where .gitignore does not say so.
  const installed = paths('ls-files', '--others', '--exclude-standard', '--directory');
  mkdirSync(join(GIT_FOLDER, 'info'), { recursive: true });
  appendFileSync(
    join(GIT_FOLDER, 'info/exclude'),
    installed.map((path) => `/${path.replace(/[\\*?[ ]/g, '\\$&')}\n`).join(''),
  );
  return undefined;
}
