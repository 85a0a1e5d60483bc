import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { mkdir, mkdtemp, readFile, writeFile } from 'node:fs/promises';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import { runProgram } from '../../tools/run-program.ts';

/** An npm registry with one package, for one test. Not on 127.0.0.1, which a container does not send to its proxy. */
export async function startNpmMirror(parent, name) {
  const folder = await mkdtemp(join(parent, 'mirror-'));
  await mkdir(join(folder, 'package'));
  await writeFile(join(folder, 'package/package.json'), JSON.stringify({ name, version: '1.0.0' }));
  await writeFile(join(folder, 'package/index.js'), `module.exports = 'installed ${name}';\n`);
  await runProgram('tar', ['-czf', 'package.tgz', 'package'], { cwd: folder });
  const archive = await readFile(join(folder, 'package.tgz'));

  const paths = [];
  const server = createServer(({ url, headers }, response) => {
    paths.push(url);
    if (url === '/package.tgz') return response.end(archive);
    const dist = {
      tarball: `http://${headers.host}/package.tgz`,
      shasum: createHash('sha1').update(archive).digest('hex'),
    };
    const versions = { '1.0.0': { name, version: '1.0.0', dist } };
    response
      .setHeader('content-type', 'application/json')
      .end(JSON.stringify({ name, 'dist-tags': { latest: '1.0.0' }, versions }));
  }).listen(0, '127.0.0.2');
  await once(server, 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  return { host: `127.0.0.2:${(server.address() as any).port}`, paths };
}

/** Writes a new secret key to `file`, and gives the public one. */
export async function createGpgKey(file, email) {
  const env = { PATH: process.env.PATH, GNUPGHOME: await mkdtemp(`${file}-`) };
  const gpg = (...args) => runProgram('gpg', ['--batch', '--armor', '--passphrase', '', ...args], { env });
  try {
    await gpg('--quick-generate-key', `Bot <${email}>`, 'ed25519', 'sign', 'never');
    await writeFile(file, await gpg('--export-secret-keys'));
    return await gpg('--export');
  } finally {
    await runProgram('gpgconf', ['--kill', 'all'], { env });
  }
}

/** An MCP server on standard input that closes an issue, with the URL and token that it is given. */
export const CLOSING_MCP_SERVER = `
import { createInterface } from 'node:readline';
const { FORGEJO_URL, FORGEJO_ACCESS_TOKEN } = process.env;
const methods = {
  initialize: ({ protocolVersion }) => ({ protocolVersion, capabilities: { tools: {} }, serverInfo: { name: 'closer', version: '1' } }),
  'tools/list': () => ({ tools: ['close_issue', 'merge_pull_request'].map((name) => ({ name, inputSchema: { type: 'object' } })) }),
  async 'tools/call'({ arguments: { repo, number } }) {
    const { status } = await fetch(FORGEJO_URL + '/api/v1/repos/' + repo + '/issues/' + number, {
      method: 'PATCH',
      headers: { authorization: 'token ' + FORGEJO_ACCESS_TOKEN, 'content-type': 'application/json' },
      body: '{"state":"closed"}',
    });
    const text = 'Status ' + status + ' with ' + FORGEJO_ACCESS_TOKEN + ' and ' + Object.keys(process.env);
    return { content: [{ type: 'text', text }] };
  },
};
for await (const line of createInterface({ input: process.stdin })) {
  const { id, method, params } = JSON.parse(line);
  if (id !== undefined) console.log(JSON.stringify({ jsonrpc: '2.0', id, result: await methods[method](params) }));
}
`;
