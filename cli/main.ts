#!/usr/bin/env node
import { enableQuietExit } from './quiet-exit.ts';

enableQuietExit();
const { runProgram } = await import('./program.ts');
await runProgram(process.argv.slice(2));
