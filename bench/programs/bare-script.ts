// The baseline: an issue to a pull request with no durability, gate, policy, metering or comments.
import { execFile } from 'node:child_process';
import { createHmac } from 'node:crypto';
import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { promisify } from 'node:util';
import pLimit from 'p-limit';
import { engineRequest } from '../../tools/engine-request.ts';

const { port, folder, secret, forgeUrl, token, dockerHost, concurrency, spec, inside } = JSON.parse(
  readFileSync(process.argv[2], 'utf8'),
);
const run = promisify(execFile);
const slots = pLimit(concurrency);
const authorization = `token ${token}`;

// As Forgehand's own checkout has them: parallel, and with an index that survives the change of owner.
const SETTINGS = ['checkout.workers=0', 'core.trustctime=false', 'core.checkStat=minimal'];
const each = (...settings: string[]) => settings.flatMap((setting) => ['-c', setting]);
const git = (...args: string[]) =>
  run('git', [...each(`http.extraHeader=Authorization: ${authorization}`, 'maintenance.auto=false'), ...args]);

async function engine(method: string, path: string, body?: object): Promise<string> {
  const answer = await engineRequest(dockerHost, method, `/v1.41/containers/${path}`, body);
  if (answer.status >= 400 && answer.status !== 404) throw new Error(`${method} ${path}: ${answer.body}`);
  return answer.body;
}

async function work({ repository, issue }): Promise<void> {
  const name = `bare-${repository.id}-${issue.number}`;
  const url = `${forgeUrl}/${repository.full_name}.git`;
  const [mirror, own] = [join(folder, `${repository.id}.git`), join(folder, name)];
  const [workspace, home] = [join(own, 'workspace'), join(own, 'home')];

  if (existsSync(mirror)) await git('--git-dir', mirror, 'fetch', '-q', '--no-tags', url, '+main:main');
  else await git('clone', '-q', '--bare', '--single-branch', url, mirror);
  await git('clone', '-q', '--shared', '--template=', ...each(...SETTINGS), mirror, workspace);
  mkdirSync(home);
  const content = `You are working on issue #${issue.number} of ${repository.full_name}.\n\n${issue.title}\n\n${issue.body}`;
  writeFileSync(join(home, 'prompt'), `${JSON.stringify({ type: 'user', message: { role: 'user', content } })}\n`);
  if (process.getuid() === 0) await run('chown', ['-hR', spec.User, own]);

  const mounts = [`${workspace}:${inside.workspace}:rw,z`, `${home}:${inside.home}:rw,z`, `${mirror}:${mirror}:ro,z`];
  const HostConfig = { ...spec.HostConfig, Binds: [...spec.HostConfig.Binds, ...mounts] };
  await engine('POST', `create?name=${name}`, { ...spec, HostConfig });
  await engine('POST', `${name}/start`);
  const { StatusCode } = JSON.parse(await engine('POST', `${name}/wait`));
  // The cancel row kills it.
  if (StatusCode === 137 || StatusCode === -1) return;
  const output = readFileSync(join(home, 'output'), 'utf8');
  if (StatusCode !== 0) throw new Error(`${name} exited ${StatusCode}: ${output.slice(-500)}`);
  const report = JSON.parse(output.trim().split('\n').at(-1)).structured_output;

  const head = `bare/${issue.number}`;
  await git('--git-dir', join(workspace, '.git'), 'push', '-q', url, `HEAD:refs/heads/${head}`);
  const created = await fetch(`${forgeUrl}/api/v1/repos/${repository.full_name}/pulls`, {
    method: 'POST',
    headers: { authorization, 'content-type': 'application/json' },
    body: JSON.stringify({
      head,
      base: 'main',
      title: issue.title,
      body: `${report.summary}\n\nCloses #${issue.number}`,
    }),
  });
  const answer = await created.text();
  if (!created.ok) throw new Error(`The forge answered ${created.status}: ${answer}`);
  await engine('DELETE', `${name}?force=true&v=true`);
}

let fault: string | undefined;
createServer(async (request, response) => {
  if (request.method === 'GET') return void response.end(JSON.stringify({ fault, busy: slots.activeCount }));
  const body = await buffer(request);
  const isSigned = createHmac('sha256', secret).update(body).digest('hex') === request.headers['x-gitea-signature'];
  response.writeHead(isSigned ? 202 : 401).end();
  const payload = JSON.parse(body.toString());
  if (isSigned && payload.action === 'assigned') slots(work, payload).catch((error) => (fault = String(error)));
}).listen(port, '127.0.0.1', () => console.log('listening'));
