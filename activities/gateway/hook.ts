import { randomUUID } from 'node:crypto';
import type { IncomingMessage, ServerResponse } from 'node:http';
import { z } from 'zod';
import { callTo } from '../../core/calls.ts';
import { MCP_SERVER_NAME } from '../runners/runner.ts';
import { type Link, readJsonBody, sendJson } from './link.ts';

const HookInput = z.object({
  // A colon would let a built-in tool pose as a host or a forge action.
  tool_name: z.string().regex(/^[\w.-]{1,200}$/),
  tool_input: z.unknown(),
  tool_use_id: z.string().max(200).optional(),
  agent_type: z.string().optional(),
});

/** Answers the CLI's PreToolUse hook, for the agent and its subagents alike. */
export async function handleHook(link: Link, request: IncomingMessage, response: ServerResponse): Promise<void> {
  const answer = (output?: object) =>
    sendJson(response, 200, output ? { hookSpecificOutput: { hookEventName: 'PreToolUse', ...output } } : {});
  const deny = (reason: string) => answer({ permissionDecision: 'deny', permissionDecisionReason: reason });

  const { data } = HookInput.safeParse((await readJsonBody(request)).json);
  if (!data) return deny('The gateway cannot read this call.');
  // The agent message is how a run reports, not a tool.
  if (data.tool_name === 'StructuredOutput') return answer();

  // The gateway's own tools are decided where they are served, which the agent cannot go around.
  if (!data.tool_name.startsWith(`mcp__${MCP_SERVER_NAME}__`)) {
    const key = `${link.briefing.lease.attempt_id}:${data.tool_use_id ?? randomUUID()}`;
    const { decision, reason } = await link.decide(key, callTo(data.tool_name, data.tool_input));
    if (decision === 'ask')
      return deny('This call did not run: it waits for a person. You will be told what they say.');
    if (decision === 'deny') return deny(`Policy denies this call. ${reason}`);
  }
  const additionalContext = data.agent_type ? undefined : await link.catchUp();
  answer(additionalContext ? { additionalContext } : undefined);
}
