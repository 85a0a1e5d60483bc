import { readdir, readFile } from 'node:fs/promises';
import { join } from 'node:path';

// A mirror's refs, read from its files, which is quicker than starting git. Loose ones are read first, so
// that packing meanwhile loses none.

const read = (folder: string, path: string) => readFile(join(folder, path), 'utf8').catch(() => '');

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

/** The tags as lines of a `packed-refs` file. */
export async function tagLines(folder: string): Promise<string> {
  const paths = await readdir(join(folder, 'refs/tags'), { recursive: true }).catch(() => []);
  const loose: [string, string][] = [];
  for (const name of paths.filter((path) => !path.endsWith('.lock')).map((path) => `refs/tags/${path}`))
    loose.push([name, (await read(folder, name)).trim()]);
  const refs = new Map([...(await packedRefs(folder)), ...loose.filter(([, id]) => id)]);
  return [...refs].flatMap(([name, id]) => (name.startsWith('refs/tags/') ? `${id} ${name}\n` : [])).join('');
}
