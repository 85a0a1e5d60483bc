import type { z } from 'zod';
import type { Capability } from '../core/capability.ts';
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
