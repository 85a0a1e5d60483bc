import { constants, copyFileSync, existsSync, realpathSync, statSync } from 'node:fs';
import * as z from 'zod';
import { UserError } from '../core/errors.ts';
import { readDocument } from './document.ts';
import { ConfigError } from './faults.ts';
import { type Conversion, convertOldShape } from './old-shape.ts';
import { causeOf } from './read-file.ts';
import { writeWhole } from './write-file.ts';

export interface Migration extends Conversion {
  /** The whole new file. What lies outside `agents`, comments included, is as it was. */
  text: string;
}

const OldAgents = z.record(z.string(), z.record(z.string(), z.unknown()));

/** Changes nothing. Null when the file is not in the old shape. */
export function planMigration(file: string): Migration | null {
  const { text, tree, value, faults } = readDocument(file);
  const property = tree.children?.find((child) => child.children?.[0]?.value === 'agents');
  if (!property) return null;
  const blocks = OldAgents.safeParse(value.agents);
  if (!blocks.success) {
    faults.push({ path: ['agents'], message: 'must be an object with one block in { } for each name.' });
  }
  if ('types' in value) {
    faults.push({ path: ['types'], message: 'is there beside "agents". Remove one of the two, then migrate.' });
  }
  if (!blocks.success || faults.length > 0) throw new ConfigError(file, faults);

  const conversion = convertOldShape(file, blocks.data);
  const before = text.slice(0, property.offset);
  const indent = /^[ \t]+$/.exec(before.slice(before.lastIndexOf('\n') + 1))?.[0] ?? '  ';
  const types = JSON.stringify(conversion.types, null, indent).replaceAll('\n', `\n${indent}`);
  return { ...conversion, text: `${before}"types": ${types}${text.slice(property.offset + property.length)}` };
}

/** Replaces the file in one step, and returns the path of the copy that it keeps of the old one. */
export function rewriteConfig(file: string, text: string): string {
  const target = realpathSync(file);
  let copy = `${file}.bak`;
  for (let count = 2; existsSync(copy); count++) copy = `${file}.bak${count}`;
  try {
    copyFileSync(file, copy, constants.COPYFILE_EXCL);
    writeWhole(target, text, statSync(target).mode);
    return copy;
  } catch (error) {
    throw new UserError(`${file}: cannot rewrite it (${causeOf(error)}). Make its folder writable and migrate again.`);
  }
}
