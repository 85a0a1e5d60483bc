import { execFileSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { onTestFinished, vi } from 'vitest';
import { runProgram } from '../../cli/program.ts';
import { searchPath } from '../../tools/search-path.ts';

/** A developer's machine for one test: a git repository, an empty home, and a PATH with only what the test adds. */
export function workstation() {
  const base = realpathSync(mkdtempSync(join(tmpdir(), 'forgehand-workstation-')));
  onTestFinished(() => rmSync(base, { recursive: true, force: true }));
  const [root, home, bin, temp] = ['my project', 'home', 'bin', 'tmp'].map((name) => join(base, name));
  for (const folder of [root, home, bin, temp]) mkdirSync(folder);

  const program = (name, script) => writeFileSync(join(bin, name), `#!/bin/sh\n${script}\n`, { mode: 0o755 });
  program('node', `exec '${process.execPath}' "$@"`);
  for (const name of ['git', 'bash', 'sh', 'cat']) program(name, `exec '${searchPath(name)}' "$@"`);

  const env = { PATH: bin, HOME: home, TMPDIR: temp, USER: 'ada', GIT_CONFIG_NOSYSTEM: '1' };
  writeFileSync(join(home, '.gitconfig'), '[user]\nname = Ada\nemail = ada@example.com\n');
  const git = (...args) => execFileSync('git', args, { cwd: root, env, encoding: 'utf8' });
  git('init', '--quiet', '--initial-branch=main');

  /** Runs the command line in this process, with nothing of the real environment. */
  async function forgehand(words, moreEnv = {}) {
    const printed = { stdout: '', stderr: '' };
    const capture = (stream) => (text) => {
      printed[stream] += `${text}\n`;
      return true;
    };
    const spies = [
      vi.spyOn(console, 'log').mockImplementation(capture('stdout')),
      vi.spyOn(console, 'error').mockImplementation(capture('stderr')),
      vi.spyOn(process.stderr, 'write').mockImplementation(capture('stderr')),
      vi.spyOn(process, 'cwd').mockReturnValue(home),
    ];
    for (const [name, value] of Object.entries({ ...process.env, ...env, ...moreEnv })) {
      vi.stubEnv(name, name in env || name in moreEnv ? value : undefined);
    }
    try {
      await runProgram(words.includes('--cwd') ? words : [...words, '--cwd', root]);
      return { ...printed, code: process.exitCode ?? 0, json: () => JSON.parse(printed.stdout) };
    } finally {
      process.exitCode = undefined;
      vi.unstubAllEnvs();
      for (const spy of spies) spy.mockRestore();
    }
  }

  return {
    ...{ base, root, home, env, git, program, forgehand },
    read: (path) => readFileSync(join(root, path), 'utf8'),
    write(path, content) {
      mkdirSync(dirname(join(root, path)), { recursive: true });
      writeFileSync(join(root, path), content);
    },
    commit() {
      git('add', '--all');
      git('commit', '--quiet', '--allow-empty', '--message', 'Save');
    },
  };
}
