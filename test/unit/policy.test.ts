import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { callTo, hashed, isPrivateAddress, networkCall } from '../../core/calls.ts';
import { applyPolicy, ENVIRONMENTS, SEEDED_GRANTS } from '../../core/policy.ts';

const SUBJECT = { company_id: 'acme', agent: 'dev-1' };
const ANY = { company_id: null, agent: null, tool: '*', on_exceed: 'ask', enabled: true, input_hash: null, note: null };
const rule = (more) => ({ ...ANY, id: JSON.stringify(more), environment: 'sandbox', max_authority: 2, ...more });
const decide = (rules, call, subject = SUBJECT) => applyPolicy(rules, subject, hashed(call));

describe('policy', () => {
  const seeded = ENVIRONMENTS.map((environment) => rule({ environment, max_authority: SEEDED_GRANTS[environment] }));

  it.each([
    ['Read', 'allow', 'allow'],
    ['Bash', 'allow', 'deny'],
    ['Edit', 'allow', 'deny'],
    ['forge:comment', 'allow', 'allow'],
    ['forge:create_issue', 'ask', 'deny'],
    ['mcp:unknown', 'ask', 'deny'],
    ['net:example.com', 'ask', 'ask'],
    ['WebSearch', 'ask', 'ask'],
    ['push:protected', 'ask', 'deny'],
  ])('as seeded, answers %s with %s, and a reading agent with %s', (tool, ...decisions) => {
    const as = (capability) => decide(seeded, callTo(tool), { ...SUBJECT, capability }).decision;
    expect([as('write'), as('read')]).toEqual(decisions);
  });

  it.each([
    [{ agent: 'DEV-1' }, { company_id: 'acme', tool: 'Bash', max_authority: 0 }],
    [{ company_id: 'acme' }, { tool: 'Bash', max_authority: 0 }],
    [{ tool: 'bas*' }, { tool: 'B*', max_authority: 0 }],
    [{ max_authority: 0 }, {}],
    [{}, { tool: 'Bash', enabled: false }],
  ])('lets %j win over %j', (winner, loser) => {
    expect(decide([rule(loser), rule(winner)], callTo('Bash')).rule).toEqual(rule(winner));
  });
});

describe('any set of rules', () => {
  const tools = ['Read', 'Bash', 'forge:read', 'net:example.com', 'net:10.0.0.1', 'push'];
  const calls = fc.constantFrom(...tools).map((tool) => callTo(tool));
  const ruleSets = (more = {}) =>
    fc.array(
      fc.record({
        id: fc.uuid(),
        company_id: fc.constantFrom(null, 'acme', 'globex'),
        agent: fc.constantFrom(null, 'dev-1', 'dev-2'),
        tool: fc.constantFrom('*', '**', 'net:*', '*a*', '????', ...tools),
        environment: fc.constantFrom(...ENVIRONMENTS),
        max_authority: fc.integer({ min: 0, max: 2 }),
        on_exceed: fc.constantFrom('ask', 'deny'),
        enabled: fc.boolean(),
        input_hash: fc.constantFrom(null, null, hashed(callTo('Bash')).hash),
        ...more,
      }),
      { maxLength: 60, size: 'max' },
    );
  const holds = (...property) => fc.assert(fc.property(...property), { seed: 4, numRuns: 200 });

  it('decides the same in every order', () => {
    const orders = ruleSets().chain((rules) =>
      fc.tuple(fc.constant(rules), fc.shuffledSubarray(rules, { minLength: rules.length })),
    );
    holds(orders, calls, ([rules, shuffled], call) => {
      expect(decide(shuffled, call)).toEqual(decide(rules, call));
    });
  });

  it('denies a call that no enabled rule covers', () => {
    holds(ruleSets(), calls, (rules, call) => {
      const others = rules.filter(
        (one) => !one.enabled || one.environment !== call.environment || one.agent === 'dev-2',
      );
      expect(decide(others, call)).toMatchObject({ decision: 'deny', rule: null });
    });
  });

  it("is not swayed by another company's rules", () => {
    holds(ruleSets(), ruleSets({ company_id: fc.constant('globex') }), calls, (rules, foreign, call) => {
      const own = rules.filter(({ company_id }) => company_id !== 'globex');
      expect(decide([...foreign, ...rules], call)).toEqual(decide(own, call));
    });
  });

  it('never allows a private address by a wildcard', () => {
    holds(ruleSets({ tool: fc.constantFrom('*', 'net:*', 'net:10.0.0.?', 'net:10.0.0.1*') }), (rules) => {
      expect(decide(rules, networkCall('10.0.0.1', 443)).decision).not.toBe('allow');
    });
  });
});

// Text in, verdict out: nothing here resolves a name or makes a connection.
describe('addresses', () => {
  it.each([
    ...['127.0.0.1', '127.1', '2130706433', '0x7f.0.0.1', '0177.0.0.1', '0.0.0.0', '10.1.2.3', '172.16.0.1'],
    ...['192.168.1.1', '169.254.1.1', '100.64.0.1', '224.0.0.1', '255.255.255.255'],
    ...['::', '::1', 'FE80::1', 'fe80::1%eth0', 'fd00::1', 'fec0::1', '::ffff:10.0.0.1', '::ffff:7f00:1'],
    ...['64:ff9b::a00:1', '2002:a00:1::'],
  ])('%s is private', (address) => {
    expect(isPrivateAddress(address)).toBe(true);
    expect([networkCall(address, 443).exact, networkCall(address, 8080).exact]).toEqual([true, true]);
  });

  it.each(['93.184.216.34', '172.32.0.1', '2606:2800:220:1::1', '::ffff:93.184.216.34', 'example.com'])(
    '%s is not',
    (address) => expect(networkCall(address, 443).exact).toBeUndefined(),
  );

  it.each([
    ['Example.COM.', 443, 'net:example.com'],
    ['example.com', 80, 'net:example.com'],
    ['example.com', 22, 'net:example.com:22'],
    ['FD00::1', 8080, 'net:[fd00::1]:8080'],
    ['[fd00::1]', 443, 'net:[fd00::1]'],
  ])('%s on port %i is %s', (host, port, tool) => expect(networkCall(host, port).tool).toBe(tool));
});
