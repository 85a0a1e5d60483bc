import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { mkdir, mkdtemp, readdir, readFile, rm } from 'node:fs/promises';
import { connect, createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pipeline } from 'node:stream';
import { afterAll, beforeAll, expect, it, onTestFinished } from 'vitest';
import { accountMounts } from '../../activities/sandbox/accounts.ts';
import { Engine } from '../../activities/sandbox/engine.ts';
import { ensureDemoImage } from '../../cli/demo/demo-image.ts';
import { findOrStartEngine, startLocalEngine } from '../../cli/demo/local-engine.ts';
import { bash, callTool, finish } from '../../cli/demo/replies.ts';
import { startScriptedModel } from '../../cli/demo/scripted-model.ts';
import { ensureKit, KIT_MOUNT } from '../../tools/kit.ts';

const MESSAGE = { type: 'task.completed', summary: 'Done' };
const SCHEMA = JSON.stringify({
  type: 'object',
  properties: { type: { type: 'string' }, summary: { type: 'string' } },
  required: ['type', 'summary'],
});
const usage = { input: 100, cacheWrite: 30, cacheRead: 500, output: 20 };
// Containers have no network, so the model is reached through a mounted socket.
const MODEL_URL = 'http://127.0.0.1:8080';
const FORWARD = `read -r < <(${KIT_MOUNT}/bin/node -e 'net.createServer((client) =>
  stream.pipeline(client, net.connect("/door/model.sock"), client, () => {})).listen(8080, "127.0.0.1", console.log)')`;
let folder, engine, image;

beforeAll(async () => {
  folder = await mkdtemp(join(tmpdir(), 'forgehand-kit-'));
  // Longer than a socket's path may be.
  [engine] = await Promise.all([
    startLocalEngine({ folder: join(folder, 'a long name '.repeat(10).trim()) }),
    ensureKit('claude-cli'),
    ensureKit('codex-cli'),
  ]);
  image = await ensureDemoImage(engine.dockerHost);
  await mkdir(join(folder, 'door'), { mode: 0o755 });
});

afterAll(async () => {
  await engine?.stop();
  await rm(folder, { recursive: true, force: true });
});

async function inContainer(runner, command) {
  const kit = await ensureKit(runner);
  return engine.podman([
    ...['run', '--rm', '--init', '--read-only', '--cap-drop=all', '--user=1000:1000', '--network=none'],
    ...['--tmpfs=/home/agent:mode=1777', '--workdir=/home/agent', `--volume=${kit.folder}:${KIT_MOUNT}:ro`],
    ...[`--volume=${folder}/door:/door:ro`, image, 'bash', '-ec', command],
  ]);
}

async function modelWith(...replies) {
  const model = await startScriptedModel(({ turn }) => ({ ...replies[turn], usage }));
  const port = Number(new URL(model.url).port);
  const door = createServer((inside) => pipeline(inside, connect(port, '127.0.0.1'), inside, () => {}));
  await once(door.listen({ path: join(folder, 'door/model.sock'), writableAll: true }), 'listening');
  onTestFinished(() => {
    door.close();
    return model.stop();
  });
  return model;
}

const events = (output) => output.trim().split('\n').map(JSON.parse);

it("runs the kit's Node in an image without Node or libstdc++, and passes no setting to its children", async () => {
  const output = await inContainer(
    'claude-cli',
    `command -v node rg || find /lib* /usr -name 'libstdc++*'
     ${KIT_MOUNT}/bin/node -p 'process.execPath + child_process.execSync("env | grep ^LD_ || true")'`,
  );
  expect(output).toBe(`${KIT_MOUNT}/bin/node\n`);
});

it('lets Claude Code use git, Glob and Grep, finish, and be resumed', async () => {
  const model = await modelWith(
    bash('git init -q && echo needle > hay.txt && git add hay.txt && git status --short hay.txt'),
    callTool('Glob', { pattern: '*.txt' }),
    callTool('Grep', { pattern: 'nee.le', glob: '*.txt', output_mode: 'content' }),
    finish(MESSAGE),
    finish({ ...MESSAGE, summary: 'Again' }),
  );
  const output = await inContainer(
    'claude-cli',
    `${FORWARD}
     export ANTHROPIC_BASE_URL=${MODEL_URL} ANTHROPIC_API_KEY=dummy CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1
     claude() { ${KIT_MOUNT}/bin/claude -p --output-format json --permission-mode bypassPermissions \\
       --model claude-sonnet-4-5 --tools Bash,Glob,Grep --json-schema '${SCHEMA}' "$@"; }
     mkdir work; cd work
     echo Find it | claude; echo Once more | claude --continue`,
  );
  const [first, second] = events(output);
  expect(model.requests.map((request) => request.latest)).toEqual(
    ['Find it', 'A  hay.txt', 'hay.txt', 'hay.txt:1:needle', 'Once more'].map((text) => expect.stringContaining(text)),
  );
  expect([first.structured_output, second.structured_output.summary]).toEqual([MESSAGE, 'Again']);
  const counted = second.modelUsage['claude-sonnet-4-5'];
  expect(model.served()).toEqual({
    input: counted.inputTokens,
    cacheWrite: counted.cacheCreationInputTokens,
    cacheRead: counted.cacheReadInputTokens,
    output: counted.outputTokens,
  });
});

it.each(['', '--model=gpt-5-codex'])('lets Codex run a command and finish %s', async (flag) => {
  const model = await modelWith(bash('echo "user $(id -u)"'), finish(MESSAGE));
  const provider = `{name="local",base_url="${MODEL_URL}/v1",env_key="KEY",wire_api="responses"}`;
  const output = await inContainer(
    'codex-cli',
    `${FORWARD}
     echo Who are you | KEY=dummy ${KIT_MOUNT}/bin/codex exec --json --dangerously-bypass-approvals-and-sandbox ${flag} \\
       -c model_provider=local -c 'model_providers.local=${provider}' -c check_for_update_on_startup=false \\
       -c analytics.enabled=false -c features.plugins=false --skip-git-repo-check -`,
  );
  expect(model.requests).toMatchObject([
    { api: 'openai', apiKey: 'dummy', turn: 0, latest: expect.stringContaining('Who are you') },
    { turn: 1, latest: expect.stringContaining('user 1000') },
  ]);
  expect(events(output).slice(-2)).toMatchObject([
    { item: { type: 'agent_message', text: JSON.stringify(MESSAGE) } },
    { usage: { input_tokens: 1260, cached_input_tokens: 1000, cache_write_input_tokens: 60, output_tokens: 40 } },
  ]);
});

it("adds a user that the image lacks to the image's own accounts", async () => {
  const api = new Engine(engine.dockerHost);
  const mountsFor = (name) =>
    accountMounts(api, 'accounts', { image: name, labels: {} }, '4321:765', join(folder, 'etc'));
  expect(await mountsFor('localhost/absent')).toBeNull();
  const [passwd, group] = (await mountsFor(image)).map(({ from }) => readFileSync(from, 'utf8'));
  expect(passwd).toMatch(/^root:.*\nagent4321:x:4321:765::\/home\/agent:\/bin\/bash\n$/s);
  expect(group).toMatch(/^root:.*\nagent765:x:765:\n$/s);
  expect(await api.inspect('accounts')).toBeNull();
});

it('keeps containers running while the engine is killed and started again', async () => {
  await engine.podman(['run', '--detach', '--name=sleeper', '--network=none', image, 'sleep', '600']);
  await engine.kill();
  await expect(ensureDemoImage(engine.dockerHost)).rejects.toThrow('Cannot reach the container engine');
  await engine.start();
  expect(await ensureDemoImage(engine.dockerHost)).toBe(image);
  expect(await engine.podman(['ps', '--format={{.Names}}'])).toBe('sleeper\n');
});

it('prefers an engine that is running to starting one', async () => {
  const { dockerHost } = engine;
  const choose = (env, sockets) => findOrStartEngine({ folder: join(folder, 'second'), env, sockets });
  const absent = join(folder, 'absent.sock');
  expect(await choose({ DOCKER_HOST: dockerHost }, [])).toMatchObject({ dockerHost, isPrivate: false });
  expect(await choose({}, [absent, dockerHost.slice('unix://'.length)])).toMatchObject({ dockerHost });
  await expect(choose({ DOCKER_HOST: `unix://${absent}` }, [])).rejects.toThrow(absent);
  const second = await choose({}, [absent]);
  await second.stop();
  expect(second.isPrivate).toBe(true);
});

it('leaves no helper process behind that could write to its folder after it has stopped', async () => {
  const commandsOfEngine = async () => {
    const read = (pid) => readFile(`/proc/${pid}/cmdline`, 'utf8').catch(() => '');
    const commands = await Promise.all((await readdir('/proc')).map(read));
    return commands.filter((command) => command.includes(folder));
  };
  await engine.podman(['run', '--detach', '--name=busy', '--network=none', image, 'sleep', '600']);
  // Of all helpers, the one for an `exec` stays longest.
  await new Engine(engine.dockerHost).exec('busy', ['true']);
  expect(await commandsOfEngine()).not.toEqual([]);
  await engine.stop();
  expect(await commandsOfEngine()).toEqual([]);
});
