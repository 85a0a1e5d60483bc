import { createReadStream, existsSync } from 'node:fs';
import { mkdir, readFile, symlink, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { createImage } from '../../cli/demo/demo-image.ts';
import { buildRootfs, hostPrograms } from '../../cli/demo/host-rootfs.ts';
import { cached } from '../../tools/cache.ts';
import { condaRoute } from '../../tools/find-tool.ts';
import { runProgram } from '../../tools/run-program.ts';
import { searchPath } from '../../tools/search-path.ts';
import { sharedLibraries } from '../../tools/shared-libraries.ts';
import { copyIntoImage, inImage } from './image-files.ts';

const VERSION = '18.6';
const PROGRAMS = ['postgres', 'initdb', 'pg_ctl', 'psql', 'pg_isready'];
const DATA = '/var/lib/postgresql/data';

// It asks of its container what the stock image's script does: a named user, a data folder that it owns, a folder
// under /var/run, and patience while a first server that opens no port sets the database up.
const ENTRY_SCRIPT = `#!/bin/bash
set -e
[ "$POSTGRES_PASSWORD" ] || { echo 'Set POSTGRES_PASSWORD.' >&2; exit 1; }
chmod 700 "$PGDATA"
mkdir -p /var/run/postgresql
initdb --no-sync --no-locale --username=postgres --auth-host=scram-sha-256 --pwfile=<(echo "$POSTGRES_PASSWORD")
echo "unix_socket_directories = '/var/run/postgresql,/tmp'" >>"$PGDATA/postgresql.conf"
pg_ctl -o "-c listen_addresses=''" -w start
sleep 1
pg_ctl -w stop
exec "$@"
`;

/** `pg_config` of conda-forge's PostgreSQL, or without micromamba of this machine's. */
async function findPostgres() {
  const micromamba = searchPath('micromamba');
  if (!micromamba) return searchPath('pg_config');
  const { install } = condaRoute(micromamba, [`postgresql=${VERSION}`], process.env);
  return join(
    await cached({ name: `postgresql-${VERSION}`, files: ['bin/pg_config'], build: install }),
    'bin/pg_config',
  );
}

/** The demo image's files, with PostgreSQL at the paths that it has here. */
async function buildArchive(folder, root) {
  const pgConfig = await findPostgres();
  if (!pgConfig) throw new Error('This test needs PostgreSQL. Install it with its pg_config, or install micromamba.');
  const [bin, lib, share] = (await runProgram(pgConfig, ['--bindir', '--pkglibdir', '--sharedir'])).trim().split('\n');
  const binaries = [...PROGRAMS.map((name) => join(bin, name)), join(lib, 'plpgsql.so'), join(lib, 'dict_snowball.so')];
  const timeZones = [join(bin, '../share/zoneinfo'), '/usr/share/zoneinfo'].find(existsSync);

  await buildRootfs(root, hostPrograms(false));
  await copyIntoImage(root, [
    ...binaries,
    ...(await sharedLibraries(binaries)),
    share,
    ...(timeZones ? [timeZones] : []),
  ]);
  // The programs have their own folder compiled in. The new one is as long as the old.
  for (const file of binaries.map((path) => join(root, inImage(path))))
    await writeFile(file, (await readFile(file, 'latin1')).replaceAll(dirname(bin), inImage(dirname(bin))), 'latin1');
  await mkdir(join(root, DATA), { recursive: true });
  // Real images have such leftovers, which Podman copies into a container's memory.
  await writeFile(join(root, 'tmp/leftover'), Buffer.alloc(40 * 1024 * 1024, 'x'));
  await symlink('/run', join(root, 'var/run'));
  for (const name of bin === '/usr/bin' ? [] : PROGRAMS)
    await symlink(inImage(join(bin, name)), join(root, 'usr/bin', name));
  await writeFile(join(root, 'usr/bin/start-postgres'), ENTRY_SCRIPT, { mode: 0o755 });
  await runProgram('tar', [
    '-cf',
    join(folder, 'rootfs.tar'),
    '--owner=0',
    '--group=0',
    '--mode=a+rX',
    '-C',
    root,
    '.',
  ]);
}

/** An image that runs PostgreSQL. It also has bash, git and psql, so an agent can work in it. */
export async function postgresImage(dockerHost) {
  const name = 'localhost/forgehand-postgres:latest';
  const folder = await cached({ name: `postgres-image-${VERSION}-2`, files: ['rootfs.tar'], build: buildArchive });
  const query = new URLSearchParams({ fromSrc: '-', repo: name });
  const changes = ['ENV PATH=/usr/bin', `ENV PGDATA=${DATA}`, `VOLUME ${DATA}`, 'EXPOSE 5432'];
  for (const change of [...changes, 'ENTRYPOINT ["start-postgres"]', 'CMD ["postgres"]'])
    query.append('changes', change);
  return createImage(dockerHost, name, query, createReadStream(join(folder, 'rootfs.tar')));
}
