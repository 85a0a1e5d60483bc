import type { Response } from 'express';
import * as z from 'zod';
import { startWork, WorkRequest } from '../../../activities/start-work.ts';
import { BudgetAmounts } from '../../../core/budget-schema.ts';
import { ConflictError } from '../../../core/errors.ts';
import { MAX_SIGNAL_CHARS } from '../../../core/session.ts';
import { STATUSES } from '../../../core/work-item.ts';
import { companyFilter } from '../../../store/agents/companies.ts';
import { APPROVAL_STATUSES, listApprovals } from '../../../store/policy/approvals.ts';
import { listToolExecutions } from '../../../store/policy/decisions.ts';
import type { Store } from '../../../store/store.ts';
import { detailOf, withWork } from '../../../store/views/work-detail.ts';
import { findWorkItem, listWorkItems, type WorkItemListing } from '../../../store/views/work-list.ts';
import { awaitReceipt, type Control, controlWork, decideApproval, receiptOf } from '../../../store/work/operator.ts';
import { readTranscript, transcriptTail } from '../../../store/work/transcript.ts';
import { ownApproval, ownCommand, ownConversation, ownRepo, ownWorkItem } from '../limits.ts';
import { limit, newestPage, Paging, pageOf, searchFloor, seq } from '../paging.ts';
import { type Installation, route } from '../route.ts';
import { Approval, Receipt, ToolCall, TranscriptLine, WorkItem, WorkItemDetail } from '../shapes.ts';

const words = z.string().trim().max(MAX_SIGNAL_CHARS);
const Reason = z.strictObject({ reason: words.optional() });
const Note = z.strictObject({ note: words.optional() });
const name = z.string().max(300).optional();

/** 200 once the workflow has done it, 409 if it declined, and 202 while the command is only stored. */
async function outcomeOf({ store, response }: { store: Store; response: Response }, begun: { trigger_id: string }) {
  const receipt = await awaitReceipt(store, begun.trigger_id);
  if (receipt.status === 'ignored') throw new ConflictError(receipt.outcome);
  if (receipt.status === 'stored') response.status(202);
  return receipt;
}

const control = <Body>(kind: Control, summary: string, body: z.ZodType<Body>) =>
  route({
    method: 'post',
    path: `/work-items/:item/${kind}`,
    summary,
    forWriters: ownWorkItem,
    body,
    answer: Receipt,
    handle: ({ store, name, body, actor }, id) => receiptOf(store, controlWork(store, name, kind, body, actor, id)),
    follow: outcomeOf,
  });

const verdict = (kind: 'approve' | 'deny', summary: string, body: z.ZodType<{ note?: string; always?: boolean }>) =>
  route({
    method: 'post',
    path: `/approvals/:id/${kind}`,
    summary,
    forWriters: ownApproval,
    body,
    answer: Receipt,
    handle: ({ store, name, body, actor }, id) =>
      receiptOf(store, decideApproval(store, name, { kind, ...body }, actor, id)),
    follow: outcomeOf,
  });

function linksOf({ config, temporalUiUrl, temporalNamespace = 'default' }: Installation, item: WorkItemListing) {
  const ui = config.temporal_ui_url ?? temporalUiUrl;
  const workflow = `namespaces/${encodeURIComponent(temporalNamespace)}/workflows/${encodeURIComponent(item.workflow_id)}`;
  return {
    issue: item.number === null ? null : `${config.forgejo_url}/${item.repo}/issues/${item.number}`,
    temporal: ui ? `${ui}/${workflow}` : null,
  };
}

export const workRoutes = [
  route({
    method: 'get',
    path: '/work-items',
    summary: 'List work items, the newest first',
    forWriters: 'filtered',
    query: Paging.extend({
      status: z
        .string()
        .transform((list) => list.split(','))
        .pipe(z.array(z.enum(STATUSES)))
        .optional()
        .describe(`One or more, with commas: ${STATUSES.join(', ')}.`),
      agent: name,
      repo: name,
      number: seq.optional(),
      company: name,
      search: name.describe('Words in the title, issue, workflow id, agent or id.'),
    }),
    answer: pageOf(WorkItem),
    handle({ store, query, repo_ids }) {
      const { status: statuses, agent, repo, number, search } = query;
      const company_id = companyFilter(store, query.company, repo_ids);
      const indexed = [statuses, agent, company_id].filter(Boolean).length;
      const searches = !(repo && number) && (indexed > 1 || repo || number || search);
      const floor = searches ? searchFloor(store, 'work_item', query) : undefined;
      const filter = { statuses, agent, repo, number, search, company_id };
      return newestPage(query, (page) => listWorkItems(store, { ...filter, repo_ids, ...page }), floor);
    },
  }),
  route({
    method: 'post',
    path: '/work-items',
    summary: 'Start work on an issue or a new one, or ask a question about a repository',
    forWriters: 'filtered',
    body: WorkRequest,
    answer: Receipt,
    handle: async ({ store, config, body, actor, caller }, id) => {
      if (caller.repos) ownRepo(store, body.repo, caller.repos);
      return receiptOf(store, (await startWork(store, config, body, actor, id)).trigger_id);
    },
    follow: outcomeOf,
  }),
  route({
    method: 'get',
    path: '/work-items/:item',
    summary: 'Show a work item, named by the start of its id, its workflow id or owner/repo#7',
    forWriters: ownWorkItem,
    answer: WorkItemDetail,
    handle(call) {
      const item = detailOf(call.store, findWorkItem(call.store, call.name));
      const links = linksOf(call, item);
      // Temporal's UI shows, and steers, every repository's work.
      return { ...item, links: call.repo_ids ? { ...links, temporal: null } : links };
    },
  }),
  route({
    method: 'get',
    path: '/work-items/:item/transcript',
    summary: 'Read what the agent said and did, the oldest first',
    forWriters: ownConversation,
    query: Paging.extend({ tail: limit.unwrap().optional().describe('With no cursor, start this far from the end.') }),
    answer: pageOf(TranscriptLine),
    handle({ store, name, query: { cursor, tail, limit } }) {
      const { id } = findWorkItem(store, name);
      const after = cursor ?? (tail ? transcriptTail(store, id, tail) : 0);
      const lines = readTranscript(store, id, { after, limit: limit + 1 });
      const items = lines.slice(0, limit);
      return { items, next_cursor: lines.length > limit ? String(items.at(-1)?.seq) : null };
    },
  }),
  route({
    method: 'get',
    path: '/work-items/:item/tool-calls',
    summary: 'List tool calls with their policy decisions, the newest first',
    forWriters: ownConversation,
    query: Paging,
    answer: pageOf(ToolCall),
    handle: ({ store, name, query }) =>
      newestPage(query, (page) => listToolExecutions(store, findWorkItem(store, name).id, page)),
  }),
  control('pause', 'Stop the container and the clock', Reason),
  control('resume', 'Go on with the same conversation', Reason),
  control('cancel', 'End a work item', Reason),
  control('steer', 'Tell the agent something, or answer it', z.strictObject({ text: words.min(1) })),
  control('extend', 'Add these amounts to the budget; with none, the default budget again', BudgetAmounts),
  control('escalate', 'Move the work to the next model of its type’s escalate_to', Reason),
  control('retry', 'Try failed, cancelled or refused work again', Reason),
  route({
    method: 'get',
    path: '/commands/:trigger_id',
    summary: 'See what came of a command that was answered with 202',
    forWriters: ownCommand,
    answer: Receipt,
    handle: ({ store, name }) => receiptOf(store, name),
  }),
  route({
    method: 'get',
    path: '/approvals',
    summary: 'List requests for approval, the newest first',
    forWriters: 'filtered',
    query: Paging.extend({ status: z.enum(APPROVAL_STATUSES).optional(), work_item: name, company: name }),
    answer: pageOf(Approval.extend({ workflow_id: z.string() })),
    handle({ store, query, repo_ids }) {
      const filter = {
        status: query.status,
        work_item_id: query.work_item && findWorkItem(store, query.work_item, repo_ids).id,
        company_id: companyFilter(store, query.company, repo_ids),
      };
      return newestPage(query, (page) =>
        listApprovals(store, { ...filter, repo_ids, ...page }).map((row) => withWork(store, row)),
      );
    },
  }),
  verdict('approve', 'Allow the exact call, once or always', Note.extend({ always: z.boolean().optional() })),
  verdict('deny', 'Refuse the call; the agent is told the note', Note),
];
