import type { Config } from '../../config/config.ts';
import { matchesGlob } from '../../core/glob.ts';
import { GATEWAY_URL, PACKAGES_PATH } from './job.ts';

export type Registry = Config['private_packages'][number];

/** Those that a repository's agents may use, the longest address first. */
export function registriesFor({ private_packages }: Pick<Config, 'private_packages'>, repo: string): Registry[] {
  return private_packages
    .filter(({ repos }) => repos.some((glob) => matchesGlob(glob, repo)))
    .sort((one, other) => other.url.length - one.url.length);
}

/** A registry's address as the container reaches it. A port follows `_`, since pip would escape a colon. */
export const insideUrl = (url: string): string =>
  `${GATEWAY_URL}${PACKAGES_PATH}${url.replace(/^https?:\/\//, '').replace(/^([^/]+):(?=\d)/, '$1_')}`;

/** Points every address below one of the registries at the gateway. */
export function throughGateway(registries: Registry[], text: string): string {
  const pattern = (url: string) => new RegExp(`${url.replace(/[^\w]/g, '\\$&')}(?![\\w.:-])`, 'g');
  return registries.reduce((rest, { url }) => rest.replace(pattern(url), () => insideUrl(url)), text);
}
