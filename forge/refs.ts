import { readdir, readFile } from 'node:fs/promises';
import { join, relative } from 'node:path';
import { codeOf } from '../core/errors.ts';

// A mirror's refs, read from its files, which is quicker than starting git. Loose ones are read first, so
// that packing meanwhile loses none.

const NO_SUCH_REF = ['ENOENT', 'ENOTDIR', 'EISDIR', 'ENAMETOOLONG', 'ERR_INVALID_ARG_VALUE'];

const read = (folder: string, path: string) =>
  readFile(join(folder, path), 'utf8').catch((error) => {
    if (NO_SUCH_REF.some((code) => code === codeOf(error))) return '';
    throw error;
  });

async function packedRefs(folder: string): Promise<Map<string, string>> {
  const lines = (await read(folder, 'packed-refs')).matchAll(/^([0-9a-f]+) (.+)$/gm);
  return new Map([...lines].map(([, id = '', name = '']) => [name, id]));
}

/** What each ref points at, null for one that is missing. */
export async function readRefs(folder: string, names: string[]): Promise<(string | null)[]> {
  const loose = await Promise.all(names.map((name) => (name.includes('..') ? '' : read(folder, name))));
  const packed = loose.every(Boolean) ? undefined : await packedRefs(folder);
  return names.map((name, at) => /^[0-9a-f]+$/m.exec(loose[at] ?? '')?.[0] ?? packed?.get(name) ?? null);
}

async function looseRefs(folder: string, prefix: string): Promise<string[]> {
  const entries = await readdir(join(folder, prefix), { recursive: true, withFileTypes: true });
  return entries
    .filter((entry) => entry.isFile() && !entry.name.endsWith('.lock'))
    .map(({ parentPath, name }) => relative(folder, join(parentPath, name)));
}

/** The short names of the branches or the tags, sorted. */
export async function refNames(folder: string, kind: 'heads' | 'tags'): Promise<string[]> {
  const prefix = `refs/${kind}/`;
  const refs = new Set([...(await looseRefs(folder, prefix)), ...(await packedRefs(folder)).keys()]);
  return [...refs].flatMap((ref) => (ref.startsWith(prefix) ? ref.slice(prefix.length) : [])).sort();
}

/** The tags as lines of a `packed-refs` file. */
export async function tagLines(folder: string): Promise<string> {
  const loose: [string, string][] = [];
  for (const name of await looseRefs(folder, 'refs/tags/')) loose.push([name, (await read(folder, name)).trim()]);
  const refs = new Map([...(await packedRefs(folder)), ...loose.filter(([, id]) => id)]);
  return [...refs].flatMap(([name, id]) => (name.startsWith('refs/tags/') ? `${id} ${name}\n` : [])).join('');
}
