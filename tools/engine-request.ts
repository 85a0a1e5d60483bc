import { request } from 'node:http';
import { Readable } from 'node:stream';
import { text } from 'node:stream/consumers';
import * as z from 'zod';
import { InputError, messageOf, OutageError } from '../core/errors.ts';
import { oneLine } from '../core/text.ts';

const SILENCE_MS = 5 * 60_000;
const OLDEST_API_MINOR = 41;
const Version = z.object({ MinAPIVersion: z.string().optional() });

/** One call to the Docker API. `body` is a tar archive as a stream, or else data to send as JSON. */
export function engineRequest(
  dockerHost: string,
  method: string,
  path: string,
  body?: object,
  signal?: AbortSignal,
  onText?: (text: string) => void,
): Promise<{ status: number; body: string }> {
  const upload = body instanceof Readable ? body : Readable.from(body ? [JSON.stringify(body)] : []);
  const headers = { 'content-type': body instanceof Readable ? 'application/x-tar' : 'application/json' };
  const options = { ...endpointOf(dockerHost), method, path, headers, signal, agent: false, timeout: SILENCE_MS };
  return new Promise((resolve, reject) => {
    const fail = (error: unknown) =>
      reject(new OutageError('engine', `Cannot reach the container engine at ${dockerHost}: ${messageOf(error)}`));
    const call = request(options, (response) => {
      if (onText) response.setEncoding('utf8').on('data', onText);
      text(response).then((body) => resolve({ status: response.statusCode ?? 0, body }), fail);
    });
    call.on('timeout', () => call.destroy(new Error('no answer')));
    call.on('error', fail).on('close', () => upload.destroy());
    // Docker refuses to start a container if the request has any body, even an empty chunked one.
    if (body) upload.on('error', (error) => call.destroy(error)).pipe(call);
    else call.end();
  });
}

export async function engineAnswers(dockerHost: string): Promise<boolean> {
  return (await engineRequest(dockerHost, 'GET', '/_ping')).status === 200;
}

/** No one version serves all: Podman 4 ends at 1.41, and Docker 29.0 begins at 1.44. */
export async function apiPrefix(dockerHost: string): Promise<string> {
  const { status, body } = await engineRequest(dockerHost, 'GET', '/version', undefined, AbortSignal.timeout(120_000));
  if (status !== 200)
    throw new OutageError('engine', `The container engine answered ${status} to GET /version: ${oneLine(body, 300)}`);
  const minor = Number(Version.parse(JSON.parse(body)).MinAPIVersion?.split('.')[1]);
  return `/v1.${Math.max(OLDEST_API_MINOR, minor || 0)}`;
}

function endpointOf(dockerHost: string): { socketPath: string } | { host: string; port: string } {
  if (dockerHost.startsWith('unix://')) return { socketPath: dockerHost.slice('unix://'.length) };
  const [, host, port = '2375'] = /^(?:tcp|http):\/\/([^:/]+)(?::(\d+))?\/?$/.exec(dockerHost) ?? [];
  if (!host) throw new InputError(`DOCKER_HOST is ${dockerHost}. Use unix:///path/to/socket or tcp://host:port.`);
  return { host, port };
}
