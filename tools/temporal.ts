import { readFileSync } from 'node:fs';
import { Client, Connection, type TLSConfig } from '@temporalio/client';
import { InputError, messageOf } from '../core/errors.ts';

export const DEFAULT_TEMPORAL_PORT = 7233;
const CALL_TIMEOUT_MS = 5000;
const INDEXED_VALUE_TYPE_KEYWORD = 2;

export interface TemporalSettings {
  address: string;
  namespace: string;
  apiKey?: string;
  tls: TLSConfig | boolean;
}

export const usesCluster = (env = process.env): boolean => Boolean(env.TEMPORAL_ADDRESS?.trim());

/** Temporal's usual variables; without `TEMPORAL_ADDRESS`, the embedded server on `embeddedPort`. */
export function temporalSettings(embeddedPort = DEFAULT_TEMPORAL_PORT, env = process.env): TemporalSettings {
  if (!usesCluster(env)) return { address: `127.0.0.1:${embeddedPort}`, namespace: 'default', tls: false };
  const text = (name: string) => env[`TEMPORAL_${name}`]?.trim() || undefined;
  const pem = (name: string) => {
    const [file, data] = [text(`TLS_${name}_PATH`), text(`TLS_${name}_DATA`)];
    try {
      return file ? readFileSync(file) : data ? Buffer.from(data) : undefined;
    } catch (error) {
      throw new InputError(`TEMPORAL_TLS_${name}_PATH: ${messageOf(error)}. Name a PEM file that this user can read.`);
    }
  };
  const [crt, key, serverRootCACertificate] = [pem('CLIENT_CERT'), pem('CLIENT_KEY'), pem('SERVER_CA_CERT')];
  if (Boolean(crt) !== Boolean(key))
    throw new InputError('Set both TEMPORAL_TLS_CLIENT_CERT_PATH and TEMPORAL_TLS_CLIENT_KEY_PATH, or neither.');

  const [apiKey, serverNameOverride] = [text('API_KEY'), text('TLS_SERVER_NAME')];
  const asked = text('TLS')?.toLowerCase();
  const isOn = asked
    ? !['false', '0'].includes(asked)
    : Boolean(apiKey || crt || serverRootCACertificate || serverNameOverride);
  const tls = isOn && { serverNameOverride, serverRootCACertificate, clientCertPair: crt && key && { crt, key } };
  return { address: text('ADDRESS') ?? '', namespace: text('NAMESPACE') ?? 'default', apiKey, tls };
}

/** Connects at first use, so that a process starts while Temporal is down. */
export function createTemporalClient({ namespace, ...target }: TemporalSettings): Client {
  const channelArgs = { 'grpc.initial_reconnect_backoff_ms': 200, 'grpc.max_reconnect_backoff_ms': 2000 };
  return new Client({
    namespace,
    connection: Connection.lazy({ ...target, channelArgs, connectTimeout: CALL_TIMEOUT_MS }),
  });
}

export function withDeadline<Result>(client: Client, call: () => Promise<Result>): Promise<Result> {
  return client.withDeadline(Date.now() + CALL_TIMEOUT_MS, call);
}

/** Registers those of the search attributes that the namespace lacks, as keywords. */
export async function registerKeywords(connection: Connection, namespace: string, names: string[]): Promise<void> {
  const { customAttributes } = await connection.operatorService.listSearchAttributes({ namespace });
  const missing = names.filter((name) => !(name in customAttributes));
  if (missing.length === 0) return;
  const searchAttributes = Object.fromEntries(missing.map((name) => [name, INDEXED_VALUE_TYPE_KEYWORD]));
  await connection.operatorService.addSearchAttributes({ namespace, searchAttributes });
}
