import { existsSync, mkdirSync, readdirSync, rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { codeOf, InputError, messageOf, NotFoundError, UserError } from '../core/errors.ts';
import { FINDINGS_FOLDER, type Finding } from '../core/finding.ts';
import { type DamagedFile, findingFile, isFindingPath, type ParsedFindings, parseFindings } from './files.ts';
import { MAX_FILE_BYTES, readText, writeText } from './text-files.ts';

export function loadFindings(root: string): ParsedFindings {
  const folder = join(root, FINDINGS_FOLDER);
  const names = existsSync(folder) ? readdirSync(folder).filter(isFindingPath) : [];
  const unreadable: DamagedFile[] = [];
  const files = names.flatMap((name) => {
    const path = `${FINDINGS_FOLDER}/${name}`;
    try {
      const text = readText(join(root, path));
      return text === undefined ? [] : [{ path, text }];
    } catch (error) {
      unreadable.push({ path, reason: messageOf(error) });
      return [];
    }
  });
  const parsed = parseFindings(files);
  return { ...parsed, damaged: [...unreadable, ...parsed.damaged] };
}

/** An id may be typed in any letter case, without `FH-`, and cut short while it still names one finding. */
export function pickFinding({ findings, damaged }: ParsedFindings, typed: string): Finding {
  const id = `FH-${typed.trim().toUpperCase().replace(/^FH-/, '')}`;
  const exact = findings.find((finding) => finding.id === id);
  if (exact) return exact;
  if (id === 'FH-') throw new InputError('The id is blank. `forgehand finding search` lists the findings.');

  const broken = damaged.find((file) => file.path.toUpperCase().includes(`/${id}`));
  if (broken) throw new UserError(`${broken.path} is damaged: ${broken.reason}. Repair it, or restore it with git.`);
  const [only, ...others] = findings.filter((finding) => finding.id.startsWith(id));
  if (!only) throw new NotFoundError(`There is no finding ${id}. \`forgehand finding search\` lists them.`);
  if (others.length > 0) throw new InputError(`${id} begins ${others.length + 1} ids. Type more of it.`);
  return only;
}

/** Returns the file's path within the project. */
export function saveFinding(root: string, finding: Finding, path = findingFile(finding).path): string {
  const { text } = findingFile(finding);
  if (Buffer.byteLength(text) > MAX_FILE_BYTES) {
    throw new InputError(`${path} would be larger than 1 MB. Shorten its history, or file a new finding.`);
  }
  writeText(join(root, path), text);
  return path;
}

/** A lock is held for one read and one write, so one this old was left by a process that died. */
const STALE_LOCK_MS = 10_000;

async function takeLock(lock: string): Promise<void> {
  for (;;) {
    try {
      mkdirSync(lock);
      return;
    } catch (error) {
      if (codeOf(error) !== 'EEXIST') throw error;
    }
    const age = Date.now() - (statSync(lock, { throwIfNoEntry: false })?.mtimeMs ?? Date.now());
    if (Math.abs(age) > STALE_LOCK_MS) rmSync(lock, { recursive: true, force: true });
    else await sleep(25);
  }
}

/** Revises the finding as it is on disk now, so that agents who update it at once lose nothing. */
export async function updateFinding(root: string, id: string, revise: (finding: Finding) => Finding): Promise<Finding> {
  // An empty folder, which git never shows.
  const lock = join(root, FINDINGS_FOLDER, `.${id}.lock`);
  await takeLock(lock);
  try {
    const stored = loadFindings(root);
    const before = pickFinding(stored, id);
    const after = revise(before);
    if (after !== before) saveFinding(root, after, stored.paths.get(before.id));
    return after;
  } finally {
    rmSync(lock, { recursive: true, force: true });
  }
}
