import { spawnSync } from 'node:child_process';
import { serviceEnv } from '../../cli/demo/local-service.ts';
import { packagePath } from '../../tools/package-root.ts';
import { alternate, atMostTimes, now, untilQuiet } from '../measure.ts';
import type { Row } from '../rig.ts';

const CALL = { tool_name: 'Agent', tool_input: { subagent_type: 'dev', prompt: 'Fix acme/widgets#12.' } };

export const commands: Row = {
  method: 'each command as a new process, from its start to its exit, beside `node -e 0`.',
  rounds: 15,
  async measure({ stack }, rounds) {
    const main = packagePath('dist/cli/main.js');
    const env = serviceEnv(stack.service);
    const timeOf = (args: string[], input?: string) => async () => {
      const start = now();
      const { status, stderr } = spawnSync(process.execPath, args, { env, input });
      if (status !== 0 || stderr.length > 0) throw new Error(`node ${args.join(' ')} exited ${status}: ${stderr}`);
      return now() - start;
    };
    await untilQuiet();
    const { gate, baseline, list } = await alternate(
      { rounds },
      {
        gate: timeOf([main, 'hook', 'spawn-gate'], JSON.stringify(CALL)),
        baseline: timeOf(['-e', '0']),
        list: timeOf([main, 'agent', 'list']),
      },
    );
    return [
      { name: 'spawn-gate', unit: 'ms', target: atMostTimes(2.5), forgehand: gate, baseline },
      { name: 'agent-list', unit: 'ms', target: atMostTimes(5), forgehand: list, baseline },
    ];
  },
};
