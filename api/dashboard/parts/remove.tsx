import { useApp } from '../lib/app.ts';
import type { Children } from './basics.tsx';
import { DialogButton } from './forms.tsx';

export function Remove({ what, path, children }: Children & { what: string; path: string }) {
  const { change } = useApp();
  const remove = () => change('DELETE', path).then(() => `Deleted ${what}.`);
  return (
    <DialogButton label="Delete" kind="quiet" title={`Delete ${what}?`} submit="Delete" isDangerous action={remove}>
      <p>{children}</p>
    </DialogButton>
  );
}
