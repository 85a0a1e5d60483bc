import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { describe, expect, it } from 'vitest';
import { parse } from 'yaml';
import { judgeLimits } from '../../cli/doctor/engine.ts';
import { apiPrefix } from '../../tools/engine-request.ts';
import { packagePath } from '../../tools/package-root.ts';

const read = (file) => readFileSync(packagePath(file), 'utf8');

describe('the compose file', () => {
  const { services } = parse(read('docker-compose.yml'), { merge: true });
  const named = Object.entries<any>(services);

  it('publishes only the API beyond loopback', () => {
    const open = named.filter(([, { ports = [] }]) => ports.some((port) => !port.startsWith('127.0.0.1:')));
    expect(open.map(([name]) => name)).toEqual(['api']);
  });

  it('pins every image, and checks the health of every service that stays up', () => {
    for (const [name, { image, restart, healthcheck }] of named) {
      expect(image, name).toMatch(/:\d+\.\d+/);
      if (restart === 'unless-stopped') expect(healthcheck.test, name).toContain('CMD');
    }
  });

  it("gives the worker its state and cache at the host's own paths, and the API no engine", () => {
    const { volumes, environment } = services.worker;
    const data = volumes.find(({ source, target }) => source && source === target);
    expect(environment).toMatchObject({
      FORGEHAND_STATE_DIR: `${data.target}/state`,
      FORGEHAND_CACHE_DIR: `${data.target}/cache`,
    });
    expect(JSON.stringify(services.api.volumes)).not.toContain('.sock');
  });

  it('has each of its variables in the manual', () => {
    for (const [, name] of read('docker-compose.yml').matchAll(/\$\{(\w+)/g))
      expect(read('docs/deployment.md')).toContain(`\`${name}\``);
  });
});

it.each([
  ['1.24', '/v1.41'],
  ['1.44', '/v1.44'],
  [undefined, '/v1.41'],
])('an engine whose oldest API is %s is called at %s', async (MinAPIVersion, prefix) => {
  const engine = createServer((_request, response) => response.end(JSON.stringify({ MinAPIVersion })));
  await once(engine.listen(0, '127.0.0.1'), 'listening');
  expect(await apiPrefix(`tcp://127.0.0.1:${(engine.address() as any).port}`)).toBe(prefix);
  engine.close();
});

it.each([
  [{ memory: '1073741824', pids: '100', cpu: '200000' }, /enforces the limits/],
  [{ memory: 'max', pids: '100', cpu: 'max' }, /not enforce the limits on memory, CPU\./],
  [{ memory: '9223372036854771712', pids: '', cpu: '-1' }, /not enforce the limits on memory, processes, CPU/],
])('the doctor reads the cgroup values %o', (found, verdict) => {
  expect(judgeLimits(found, { memory_mb: 1024, pids: 100 } as any).detail).toMatch(verdict);
});
