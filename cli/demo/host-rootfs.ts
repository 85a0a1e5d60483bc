import { existsSync, realpathSync } from 'node:fs';
import { chmod, copyFile, cp, mkdir, symlink, writeFile } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { UserError } from '../../core/errors.ts';
import { runProgram } from '../../tools/run-program.ts';
import { searchPath } from '../../tools/search-path.ts';
import { sharedLibraries } from '../../tools/shared-libraries.ts';

const REQUIRED = ['bash', 'git', 'env', 'cat', 'ls', 'grep', 'sed', 'find'];
const OPTIONAL =
  `[ awk base64 basename chmod cmp comm cp curl cut date dd df diff dirname du echo expr false getent gzip head
  hostname id kill ln md5sum mkdir mkfifo mktemp mv nice nl nohup nproc od paste printenv printf ps pwd readlink realpath rm
  rmdir seq setsid sha1sum sha256sum sleep sort split stat sync tac tail tar tee test timeout touch tr true truncate uname
  uniq wc which whoami xargs yes`.split(/\s+/);
const GIT_HELPERS = ['git-remote-http', 'git-remote-https', 'git-sh-setup', 'git-sh-i18n', 'git-submodule'];
// Every glibc image has these, and Claude Code links to them.
const GLIBC_PARTS = ['libm.so.6', 'libdl.so.2', 'libpthread.so.0', 'librt.so.1', 'libresolv.so.2', 'libutil.so.1'];

const ETC = {
  passwd:
    'root:x:0:0:root:/root:/bin/bash\nagent:x:1000:1000::/home/agent:/bin/bash\nnobody:x:65534:65534::/:/bin/false\n',
  group: 'root:x:0:\nagent:x:1000:\nnogroup:x:65534:\n',
  'nsswitch.conf': 'passwd: files\ngroup: files\nhosts: files dns\n',
  'os-release': 'ID=forgehand-demo\nNAME="Forgehand demo image"\n',
};

/** This host's programs for the image, by their name in it. The system's own come first: others may be shims. */
export function hostPrograms(withNode: boolean): Map<string, string> {
  const programs = new Map(withNode ? [['node', process.execPath]] : []);
  for (const name of [...REQUIRED, ...OPTIONAL]) {
    const path = searchPath(name, { PATH: `/usr/bin:/bin:${process.env.PATH}` });
    if (path) programs.set(name, path);
    else if (REQUIRED.includes(name))
      throw new UserError(`The demo image is made from this host's ${name}. Install it.`);
  }
  return programs;
}

/** Lays out a small Linux system in `root`, from those programs and the libraries they need. */
export async function buildRootfs(root: string, programs: Map<string, string>): Promise<void> {
  const add = async (source: string, path = source) => {
    await mkdir(dirname(join(root, path)), { recursive: true });
    await copyFile(source, join(root, path));
  };
  for (const folder of ['usr/bin', 'etc', 'tmp', 'var/tmp', 'run', 'root', 'home/agent', 'dev', 'proc', 'sys']) {
    await mkdir(join(root, folder), { recursive: true });
  }
  await symlink('usr/bin', join(root, 'bin'));
  for (const [name, source] of programs) await add(source, `usr/bin/${name}`);
  await symlink('bash', join(root, 'usr/bin/sh'));
  for (const [name, content] of Object.entries(ETC)) await writeFile(join(root, 'etc', name), content);

  const gitCore = (await runProgram(programs.get('git') ?? 'git', ['--exec-path'], { env: {} })).trim();
  const helpers = GIT_HELPERS.map((name) => join(gitCore, name)).filter((path) => existsSync(path));
  for (const helper of helpers) await add(helper);
  for (const name of ['git', 'git-upload-pack', 'git-receive-pack'])
    await symlink('/usr/bin/git', join(root, gitCore, name));
  const data = [
    join(gitCore, '../../share/git-core/templates'),
    '/etc/ssl/certs/ca-certificates.crt',
    '/usr/lib/locale/C.utf8',
  ];
  for (const path of data.filter((path) => existsSync(path)))
    await cp(path, join(root, path), { recursive: true, dereference: true });
  const libraries = await sharedLibraries([...programs.values(), ...helpers]);
  const libc = libraries.find((path) => basename(path) === 'libc.so.6');
  if (!libc)
    throw new UserError('The demo image is made from this host, which must use glibc. Use an image of your own.');
  const glibc = GLIBC_PARTS.map((name) => join(dirname(libc), name)).filter((path) => existsSync(path));
  for (const library of [...libraries, ...glibc]) await add(library);
  if (programs.has('node')) await addNpm(root);

  await runProgram('chmod', ['-R', 'a+rX', root]);
  for (const folder of ['tmp', 'var/tmp', 'home/agent']) await chmod(join(root, folder), 0o1777);
}

async function addNpm(root: string): Promise<void> {
  const candidates = [join(dirname(process.execPath), 'npm'), searchPath('npm') ?? ''];
  const script = candidates
    .flatMap((path) => (existsSync(path) ? realpathSync(path) : []))
    .find((path) => basename(path) === 'npm-cli.js');
  if (!script) throw new UserError("The demo image with Node is made from this host's npm. Put it on PATH.");
  await cp(dirname(dirname(script)), join(root, 'usr/lib/node_modules/npm'), { recursive: true, dereference: true });
  for (const name of ['npm', 'npx'])
    await symlink(`../lib/node_modules/npm/bin/${name}-cli.js`, join(root, 'usr/bin', name));
}
