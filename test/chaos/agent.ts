import { bash, finish } from '../../cli/demo/replies.ts';

export const STEPS = 2;
export const ANSWER = 'The answer is in the README.';
export const STALL_MS = 600;

export const isPrompt = ({ latest }) => latest.includes('This is iteration');
export const issueOf = ({ text }) => Number(/issue #(\d+) of/.exec(text)?.[1]);

/**
 * An agent whose steps are not idempotent: each appends a line, so one done twice shows in the pull request.
 * Like a real model it looks at the workspace after a new prompt, and trusts its tool results otherwise.
 */
export function chaosAgent() {
  let responses = 0;
  const begun = new Set();
  return (request) => {
    const task = /task-\d+/.exec(request.text)[0];
    // No two responses have the same usage, so each ledger row names the one that it counts.
    const more = { usage: { input: 200 + responses++, cacheWrite: 7, cacheRead: 11 }, stallMs: STALL_MS };
    if (request.text.includes('Only answer'))
      return { ...finish({ type: 'task.completed', summary: ANSWER }), ...more };

    const look = `echo "steps done: $(cat ${task}.txt 2>/dev/null | wc -l)"`;
    const done = isPrompt(request)
      ? begun.has(task)
        ? Number.NaN
        : 0
      : Number(/steps done: (\d+)/.exec(request.latest)?.[1]);
    begun.add(task);
    if (Number.isNaN(done)) return { ...bash(look), ...more };
    if (done < STEPS) return { ...bash(`echo step ${done + 1} >> ${task}.txt; sleep 0.5; ${look}`), ...more };
    return { ...finish({ type: 'task.completed', title: `Do ${task}`, summary: 'Done.' }), ...more };
  };
}
