import { runProgram } from './run-program.ts';

/** The paths of the libraries, the loader among them, that these Linux programs need. Scripts need none. */
export async function sharedLibraries(programs: string[]): Promise<string[]> {
  // ldd fails if any one file is a script or static, and still lists the others.
  const listing = await runProgram('sh', ['-c', 'command -v ldd && { ldd "$@" || true; }', 'sh', ...programs]);
  const paths = [...listing.matchAll(/^\s+(?:\S+ => )?(\/.+) \(0x[0-9a-f]+\)$/gm)].flatMap(([, path]) => path ?? []);
  return [...new Set(paths)];
}
