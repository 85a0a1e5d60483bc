import { readdirSync, readFileSync, statSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import { causeOf } from '../config/read-file.ts';
import { InputError } from '../core/errors.ts';
import { sameName } from '../core/names.ts';
import { SKILL_FILE, SKILL_LIMITS } from '../core/skill-input.ts';
import type { SkillFile } from '../core/skills.ts';

/** Version control, what file managers leave behind, and the usual place for secrets. */
const LEFT_OUT =
  /^(?:\.git|\.env(?!\.(?:example|sample)$)(?:\..*)?|\.DS_Store|\._.*|Thumbs\.db|__pycache__|__MACOSX)$/i;

function* pathsIn(folder: string, inside: string): Generator<string> {
  for (const entry of readdirSync(join(folder, inside), { withFileTypes: true })) {
    const path = join(inside, entry.name);
    if (LEFT_OUT.test(entry.name)) continue;
    if (entry.isDirectory()) yield* pathsIn(folder, path);
    else if (entry.isFile()) yield path;
    else throw new InputError(`${join(folder, path)} is a symbolic link or special file. Put a plain copy there.`);
  }
}

function readFiles(folder: string): SkillFile[] {
  if (!readdirSync(folder).some((name) => sameName(name, SKILL_FILE))) {
    throw new InputError(`${folder} has no ${SKILL_FILE}. Name the folder that holds it.`);
  }
  const files: SkillFile[] = [];
  let bytes = 0;
  for (const path of pathsIn(folder, '')) {
    const { size, mode } = statSync(join(folder, path));
    bytes += size;
    if (bytes > SKILL_LIMITS.bytes || files.length === SKILL_LIMITS.files) {
      throw new InputError(
        `${folder} holds more than ${SKILL_LIMITS.files} files or 5 MB. Leave out what the agent does not need.`,
      );
    }
    files.push({ path, executable: (mode & 0o100) > 0, base64: readFileSync(join(folder, path), 'base64') });
  }
  return files;
}

/** `path` is the skill's folder, or the SKILL.md in it. */
export function readSkillFolder(path: string): { name: string; files: SkillFile[] } {
  const folder = resolve(sameName(basename(path), SKILL_FILE) ? dirname(path) : path);
  try {
    if (statSync(folder).isFile())
      throw new InputError(`${folder} is a file. Name a folder that holds a ${SKILL_FILE}.`);
    return { name: basename(folder), files: readFiles(folder) };
  } catch (error) {
    if (error instanceof InputError) throw error;
    throw new InputError(`${folder}: cannot read it (${causeOf(error)}). Name a folder that holds a ${SKILL_FILE}.`);
  }
}
