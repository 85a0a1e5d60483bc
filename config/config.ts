import type { z } from 'zod';
import type { Capability } from '../core/capability.ts';
import { sameName } from '../core/names.ts';
import type { AgentType, ConfigFile } from './schema.ts';

export interface TypeSettings extends z.infer<typeof AgentType> {
  name: string;
  capability: Capability;
}

/** The config file, checked, with defaults filled in and every path made absolute. It holds no secret. */
export interface Config extends ConfigFile {
  file: string;
  types: Record<string, TypeSettings>;
}

/** The type with this name, in any letter case. */
export function findType(config: Pick<Config, 'types'>, name: string): TypeSettings | undefined {
  return Object.values(config.types).find((type) => sameName(type.name, name));
}
