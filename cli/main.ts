#!/usr/bin/env node
const words = process.argv.slice(2);

if (words.length === 2 && words[0] === 'hook' && words[1] === 'spawn-gate') {
  // Claude Code waits for this before every subagent, so it skips commander and zod. It fails open, even in loading.
  await import('./spawn-gate.ts').then(({ runSpawnGate }) => runSpawnGate()).catch(() => {});
} else {
  const [{ enableQuietExit }, { runProgram }] = await Promise.all([import('./quiet-exit.ts'), import('./program.ts')]);
  enableQuietExit();
  await runProgram(words);
}
