import { messageOf } from '../core/errors.ts';
import { FINDINGS_FOLDER, Finding } from '../core/finding.ts';
import { describeProblems } from '../core/input.ts';
import { MAX_FILE_BYTES, TOO_LARGE } from './text-files.ts';

export interface TextFile {
  path: string;
  text: string;
}

export interface DamagedFile {
  path: string;
  reason: string;
}

export function findingFile(finding: Finding): TextFile {
  return { path: `${FINDINGS_FOLDER}/${finding.id}.json`, text: `${JSON.stringify(finding, null, 2)}\n` };
}

/** A README, `.gitkeep` or an editor's hidden file may share the folder. */
export function isFindingPath(path: string): boolean {
  return /(?:^|\/)[^./][^/]*\.json$/i.test(path);
}

function parseFinding(text: string): { finding: Finding } | { reason: string } {
  if (Buffer.byteLength(text) > MAX_FILE_BYTES) return { reason: TOO_LARGE };
  if (/^<{7} /m.test(text)) return { reason: 'it holds an unresolved merge conflict' };
  let json: unknown;
  try {
    json = JSON.parse(text.replace(/^\uFEFF/, ''));
  } catch (error) {
    return { reason: `it is not JSON (${messageOf(error).replace(/\s+/g, ' ')})` };
  }
  const result = Finding.safeParse(json);
  return result.success ? { finding: result.data } : { reason: describeProblems(result.error) };
}

export interface ParsedFindings {
  findings: Finding[];
  damaged: DamagedFile[];
  /** The file that each id came from; someone may have renamed it. */
  paths: Map<string, string>;
}

/** One damaged file never hides the others: it is named and skipped. */
export function parseFindings(files: TextFile[]): ParsedFindings {
  const parsed: ParsedFindings = { findings: [], damaged: [], paths: new Map() };
  // Of a file and its copy ("FH-1 copy.json"), the shorter name is the original.
  const originalsFirst = files
    .filter((file) => isFindingPath(file.path))
    .sort((a, b) => a.path.length - b.path.length || (a.path < b.path ? -1 : 1));
  for (const { path, text } of originalsFirst) {
    const result = parseFinding(text);
    if ('reason' in result) {
      parsed.damaged.push({ path, reason: result.reason });
    } else if (parsed.paths.has(result.finding.id)) {
      parsed.damaged.push({ path, reason: `its id is already used by ${parsed.paths.get(result.finding.id)}` });
    } else {
      parsed.findings.push(result.finding);
      parsed.paths.set(result.finding.id, path);
    }
  }
  return parsed;
}
