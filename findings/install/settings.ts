import { isDeepStrictEqual } from 'node:util';
import { applyEdits, type JSONPath, modify, type ParseError, parse, printParseErrorCode } from 'jsonc-parser';
import * as z from 'zod';
import { InputError } from '../../core/errors.ts';
import { describeProblems } from '../../core/input.ts';

export const SETTINGS_FILE = '.claude/settings.json';

export interface HookEntry {
  event: 'Stop' | 'PreToolUse';
  matcher?: string;
  command: string;
  /** Recognises this entry as any version of Forgehand wrote it. */
  pattern: RegExp;
}

const TIMEOUT_SECONDS = 30;

const Group = z.looseObject({ hooks: z.array(z.looseObject({ command: z.string().optional() })).optional() });
type Group = z.infer<typeof Group>;
const Settings = z.looseObject({
  hooks: z.looseObject({ Stop: z.array(Group).optional(), PreToolUse: z.array(Group).optional() }).optional(),
});

function unusable(reason: string): InputError {
  return new InputError(`${SETTINGS_FILE}: ${reason}. Correct it and install again; nothing was changed.`);
}

/** Checks in place, since a parsed copy would reorder the user's keys. */
function assertSettings(value: unknown): asserts value is z.infer<typeof Settings> {
  const { error } = Settings.safeParse(value);
  if (error) throw unusable(describeProblems(error));
}

function readSettings(text: string): z.infer<typeof Settings> {
  const errors: ParseError[] = [];
  const value: unknown = parse(text, errors, { allowTrailingComma: true });
  const [error] = errors;
  if (error) {
    const line = text.slice(0, error.offset).split('\n').length;
    throw unusable(`line ${line} is not valid JSON (${printParseErrorCode(error.error)})`);
  }
  assertSettings(value);
  return value;
}

/** Edits one value in place, in the file's own indentation and line ends. */
function edit(text: string, path: JSONPath, value: unknown): string {
  const indent = /^[ \t]+(?=")/m.exec(text)?.[0] ?? '  ';
  const formattingOptions = { insertSpaces: !indent.includes('\t'), tabSize: indent.length };
  return applyEdits(text, modify(text, path, value, { formattingOptions }));
}

const groupsOf = (text: string, entry: HookEntry) => readSettings(text).hooks?.[entry.event] ?? [];

function placesOf(groups: Group[], entry: HookEntry) {
  return groups.flatMap((group, groupAt) =>
    (group.hooks ?? []).flatMap((hook, hookAt) =>
      entry.pattern.test(hook.command ?? '') ? [{ groupAt, hookAt, command: hook.command }] : [],
    ),
  );
}

export function hasHook(text: string, entry: HookEntry): boolean {
  return placesOf(groupsOf(text, entry), entry).length > 0;
}

export function removeHook(text: string, entry: HookEntry): string {
  if (!hasHook(text, entry)) return text;
  const kept = groupsOf(text, entry).flatMap((group) => {
    const hooks = group.hooks?.filter((hook) => !entry.pattern.test(hook.command ?? ''));
    if (hooks?.length === group.hooks?.length) return [group];
    return hooks?.length ? [{ ...group, hooks }] : [];
  });
  if (kept.length > 0) return edit(text, ['hooks', entry.event], kept);
  const isLastEvent = isDeepStrictEqual(Object.keys(readSettings(text).hooks ?? {}), [entry.event]);
  return edit(text, isLastEvent ? ['hooks'] : ['hooks', entry.event], undefined);
}

/** Leaves exactly one entry, with the current command. What the user set beside it, such as a timeout, stays. */
export function addHook(text: string, entry: HookEntry): string {
  const [place, ...copies] = placesOf(groupsOf(text, entry), entry);
  if (place && copies.length === 0) {
    const path = ['hooks', entry.event, place.groupAt, 'hooks', place.hookAt, 'command'];
    return place.command === entry.command ? text : edit(text, path, entry.command);
  }
  const hooks = [{ type: 'command', command: entry.command, timeout: TIMEOUT_SECONDS }];
  const added = edit(removeHook(text, entry), ['hooks', entry.event, -1], { matcher: entry.matcher, hooks });
  // An edit goes to the first of two equal keys, while a reader takes the last.
  if (!hasHook(added, entry)) throw unusable(`"hooks" or "${entry.event}" appears twice`);
  return added;
}
