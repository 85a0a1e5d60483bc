import type { ParsedFindings } from '../../findings/files.ts';
import { findProjectRoot } from '../../findings/project.ts';
import { loadFindings } from '../../findings/store.ts';
import { printable } from '../output.ts';
import type { CommonOptions } from './options.ts';

export interface Project extends ParsedFindings {
  root: string;
  actor: string;
}

/** Loads the findings, and names each damaged file on standard error. */
export function openProject(options: CommonOptions): Project {
  const root = findProjectRoot(options.cwd);
  const stored = loadFindings(root);
  for (const { path, reason } of stored.damaged) console.error(printable(`forgehand: skipped ${path}: ${reason}`));
  const login = process.env.USER || process.env.LOGNAME;
  return { ...stored, root, actor: options.actor ?? (login ? `user:${login}` : 'user') };
}
