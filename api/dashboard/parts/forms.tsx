import type { ComponentChildren } from 'preact';
import { useEffect, useId, useLayoutEffect, useRef, useState } from 'preact/hooks';
import { messageOf } from '../../../core/errors.ts';
import { useApp } from '../lib/app.ts';
import { setFilters } from '../lib/place.ts';
import { type Children, Notice } from './basics.tsx';

/** Reads a field of the submitted form, trimmed. */
export type Values = (name: string) => string;
export type Choice = string | [value: string, label: string];

export function valuesOf(form: HTMLFormElement): Values {
  const data = new FormData(form);
  return (name) => String(data.get(name) ?? '').trim();
}

const options = (choices: readonly Choice[], chosen?: string) =>
  choices
    .map((choice) => (typeof choice === 'string' ? [choice, choice] : choice))
    .map(([value, label]) => (
      <option key={value} value={value} selected={value === chosen}>
        {label}
      </option>
    ));

interface FieldProps {
  label: string;
  name: string;
  value?: string | null;
  hint?: ComponentChildren;
  placeholder?: string;
  required?: boolean;
  choices?: readonly Choice[];
  lines?: number;
  type?: 'number' | 'checkbox';
  onChange?: (value: string) => void;
}

/** It keeps what was typed when live data comes in. */
export function Field({ label, value, hint, choices, lines, type, onChange, ...rest }: FieldProps) {
  const id = useId();
  const [typed, setTyped] = useState(value ?? '');
  const onInput = ({ currentTarget }: { currentTarget: { value: string } }) => {
    setTyped(currentTarget.value);
    onChange?.(currentTarget.value);
  };
  const shared = { ...rest, id, 'aria-describedby': hint ? `${id}-hint` : undefined };
  return (
    <div class={`field ${type ?? ''}`}>
      <label for={id}>{label}</label>
      {choices ? (
        <select {...shared} onInput={onInput}>
          {options(choices, typed)}
        </select>
      ) : lines ? (
        <textarea {...shared} rows={lines} value={typed} onInput={onInput} />
      ) : type === 'checkbox' ? (
        <input {...shared} type="checkbox" defaultChecked={Boolean(value)} />
      ) : type === 'number' ? (
        <input {...shared} type="number" min={0} step="any" />
      ) : (
        <input {...shared} autocomplete="off" autocapitalize="off" value={typed} onInput={onInput} />
      )}
      {hint && <small id={`${id}-hint`}>{hint}</small>}
    </div>
  );
}

interface DialogProps extends Children {
  title: string;
  submit: string;
  isDangerous?: boolean;
  /** Returns what to tell the person. */
  action: (values: Values) => Promise<string>;
}

function Dialog({ title, submit, isDangerous, action, children, onClose }: DialogProps & { onClose: () => void }) {
  const { tell } = useApp();
  const dialog = useRef<HTMLDialogElement>(null);
  const [{ isBusy, error }, setState] = useState({ isBusy: false, error: '' });
  useLayoutEffect(() => dialog.current?.showModal(), []);

  const send = async (form: HTMLFormElement) => {
    setState({ isBusy: true, error: '' });
    try {
      tell(await action(valuesOf(form)));
      dialog.current?.close();
    } catch (failure) {
      setState({ isBusy: false, error: messageOf(failure) });
    }
  };
  return (
    <dialog ref={dialog} aria-label={title} onClose={onClose}>
      <form
        onSubmit={(event) => {
          event.preventDefault();
          if (!isBusy) send(event.currentTarget);
        }}
      >
        <h2>{title}</h2>
        {children}
        {error && <Notice tone="bad">{error}</Notice>}
        <div class="buttons">
          <button type="button" onClick={() => dialog.current?.close()}>
            Close
          </button>
          <button type="submit" class={isDangerous ? 'danger' : 'primary'} aria-disabled={isBusy}>
            {submit}
          </button>
        </div>
      </form>
    </dialog>
  );
}

/** A button that opens a form. Viewers do not get it. */
export function DialogButton({ label, kind, ...dialog }: DialogProps & { label: string; kind?: string }) {
  const [isOpen, setOpen] = useState(false);
  if (!useApp().canAct) return null;
  return (
    <>
      <button type="button" class={kind} aria-haspopup="dialog" onClick={() => setOpen(true)}>
        {label}
      </button>
      {isOpen && <Dialog {...dialog} onClose={() => setOpen(false)} />}
    </>
  );
}

const TYPING_PAUSE_MS = 250;

interface FilterProps {
  name: string;
  label: string;
  value?: string;
}

export function SearchFilter({ name, label, value = '', hint }: FilterProps & { hint?: string }) {
  const [typed, setTyped] = useState(value);
  useEffect(() => setTyped((text) => (text.trim() === value ? text : value)), [value]);
  useEffect(() => {
    if (typed.trim() === value) return;
    const timer = setTimeout(() => setFilters({ [name]: typed.trim() }), TYPING_PAUSE_MS);
    return () => clearTimeout(timer);
  }, [typed]);
  return (
    <input
      type="search"
      aria-label={label}
      placeholder={hint ?? label}
      maxLength={300}
      value={typed}
      onInput={(event) => setTyped(event.currentTarget.value)}
    />
  );
}

export const ChoiceFilter = ({ name, label, value = '', choices }: FilterProps & { choices: readonly Choice[] }) => (
  <select aria-label={label} onChange={(event) => setFilters({ [name]: event.currentTarget.value })}>
    {options(choices, value)}
  </select>
);
