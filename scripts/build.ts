import { chmod, rm } from 'node:fs/promises';
import { build } from 'esbuild';

const node = { bundle: true, platform: 'node', format: 'esm', target: 'node20', logLevel: 'warning' } as const;

await rm('dist', { recursive: true, force: true });
await build({
  ...node,
  entryPoints: ['cli/main.ts'],
  outbase: '.',
  outdir: 'dist',
  splitting: true,
  packages: 'external',
  chunkNames: 'chunks/[name]-[hash]',
});
await chmod('dist/cli/main.js', 0o755);
