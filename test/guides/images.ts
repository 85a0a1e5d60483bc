import { createReadStream } from 'node:fs';
import { join } from 'node:path';
import { createImage, ensureDemoImage } from '../../cli/demo/demo-image.ts';
import { buildRootfs, hostPrograms } from '../../cli/demo/host-rootfs.ts';
import { cached } from '../../tools/cache.ts';
import { condaRoute } from '../../tools/find-tool.ts';
import { runProgram } from '../../tools/run-program.ts';
import { searchPath } from '../../tools/search-path.ts';
import { sharedLibraries } from '../../tools/shared-libraries.ts';
import { copyIntoImage, inImage } from '../support/image-files.ts';
import { postgresImage } from '../support/postgres.ts';

async function findRedis() {
  const [own, micromamba] = [searchPath('redis-server'), searchPath('micromamba')];
  if (own) return own;
  if (!micromamba) throw new Error('The guides need Redis. Install redis-server, or install micromamba.');
  const { install } = condaRoute(micromamba, ['redis-server=7'], process.env);
  return join(await cached({ name: 'redis-7', files: ['bin/redis-server'], build: install }), 'bin/redis-server');
}

async function redisImage(dockerHost) {
  const server = await findRedis();
  async function build(folder, root) {
    await buildRootfs(root, hostPrograms(false));
    await copyIntoImage(root, [server, ...(await sharedLibraries([server]))]);
    await runProgram('tar', ['-cf', join(folder, 'rootfs.tar'), '--owner=0', '--mode=a+rX', '-C', root, '.']);
  }
  const folder = await cached({ name: 'redis-image-7-2', files: ['rootfs.tar'], build });
  const name = 'localhost/forgehand-redis:latest';
  const query = new URLSearchParams({ fromSrc: '-', repo: name });
  for (const change of ['EXPOSE 6379', `CMD ["${inImage(server)}"]`]) query.append('changes', change);
  return createImage(dockerHost, name, query, createReadStream(join(folder, 'rootfs.tar')));
}

/** Local images under the official names that the guides and `init` use, so that nothing is pulled. */
export async function addOfficialImages({ engine: { dockerHost, podman }, image }) {
  const node = await ensureDemoImage(dockerHost, { withNode: true });
  const images = {
    'buildpack-deps:bookworm': image,
    'node:22': node,
    'node:22-bookworm': node,
    'postgres:17': await postgresImage(dockerHost),
    'redis:7': await redisImage(dockerHost),
  };
  for (const [name, local] of Object.entries(images)) await podman(['tag', local, `docker.io/library/${name}`]);
}
