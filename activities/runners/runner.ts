import type { Briefing, TranscriptLine } from '../../core/ledger.ts';
import type { Program } from '../sandbox/job.ts';

export interface Launch {
  briefing: Briefing;
  system: string;
  prompt: string;
  /** The conversation to resume; a new one when absent. */
  conversationId?: string;
}

/** How the CLI's latest turn ended. */
export interface Ending {
  output?: unknown;
  error?: string;
}

/** What one line of a CLI's output says. */
export interface Reading {
  lines: Omit<TranscriptLine, 'key'>[];
  conversationId?: string;
  /** Null when a new turn has begun. */
  ending?: Ending | null;
}

/** An agent CLI, as far as one differs from another. */
export interface CliRunner {
  /** Where the CLI reads settings that neither the repository nor the home folder can override. */
  settingsFolder: string;
  /** The files to give the container (those under `settings/` appear in `settingsFolder`), and what to run. */
  launch(launch: Launch): {
    files: { path: string; content: string | Buffer; executable?: boolean }[];
    program: Program;
  };
  /** The input line that hands a running CLI a message. Absent where it takes none, and must be restarted. */
  steer?(text: string): string;
  read(line: string): Reading;
}

/** The CLIs need some key; the gateway replaces it. */
export const DUMMY_KEY = 'added-by-the-gateway';
export const MCP_SERVER_NAME = 'forge';
