import { mkdir, readdir, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { cached } from '../../tools/cache.ts';
import { runProgram } from '../../tools/run-program.ts';
import { isExecutable, searchPath } from '../../tools/search-path.ts';

const NAMES = ['chromium', 'chromium-browser', 'google-chrome', 'google-chrome-stable'];
const FIX = 'Install Chromium, or set FORGEHAND_CHROMIUM to its path.';

const START = `#!/bin/sh
here=$(dirname "$0")
triplet=$(uname -m)-linux-gnu
export LD_LIBRARY_PATH="$here/usr/lib/$triplet:$here/usr/lib/$triplet/pulseaudio:$here/lib/$triplet"
export FONTCONFIG_FILE="$here/fonts.conf"
exec "$here/usr/lib/chromium/chromium" "$@"
`;

/** Unpacks Debian's Chromium, with the libraries that this machine lacks, into the cache. The system stays as it is. */
async function unpackFromDebian(folder, scratch) {
  for (const part of ['lists', 'archives']) await mkdir(join(scratch, part, 'partial'), { recursive: true });
  const settings = [
    `Dir::State::Lists=${scratch}/lists`,
    `Dir::Cache=${scratch}`,
    `Dir::Cache::Archives=${scratch}/archives`,
    'Debug::NoLocking=1',
  ];
  const apt = (...args) => runProgram('apt-get', [...settings.flatMap((setting) => ['-o', setting]), '-qq', ...args]);
  await apt('update');
  await apt(
    'install',
    '--download-only',
    '--reinstall',
    '--no-install-recommends',
    'chromium',
    'chromium-common',
    'fonts-dejavu-core',
  );
  for (const name of (await readdir(join(scratch, 'archives'))).filter((file) => file.endsWith('.deb'))) {
    await runProgram('dpkg-deb', ['--extract', join(scratch, 'archives', name), folder]);
  }
  await writeFile(
    join(folder, 'fonts.conf'),
    `<fontconfig><dir>${folder}/usr/share/fonts</dir><cachedir>${folder}/font-cache</cachedir></fontconfig>`,
  );
  await writeFile(join(folder, 'start'), START, { mode: 0o755 });
}

/** From a setting, PATH, or Debian's packages. */
export async function findChromium() {
  const named = process.env.FORGEHAND_CHROMIUM;
  if (named && !isExecutable(named)) throw new Error(`FORGEHAND_CHROMIUM: ${named} is not a program.`);
  const program = named || NAMES.map((name) => searchPath(name)).find(Boolean);
  if (program) return program;
  if (!searchPath('apt-get')) throw new Error(`The browser tests need Chromium. ${FIX}`);
  const entry = { name: 'chromium-debian', files: ['start', 'usr/lib/chromium/chromium'], build: unpackFromDebian };
  const folder = await cached(entry).catch((error) => {
    throw new Error(`Cannot fetch Chromium for the browser tests. ${FIX}\n${error.message}`);
  });
  return join(folder, 'start');
}
