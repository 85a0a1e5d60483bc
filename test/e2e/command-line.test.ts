import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { expect, it, onTestFinished } from 'vitest';
import { appendEvent } from '../../store/events.ts';
import { packagePath } from '../../tools/package-root.ts';
import { folderWith, storeIn, writeConfig } from '../support/config-files.ts';
import { run } from '../support/stack.ts';

function installed() {
  const stateDir = folderWith();
  const env = { FORGEHAND_CONFIG: writeConfig(), FORGEHAND_STATE_DIR: stateDir };
  return { env, store: storeIn(stateDir), main: packagePath('dist/cli/main.js') };
}

it('loads neither Temporal nor express for help, reports and control', async () => {
  const { env, main } = installed();
  const folder = folderWith({
    'hooks.mjs': `export function resolve(name, context, next) {
      if (/^(@temporalio|express)/.test(name)) throw new Error('Loaded ' + name);
      return next(name, context);
    }`,
    'forbid.mjs': "import { register } from 'node:module'; register('./hooks.mjs', import.meta.url);",
  });
  const forgehand = (line) =>
    run(process.execPath, ['--import', join(folder, 'forbid.mjs'), main, ...line.split(' ')], { env });
  for (const line of [
    '--help',
    'work pause --all',
    'approval list',
    'policy list',
    'event list',
    'cost report',
    'delivery list',
  ]) {
    expect([line, await forgehand(line)]).toMatchObject([line, { code: 0, stderr: '' }]);
  }
  expect((await forgehand('serve')).stderr).toContain('Loaded');
});

it('follows the log from another process, and ends quietly when its reader leaves', async () => {
  const { env, store, main } = installed();
  const note = (n) => appendEvent(store, { type: 'note', actor: 'system', data: { n } });
  note(1);
  const child = spawn(process.execPath, [main, 'event', 'list', '--follow', '--json'], { env });
  onTestFinished(() => void child.kill());
  const lines = createInterface({ input: child.stdout })[Symbol.asyncIterator]();
  const next = async () => JSON.parse((await lines.next()).value).data.n;

  expect(await next()).toBe(1);
  note(2);
  expect(await next()).toBe(2);
  child.stdout.destroy();
  note(3);

  expect(await once(child, 'exit')).toEqual([0, null]);
});
