import { build } from 'vite';
import { packagePath } from '../tools/package-root.ts';

export async function buildDashboard(): Promise<void> {
  await build({
    configFile: false,
    root: packagePath('api', 'dashboard'),
    base: './',
    logLevel: 'warn',
    build: { outDir: packagePath('dist', 'dashboard'), emptyOutDir: true, modulePreload: false },
  });
}
