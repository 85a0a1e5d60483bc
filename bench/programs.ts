import { existsSync } from 'node:fs';
import { symlink, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { build } from 'esbuild';
import { freePort } from '../tools/free-port.ts';
import { packagePath } from '../tools/package-root.ts';
import { runProgram } from '../tools/run-program.ts';
import { startServer } from '../tools/start-server.ts';

// Baselines and load generators are processes of their own, compiled so that they carry no TypeScript loader.

async function commandLine(folder: string, name: string, settings: object): Promise<string[]> {
  const [outfile, settingsFile] = [join(folder, `${name}.mjs`), join(folder, `${name}.json`)];
  if (!existsSync(join(folder, 'node_modules')))
    await symlink(packagePath('node_modules'), join(folder, 'node_modules'));
  if (!existsSync(outfile)) {
    const entryPoints = [packagePath('bench/programs', `${name}.ts`)];
    await build({ entryPoints, outfile, bundle: true, platform: 'node', format: 'esm', packages: 'external' });
  }
  await writeFile(settingsFile, JSON.stringify(settings));
  return [outfile, settingsFile];
}

/** Runs a file of programs/ to its end, and returns the JSON that it prints. */
export async function runOwnProgram(folder: string, name: string, settings: object): Promise<any> {
  return JSON.parse(await runProgram(process.execPath, await commandLine(folder, name, settings), { env: {} }));
}

export async function startOwnServer(folder: string, name: string, settings: object) {
  const port = await freePort();
  const logFile = join(folder, `${name}.log`);
  const server = await startServer({
    name,
    program: process.execPath,
    args: await commandLine(folder, name, { ...settings, port }),
    env: { PATH: process.env.PATH, HOME: join(folder, 'home') },
    logFile,
    isReady: async (output) => output.includes('listening'),
  });
  return { ...server, logFile, url: `http://127.0.0.1:${port}` };
}
