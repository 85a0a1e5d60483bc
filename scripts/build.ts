import { chmod, readFile, rm, writeFile } from 'node:fs/promises';
import { resolve } from 'node:path';
import { bundleWorkflowCode, DefaultLogger } from '@temporalio/worker';
import { build } from 'esbuild';
import { buildDashboard } from './build-dashboard.ts';

const node = { bundle: true, platform: 'node', format: 'esm', target: 'node20', logLevel: 'warning' } as const;

/** Every command loads these. As one file, without the parts that nothing uses, they load in half the time. */
const BUNDLED = ['zod', 'jsonc-parser', 'commander', 'croner'];

async function buildProgram(): Promise<void> {
  const { dependencies } = JSON.parse(await readFile('package.json', 'utf8'));
  await build({
    ...node,
    entryPoints: ['cli/main.ts', 'index.ts'],
    outbase: '.',
    outdir: 'dist',
    splitting: true,
    external: Object.keys(dependencies).filter((name) => !BUNDLED.includes(name)),
    // Commander is CommonJS, and requires Node's own modules.
    banner: {
      js: "import { createRequire as requireFrom } from 'node:module'; const require = requireFrom(import.meta.url);",
    },
    mainFields: ['module', 'main'],
    chunkNames: 'chunks/[name]-[hash]',
  });
  await chmod('dist/cli/main.js', 0o755);
}

/** Bundled now, since it takes seconds that every start would otherwise pay. */
async function buildWorkflows(): Promise<void> {
  const { code } = await bundleWorkflowCode({
    workflowsPath: resolve('workflows/index.ts'),
    payloadConverterPath: resolve('workflows/payload-converter.ts'),
    workflowInterceptorModules: [resolve('workflows/interceptors.ts')],
    // Loaded once for all workflows, and not once for each. Their state is in the SDK's activator, not in these.
    preloadModules: ['@temporalio/workflow', '@temporalio/common'],
    logger: new DefaultLogger('WARN'),
  });
  await writeFile('dist/workflows.js', code);
}

await rm('dist', { recursive: true, force: true });
// As CommonJS, which Node starts sooner.
await build({
  ...node,
  format: 'cjs',
  entryPoints: ['activities/sandbox/supervisor/main.ts'],
  outfile: 'dist/supervisor.cjs',
});
// What a runner's CLI loads in the container. As CommonJS, which pi need not compile first.
await build({
  ...node,
  format: 'cjs',
  entryPoints: ['./runners/**/extension/main.ts'],
  outbase: '.',
  outdir: 'dist',
  outExtension: { '.js': '.cjs' },
  footer: { js: 'module.exports = module.exports.default;' },
});
await Promise.all([buildProgram(), buildWorkflows(), buildDashboard()]);
