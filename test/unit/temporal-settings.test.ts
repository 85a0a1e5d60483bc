import { describe, expect, it } from 'vitest';
import { temporalSettings } from '../../tools/temporal.ts';

const cluster = (env) => temporalSettings(7233, { TEMPORAL_ADDRESS: 'temporal.example.com:7233', ...env });

describe("Temporal's usual variables", () => {
  it('are ignored without an address', () => {
    expect(temporalSettings(9000, { TEMPORAL_NAMESPACE: 'other', TEMPORAL_API_KEY: 'key' })).toEqual({
      address: '127.0.0.1:9000',
      namespace: 'default',
      tls: false,
    });
  });

  it('name a cluster and a namespace', () => {
    expect(cluster({ TEMPORAL_NAMESPACE: 'bots' })).toEqual({
      address: 'temporal.example.com:7233',
      namespace: 'bots',
      tls: false,
    });
  });

  it('turn TLS on with a key or a certificate, unless told not to', () => {
    expect(cluster({ TEMPORAL_API_KEY: 'key' })).toMatchObject({ apiKey: 'key', tls: {} });
    expect(cluster({ TEMPORAL_API_KEY: 'key', TEMPORAL_TLS: 'False' }).tls).toBe(false);
    const pair = cluster({
      TEMPORAL_TLS_CLIENT_CERT_DATA: 'cert',
      TEMPORAL_TLS_CLIENT_KEY_DATA: 'key',
      TEMPORAL_TLS_SERVER_NAME: 'name',
    });
    expect(pair.tls).toEqual({
      serverNameOverride: 'name',
      clientCertPair: { crt: Buffer.from('cert'), key: Buffer.from('key') },
    });
  });

  it('name the variable that is wrong', () => {
    expect(() => cluster({ TEMPORAL_TLS_CLIENT_CERT_DATA: 'cert' })).toThrow('TEMPORAL_TLS_CLIENT_KEY_PATH');
    expect(() => cluster({ TEMPORAL_TLS_SERVER_CA_CERT_PATH: '/no/such.pem' })).toThrow(
      'TEMPORAL_TLS_SERVER_CA_CERT_PATH',
    );
  });
});
