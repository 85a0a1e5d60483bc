import { homedir } from 'node:os';
import { dirname, isAbsolute, join, resolve } from 'node:path';

export type Environment = Record<string, string | undefined>;

function expandHome(path: string, env: Environment): string {
  return /^~(?:$|\/)/.test(path) ? join(env.HOME || homedir(), path.slice(1)) : path;
}

export function configFile(flag?: string, env: Environment = process.env): string {
  return resolve(expandHome(flag || env.FORGEHAND_CONFIG || 'config/agents.json', env));
}

export function stateDir(flag?: string, env: Environment = process.env): string {
  // The XDG specification says to ignore a relative value.
  const stateHome = env.XDG_STATE_HOME && isAbsolute(env.XDG_STATE_HOME) ? env.XDG_STATE_HOME : '~/.local/state';
  return resolve(expandHome(flag || env.FORGEHAND_STATE_DIR || join(stateHome, 'forgehand'), env));
}

/** A path written in the config file starts at that file's folder. */
export function pathFromConfig(file: string, path: string): string {
  return resolve(dirname(file), expandHome(path, process.env));
}
