import { bash, finish, type Reply } from './replies.ts';
import type { ModelRequest } from './scripted-model.ts';

export const WIDGETS = {
  'README.md': '# Widgets\n\n`bash count.sh a b c` counts widgets. `bash test.sh` tests it.\n',
  'CLAUDE.md': 'Run `bash test.sh` before you finish.\n',
  'count.sh': 'echo $(($# - 1))\n',
  'test.sh': '[ "$(bash count.sh a b c)" = 3 ] && echo ok\n',
};

export const FIXABLE = { title: 'count.sh is off by one', body: '`bash count.sh a b c` prints 2. It should print 3.' };

export const RUNAWAY = {
  title: 'Make the widgets perfect',
  body: 'Add a new remark about widgets to NOTES.md, one at a time, and never stop. (This issue shows a cap at work.)',
};

const FIX: Reply[] = [
  bash('cat count.sh; bash test.sh'),
  bash(`echo 'echo $#' > count.sh && bash test.sh && git commit -qam 'Count every widget'`),
  finish({
    type: 'task.completed',
    title: 'Count every widget',
    summary: 'count.sh subtracted one from the number of its arguments. It no longer does.',
    tested: '`bash test.sh` failed before the change and passes after it.',
  }),
];

const SCRIPTED = 'The model in this demo is scripted, so this is its answer to any request.';

/** Stands in for the model. Everything that it asks for is really done. */
export function demoScript({ text, system, turn }: ModelRequest): Reply {
  const usage = { input: 1500, cacheRead: 6000, output: 200 };
  if (text.includes(RUNAWAY.title) && !system.includes('review.approved')) {
    return {
      ...bash(`echo 'Remark ${turn + 1}: widgets could be better.' >> NOTES.md`),
      usage: { ...usage, input: 9000 },
      delayMs: 300,
    };
  }
  if (system.includes('review.approved')) return { ...finish({ type: 'review.approved', summary: SCRIPTED }), usage };
  const other = [
    bash(`echo 'Visited by the demo agent.' >> VISITS.md`),
    finish({ type: 'task.completed', summary: SCRIPTED }),
  ];
  const steps = text.includes(FIXABLE.title) ? FIX : other;
  return { ...(steps[turn] ?? finish({ type: 'task.completed', summary: SCRIPTED })), usage, delayMs: 300 };
}
