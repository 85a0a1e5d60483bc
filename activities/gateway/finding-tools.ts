import { z } from 'zod';
import { actorOf } from '../../core/agent.ts';
import { NewFinding } from '../../core/finding.ts';
import { createFinding, findingFile, searchFindings } from '../../findings/index.ts';
import { describeFinding } from '../run/surroundings.ts';
import type { Link } from './link.ts';
import { defineTool, type Tool } from './tool.ts';

const MAX_RESULTS = 5;

/** None for a repository that keeps no findings. */
export async function findingTools({ briefing, bench }: Link): Promise<Tool[]> {
  const { findings } = await bench.repoFiles();
  if (!findings) return [];
  const search = (query: string) => searchFindings(findings, query, MAX_RESULTS).map(describeFinding).join('\n\n');

  const tools = [
    defineTool({
      name: 'search_findings',
      as: 'Grep',
      description: 'Searches what was learnt from earlier bugs in this repository. Do so before you debug.',
      input: z.object({ query: z.string().min(1).max(5000) }),
      run: async ({ query }) => search(query) || 'No finding matches.',
    }),
    defineTool({
      name: 'file_finding',
      as: 'Write',
      description: 'Records what you learnt from a bug, as a file that travels in your pull request.',
      input: NewFinding,
      async run(input) {
        const similar = search(input.title);
        const finding = createFinding(input, actorOf(briefing.agent), Date.now());
        // The supervisor writes it: the host never writes where an agent could have laid a link.
        bench.sandbox.order('agent', { do: 'write', ...findingFile(finding) });
        findings.push(finding);
        return `Filed ${finding.id}.${similar && ` Similar findings:\n\n${similar}`}`;
      },
    }),
  ];
  return briefing.agent.capability === 'read' ? tools.slice(0, 1) : tools;
}
