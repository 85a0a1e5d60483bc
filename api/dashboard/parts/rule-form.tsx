import { useApp } from '../lib/app.ts';
import type { Rule } from '../lib/types.ts';
import { type Choice, DialogButton, Field, type Values } from './forms.tsx';

export const GRANTS = ['0 · nothing', '1 · the basics', '2 · changes too'];
const ENVIRONMENTS: Rule['environment'][] = ['sandbox', 'internal', 'external', 'production'];

export function RuleForm({ rule, agents }: { rule?: Rule; agents: string[] }) {
  const { change } = useApp();
  const save = async (values: Values) => {
    const agent = values('agent') || null;
    await change(rule ? 'PATCH' : 'POST', rule ? `policy-rules/${rule.id}` : 'policy-rules', {
      tool: values('tool'),
      environment: values('environment') || undefined,
      company: values('company') || null,
      agent: agent === rule?.agent ? undefined : agent,
      max_authority: Number(values('grant')),
      on_exceed: values('beyond'),
      note: values('note') || null,
      enabled: values('enabled') !== '',
    });
    return 'Saved the rule. It applies from the next call.';
  };
  const look = rule
    ? { label: 'Edit', kind: 'quiet', title: 'Edit the rule', submit: 'Save' }
    : { label: 'Add rule…', kind: 'primary', title: 'Add a rule', submit: 'Add' };
  const environments: Choice[] = rule ? ENVIRONMENTS : [['', 'The tool’s own'], ...ENVIRONMENTS];
  const named = [...new Set([...agents, ...(rule?.agent ? [rule.agent] : [])])];
  return (
    <DialogButton {...look} action={save}>
      <Field
        label="Tool"
        name="tool"
        value={rule?.tool}
        required
        hint="A name or a glob, such as Bash or net:*.npmjs.org."
      />
      <div class="pair">
        <Field
          label="Grants"
          name="grant"
          value={String(rule?.max_authority ?? 1)}
          choices={GRANTS.map((label, level): Choice => [String(level), label])}
        />
        <Field
          label="Beyond that"
          name="beyond"
          value={rule?.on_exceed}
          choices={[
            ['ask', 'Ask a person'],
            ['deny', 'Deny'],
          ]}
        />
        <Field label="Company" name="company" value={rule?.company} placeholder="Any" />
        <Field label="Agent" name="agent" value={rule?.agent} choices={[['', 'Any'], ...named]} />
        <Field label="Environment" name="environment" value={rule?.environment} choices={environments} />
        <Field label="Note" name="note" value={rule?.note} />
      </div>
      <Field label="Enabled" name="enabled" type="checkbox" value={rule?.enabled === false ? '' : 'on'} />
    </DialogButton>
  );
}
