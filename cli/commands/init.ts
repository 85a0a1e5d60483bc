import { constants, copyFile, mkdir } from 'node:fs/promises';
import { dirname } from 'node:path';
import type { Command } from 'commander';
import { packagePath } from '../../tools/package-root.ts';
import { locations } from '../context.ts';
import { command } from '../output.ts';

export function register(program: Command): void {
  const init = command(program, 'init', 'Write a config file to start from', 'init');
  init.action(async () => {
    const { configFile } = locations(init);
    await mkdir(dirname(configFile), { recursive: true });
    await copyFile(packagePath('config/agents.example.json'), configFile, constants.COPYFILE_EXCL);
    console.log(`Wrote ${configFile}.`);
  });
}
