import { execFileSync } from 'node:child_process';
import { existsSync, readdirSync, realpathSync, statSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { InputError } from '../core/errors.ts';
import { FINDINGS_FOLDER } from '../core/finding.ts';

/** The nearest folder at or above `start` that has findings or is a git repository's root; else `start` itself. */
export function findProjectRoot(start = '.'): string {
  if (!existsSync(start) || !statSync(start).isDirectory()) {
    throw new InputError(`--cwd: ${start} is not a folder. Name the project's folder.`);
  }
  const first = realpathSync(start);
  for (let folder = first; ; folder = dirname(folder)) {
    if (existsSync(join(folder, FINDINGS_FOLDER)) || existsSync(join(folder, '.git'))) return folder;
    if (folder === dirname(folder)) return first;
  }
}

const MAX_WALKED_FILES = 5000;

function walk(root: string): string[] {
  const files: string[] = [];
  const folders = [''];
  for (const folder of folders) {
    if (files.length + folders.length > MAX_WALKED_FILES) break;
    for (const entry of readdirSync(join(root, folder), { withFileTypes: true })) {
      if (entry.name.startsWith('.') || entry.name === 'node_modules') continue;
      if (entry.isDirectory()) folders.push(`${folder}${entry.name}/`);
      else files.push(`${folder}${entry.name}`);
    }
  }
  return files;
}

/** The names of the project's files, without those that git ignores. */
export function listProjectFiles(root: string): string[] {
  try {
    const listing = execFileSync('git', ['ls-files', '-z', '--cached', '--others', '--exclude-standard'], {
      cwd: root,
      encoding: 'utf8',
      stdio: ['ignore', 'pipe', 'ignore'],
      maxBuffer: 256 * 1024 * 1024,
    });
    return listing.split('\0').filter((path) => path && !path.startsWith(`${FINDINGS_FOLDER}/`));
  } catch {
    // The project is not a git repository, or git is not installed.
    return walk(root);
  }
}
