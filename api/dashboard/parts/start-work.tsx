import { useApp } from '../lib/app.ts';
import { useAll } from '../lib/data.ts';
import { workLink } from '../lib/place.ts';
import type { AgentType, Receipt } from '../lib/types.ts';
import { Pending } from './basics.tsx';
import { DialogButton, Field, type Values } from './forms.tsx';

function Fields() {
  const types = useAll<AgentType>('agent-types');
  const choices = types.data?.map(({ name }) => name);
  return (
    <>
      <Field label="Issue or repository" name="place" required placeholder="owner/repo#7" />
      {choices ? <Field label="Type" name="type" value="dev" choices={choices} /> : <Pending of={types} />}
      <Field
        label="Message"
        name="text"
        lines={3}
        hint="With no issue, this is a question for a type that only reads."
      />
    </>
  );
}

export function StartWork() {
  const { change } = useApp();
  const start = async (values: Values) => {
    const [repo, number] = values('place').split('#');
    const body = {
      type: values('type'),
      repo,
      number: number ? Number(number) : undefined,
      text: values('text') || undefined,
    };
    const { outcome, work_item_id } = await change<Receipt>('POST', 'work-items', body);
    if (work_item_id) location.assign(workLink(work_item_id));
    return outcome;
  };
  return (
    <DialogButton label="Start work…" title="Start work" submit="Start" action={start}>
      <Fields />
    </DialogButton>
  );
}
