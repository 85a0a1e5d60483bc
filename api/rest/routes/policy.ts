import type { z } from 'zod';
import { requireAgent } from '../../../store/agents.ts';
import { explainFor } from '../../../store/operator.ts';
import {
  addRule,
  listRules,
  NewRule,
  Question,
  RuleChanges,
  removeRule,
  updateRule,
} from '../../../store/policy-rules.ts';
import type { Store } from '../../../store/store.ts';
import { Paging, pageOf, slicePage } from '../paging.ts';
import { route } from '../route.ts';
import { Explanation, Rule } from '../shapes.ts';

/** A rule for a misspelt agent would silently cover nobody. */
const withKnownAgent = <Changes extends z.infer<typeof RuleChanges>>(store: Store, changes: Changes): Changes =>
  changes.agent ? { ...changes, agent: requireAgent(store, changes.agent).name } : changes;

export const policyRoutes = [
  route({
    method: 'get',
    path: '/policy-rules',
    summary: 'List the rules',
    query: Paging,
    answer: pageOf(Rule),
    handle: ({ store, query }) => slicePage(query, listRules(store)),
  }),
  route({
    method: 'post',
    path: '/policy-rules',
    summary: 'Add a rule',
    status: 201,
    body: NewRule,
    answer: Rule,
    handle: ({ store, body, actor }) => addRule(store, withKnownAgent(store, body), actor),
  }),
  route({
    method: 'post',
    path: '/policy-rules/explain',
    summary: 'Show which rule would decide a call, and why; it changes nothing',
    needs: 'viewer',
    body: Question,
    answer: Explanation,
    handle: ({ store, config, body }) => explainFor(store, config, body),
  }),
  route({
    method: 'patch',
    path: '/policy-rules/:id',
    summary: 'Change a rule',
    body: RuleChanges,
    answer: Rule,
    handle: ({ store, name, body, actor }) => updateRule(store, name, withKnownAgent(store, body), actor),
  }),
  route({
    method: 'delete',
    path: '/policy-rules/:id',
    summary: 'Remove a rule',
    answer: Rule,
    handle: ({ store, name, actor }) => removeRule(store, name, actor),
  }),
];
