import {
  appendFileSync,
  existsSync,
  mkdirSync,
  openSync,
  readFileSync,
  rmSync,
  statSync,
  writeFileSync,
} from 'node:fs';
import { delimiter, join } from 'node:path';
import type { JobExit } from '../exit.ts';
import { INSIDE, type Job, OUT_FILES, type Sync } from '../job.ts';
import { checkOutLfs, checkOutSubmodules, dropSubmodules, enableLfs, exportLfs, gitlinks } from './extras.ts';
import { attempt, GIT_FOLDER, git, paths, succeeds } from './git.ts';
import { useRegistries } from './registries.ts';

/** There from the start of a set-up command until its traces have been put aside. */
const SETUP_MARK = join(GIT_FOLDER, 'SETTING_UP');
/** There from the start of a check command until its changes have been discarded. */
const CHECK_MARK = join(GIT_FOLDER, 'CHECKING');
const KEPT_MESSAGE = 'Keep the work so far';

const headContains = (sha: string) => succeeds('merge-base', '--is-ancestor', sha, 'HEAD');
const isMerging = () => existsSync(join(GIT_FOLDER, 'MERGE_HEAD'));
const unlock = () => rmSync(join(GIT_FOLDER, 'index.lock'), { force: true });

export function requireGit(): void {
  if (process.env.PATH?.split(delimiter).some((folder) => existsSync(join(folder, 'git')))) return;
  throw new Error('The image has no git. Use one with glibc, bash and git.');
}

function hasMarkers(path: string): boolean {
  const file = join(INSIDE.workspace, path);
  return (
    statSync(file, { throwIfNoEntry: false })?.isFile() === true && /^(<{7}|>{7}) /m.test(readFileSync(file, 'latin1'))
  );
}

/** Commits what is left, unless conflicts are unresolved; returns their paths. */
function commitLeftovers(message: string): string[] {
  unlock();
  if (existsSync(SETUP_MARK)) putSetupAside();
  const conflicts = isMerging() ? paths('diff', '--name-only', '--diff-filter=U').filter(hasMarkers) : [];
  if (conflicts.length > 0) return conflicts.slice(0, 100);
  // A submodule moves only when the agent stages it: its folder may be stale, empty or gone.
  git(['add', '--all', '--', '.', ...gitlinks().map(({ path }) => `:(exclude,literal)${path}`)]);
  if (isMerging() || !succeeds('diff', '--cached', '--quiet', '--ignore-submodules=none'))
    git(['commit', '--quiet', '--allow-empty', '--file=-'], { input: message });
  return [];
}

/** What a set-up command installs or rewrites is not the agent's work, even where .gitignore does not say so. */
function putSetupAside(): void {
  const installed = paths('ls-files', '--others', '--exclude-standard', '--directory', '--no-empty-directory');
  mkdirSync(join(GIT_FOLDER, 'info'), { recursive: true });
  appendFileSync(
    join(GIT_FOLDER, 'info/exclude'),
    installed.map((path) => `/${path.replace(/[\\*?[ ]/g, '\\$&')}\n`).join(''),
  );
  if (!isMerging()) git(['reset', '--hard', '--quiet']);
  rmSync(SETUP_MARK);
}

/** Moves the workspace to the commits that were pushed for it, and takes in what people have added. */
function followForge({ branch, base, remote, rewrite, published, merge_base }: Sync): void {
  if (rewrite && git(['rev-parse', 'HEAD']) === rewrite.from) git(['reset', '--soft', rewrite.to]);
  // With nothing of its own, it follows a rebase or a squash too, and brings back no commit that a person dropped.
  const target = remote ?? (merge_base ? base.sha : published);
  if (published && target && target !== published && git(['rev-parse', 'HEAD']) === published)
    attempt(['reset', '--keep', '--quiet', target]);

  for (const sha of [remote, merge_base && base.sha]) {
    if (!sha || isMerging() || headContains(sha)) continue;
    commitLeftovers(KEPT_MESSAGE);
    // A conflict stays in the workspace, for the agent to resolve.
    const merge = attempt(['merge', '--quiet', '-m', `Merge ${sha === remote ? `origin/${branch}` : base.name}`, sha]);
    if (merge.status !== 0 && !isMerging()) throw new Error(`Cannot merge ${sha} into the workspace: ${merge.stderr}`);
  }
}

function syncWorkspace(sync: Sync): void {
  const { branch, base, remote, lfs, submodules } = sync;
  unlock();
  if (lfs) enableLfs();
  dropSubmodules(submodules);
  if (existsSync(SETUP_MARK)) putSetupAside();
  useRegistries(sync.registries);
  git(['update-ref', `refs/remotes/origin/${base.name}`, base.sha]);
  if (remote) git(['update-ref', `refs/remotes/origin/${branch}`, remote]);
  if (!isMerging()) followForge(sync);

  if (lfs) checkOutLfs();
  if (submodules.length > 0) checkOutSubmodules(submodules);
  if (!sync.before_setup) return;
  if (isMerging())
    git(['update-index', '--add', '-z', '--stdin'], {
      input: git(['ls-files', '-z', '--others', '--exclude-standard']),
    });
  else commitLeftovers(KEPT_MESSAGE);
  writeFileSync(SETUP_MARK, '');
}

function discardChanges(): void {
  unlock();
  git(['reset', '--hard', '--quiet']);
  git(['clean', '-fd', '--quiet']);
  rmSync(CHECK_MARK, { force: true });
}

export function prepareWorkspace({ sync, afterwards }: Job): void {
  // The last job was a check, and was cut short.
  if (existsSync(CHECK_MARK)) discardChanges();
  if (sync) syncWorkspace(sync);
  if (afterwards?.do === 'discard_changes') writeFileSync(CHECK_MARK, '');
}

export function finishWorkspace(afterwards: NonNullable<Job['afterwards']>): JobExit['exported'] {
  if (afterwards.do === 'export') {
    const conflicts = commitLeftovers(afterwards.message);
    const head = git(['rev-parse', 'HEAD']);
    const has_pack = !afterwards.known.includes(head);
    const input = [head, ...afterwards.known.map((sha) => `^${sha}`), ''].join('\n');
    if (has_pack) {
      git(['pack-objects', '--revs', '--stdout', '--quiet'], {
        input,
        stdio: ['pipe', openSync(join(INSIDE.out, OUT_FILES.pack), 'w'), 'pipe'],
      });
      exportLfs();
    }
    return { head, has_pack, conflicts };
  }
  if (afterwards.do === 'discard_changes') discardChanges();
  else if (existsSync(SETUP_MARK)) putSetupAside();
  return undefined;
}
