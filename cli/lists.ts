/** Parses an option such as `--skills a,b`. Repeating the option adds to it, and `""` is the empty list. */
export function commaList(value: string, earlier?: unknown): string[] {
  const names = value.split(',').map((name) => name.trim());
  return [...(Array.isArray(earlier) ? earlier : []), ...names.filter(Boolean)];
}

export function listed(names: string[], whenEmpty = '-'): string {
  return names.join(', ') || whenEmpty;
}
