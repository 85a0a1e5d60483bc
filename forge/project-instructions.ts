import {
  foldersHolding,
  type InstructionFile,
  instructionsByFolder,
  readInstructions,
  type Tree,
} from '../core/instructions.ts';
import { decodeText } from '../core/text.ts';
import { tryGit } from './git.ts';
import type { Mirror } from './mirror.ts';

const MAX_FILE_BYTES = 200_000;

/** A project's instructions at one commit. */
export interface ProjectInstructions {
  /** Those for the whole repository. */
  root: InstructionFile[];
  /** Those of the sub-folders that hold these paths, without what `root` has. */
  forPaths(paths: string[]): Promise<InstructionFile[]>;
}

async function treeOf(mirror: Mirror, commit: string): Promise<Tree> {
  // Without sizes, for which git would look up every file.
  const listing = await mirror.git(['ls-tree', '-r', '-z', commit]);
  const entries = [...listing.matchAll(/(\d+) blob (\w+)\t([^\0]+)\0/g)];
  const files = new Map(entries.map(([, mode, id = '', path = '']) => [path, { id, is_link: mode === '120000' }]));
  return {
    files,
    async read(path) {
      const file = files.get(path);
      if (!file) return null;
      const size = Number(await mirror.git(['cat-file', '-s', file.id]));
      if (size > MAX_FILE_BYTES) return `${path} is too large to be shown here. Read what you need of it.`;
      const { stdout } = await tryGit(mirror.folder, ['cat-file', 'blob', file.id]);
      // An older encoding, such as Latin-1, loses only its accents.
      return decodeText(stdout) ?? (stdout.includes(0) ? null : stdout.toString());
    },
  };
}

export async function readProjectInstructions(mirror: Mirror, commit: string): Promise<ProjectInstructions> {
  const tree = await treeOf(mirror, commit);
  const byFolder = instructionsByFolder(tree.files.keys());
  const root = await readInstructions(tree, byFolder.get('') ?? []);
  const folders = [...byFolder.keys()].filter(Boolean);
  const read = new Map<string, InstructionFile[]>();
  return {
    root,
    async forPaths(paths) {
      const files = new Map<string, InstructionFile>();
      for (const folder of foldersHolding(folders, paths)) {
        const own = read.get(folder) ?? (await readInstructions(tree, byFolder.get(folder) ?? []));
        read.set(folder, own);
        for (const file of own) files.set(file.path, file);
      }
      return [...files.values()].filter(({ path }) => !root.some((file) => file.path === path));
    },
  };
}
