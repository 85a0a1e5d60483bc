import { existsSync } from 'node:fs';
import { cp, mkdir, readFile, symlink, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { demoScript, FIXABLE, WIDGETS } from '../../cli/demo/story.ts';
import { packagePath } from '../../tools/package-root.ts';
import { runProgram } from '../../tools/run-program.ts';
import { startBareWorld } from '../support/newcomer.ts';

const SQLITE = packagePath('node_modules/better-sqlite3');
const INSTALL_MS = 10 * 60_000;

let world;
let source;
let sqliteVersion;

/** A repository of the working tree. Packing rebuilds dist/, which other tests are running. */
async function copySources(folder) {
  const listed = await runProgram('git', ['ls-files', '-z', '-co', '--exclude-standard'], { cwd: packagePath() });
  for (const file of listed.split('\0').filter((name) => name && existsSync(packagePath(name))))
    await cp(packagePath(file), join(folder, file));
  const commit = 'git -c user.name=Test -c user.email=test@example.com commit -qm Sources';
  await runProgram('sh', ['-c', `git init -q && git add -A && ${commit}`], {
    cwd: folder,
    env: { PATH: process.env.PATH },
  });
}

function npm(cwd, ...args) {
  const own = Object.entries(process.env).filter(
    ([name]) => !/^npm_(config_(local_)?prefix|package_|lifecycle_)/.test(name),
  );
  const env = { ...Object.fromEntries(own), npm_config_better_sqlite3_local_prebuilds: world.folder };
  return runProgram('npm', [...args, '--prefer-offline', '--no-audit', '--no-fund', '--loglevel=error'], { cwd, env });
}

beforeAll(async () => {
  world = await startBareWorld(demoScript);
  source = join(world.folder, 'source');
  await copySources(source);

  // Offered to better-sqlite3's installer as its prebuilt binding, since compiling one takes minutes.
  sqliteVersion = JSON.parse(await readFile(join(SQLITE, 'package.json'), 'utf8')).version;
  const prebuild = `better-sqlite3-v${sqliteVersion}-node-v${process.versions.modules}-linux-${process.arch}.tar.gz`;
  await runProgram('tar', ['-czf', join(world.folder, prebuild), '-C', SQLITE, 'build/Release/better_sqlite3.node']);
});
afterAll(() => world?.stop());

async function install(name, spec) {
  const project = join(world.folder, `${name}-project`);
  await mkdir(project);
  const manifest = { type: 'module', overrides: { 'better-sqlite3': sqliteVersion } };
  await writeFile(join(project, 'package.json'), JSON.stringify(manifest));
  await npm(project, 'install', spec);
  return project;
}

async function expectMainJob(name, project) {
  await world.forge.createRepo('maintainer', name, { private: true, files: WIDGETS });
  const user = await world.newcomer(name, { main: join(project, 'node_modules/.bin/forgehand') });
  expect(await user.init(['--repo', `maintainer/${name}`, '--image', world.image])).toMatchObject({ code: 0 });
  expect(await user.doctor()).toMatchObject({ code: 0, failures: [] });
  const server = await user.serve();

  const api = (method, path, body = undefined) => world.asMaintainer(method, `/repos/maintainer/${name}${path}`, body);
  await api('POST', '/issues', { ...FIXABLE, assignees: [`${name}-dev`] });
  const pull = await user.waitFor('a pull request', async () => (await api('GET', '/pulls'))[0]);
  expect(await api('GET', `/raw/count.sh?ref=${pull.head.sha}`)).toBe('echo $#\n');
  await user.waitFor('its review', async () =>
    (await api('GET', `/pulls/${pull.number}/reviews`)).some(({ state }) => state === 'APPROVED'),
  );

  const authorization = `Bearer ${(await readFile(join(user.home, 'state/admin.token'), 'utf8')).trim()}`;
  const page = await fetch(`http://127.0.0.1:${user.port}/`, { headers: { authorization } });
  expect(await page.text()).toContain('<script type="module"');
  await server.stop();
  return user;
}

describe('outside the checkout', { timeout: INSTALL_MS }, () => {
  it('the packed tarball takes an issue to a pull request, and is a typed library', async () => {
    await symlink(packagePath('node_modules'), join(source, 'node_modules'));
    const archive = (await npm(source, 'pack')).trim().split('\n').at(-1);
    const project = await install('tarball', join(source, archive));
    const user = await expectMainJob('tarball', project);

    const library = `import { openForgehand } from 'forgehand';
      const agents = openForgehand(${JSON.stringify({ config: user.configFile, stateDir: join(user.home, 'state') })});
      // @ts-expect-error An agent has no such field.
      agents.listAgents()[0].colour;
      console.log(agents.listAgentsByType('dev').length);`;
    await writeFile(join(project, 'use.js'), library);
    expect(await runProgram(process.execPath, ['use.js'], { cwd: project, env: {} })).toBe('1\n');
    const typeCheck = ['--noEmit', '--checkJs', '--strict', '--module', 'nodenext', 'use.js'];
    await runProgram(packagePath('node_modules/.bin/tsc'), typeCheck, { cwd: project });
    expect(existsSync(join(project, 'node_modules/forgehand/findings/install/templates/SKILL.md'))).toBe(true);
  });

  it('a git URL builds itself and takes an issue to a pull request', async () => {
    await expectMainJob('git', await install('git', `git+file://${source}`));
  });
});
