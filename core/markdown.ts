import { fromMarkdown } from 'mdast-util-from-markdown';

interface Node {
  type: string;
  position?: { start: { offset?: number }; end: { offset?: number } };
  children?: Node[];
}

/** Parsing is quadratic on some inputs, so only this much of a text is read for mentions and commands. */
export const MAX_MARKDOWN_CHARS = 32_000;

const INVISIBLE = '\u200b';

/** Rewrites the parts of `text` inside and outside the nodes of the given types. */
function mapSpans(
  text: string,
  types: string[],
  inside: (span: string) => string,
  outside: (span: string) => string,
): string {
  const pending: Node[] = [fromMarkdown(text)];
  let result = '';
  let done = 0;
  for (let node = pending.pop(); node; node = pending.pop()) {
    if (!types.includes(node.type)) {
      pending.push(...(node.children ?? []).toReversed());
      continue;
    }
    const start = node.position?.start.offset ?? done;
    const end = node.position?.end.offset ?? done;
    result += outside(text.slice(done, start)) + inside(text.slice(start, end));
    done = end;
  }
  return result + outside(text.slice(done));
}

const same = (span: string) => span;
const readable = (text: string) => text.slice(0, MAX_MARKDOWN_CHARS).replace(/^\ufeff/, '');

/** What the author says in their own voice: without code, quotes and HTML. */
export function ownWords(markdown: string): string {
  const hidden = ['code', 'inlineCode', 'blockquote', 'html', 'definition', 'image'];
  const withoutHtmlCode = readable(markdown).replace(/<(code|pre|blockquote)>[\s\S]*?<\/\1>/gi, '`…`');
  return mapSpans(withoutHtmlCode, hidden, () => '\ufffc', same);
}

/** The logins mentioned, in lower case. */
export function mentions(markdown: string): string[] {
  if (!markdown.includes('@')) return [];
  const found = ownWords(markdown).matchAll(
    /(?<![\p{L}\p{N}/@.+=\\-]|[\p{L}\p{N}]_)@([\p{L}\p{N}][\p{L}\p{N}_.-]*)(?![\p{L}\p{N}_.-]|[@/][\p{L}\p{N}])/gu,
  );
  return [...new Set([...found].map(([, name = '']) => name.replace(/[._]+$/, '').toLowerCase()))];
}

/** Makes an agent's text safe to post: it notifies nobody, is no command, hides nothing and closes no issue. */
export function inert(markdown: string): string {
  return mapSpans(readable(markdown), ['code', 'inlineCode'], same, (span) =>
    span
      .replace(/@(?=[\p{L}\p{N}])/gu, `@${INVISIBLE}`)
      .replace(/^(\s*)\/(?=\w)/gm, `$1${INVISIBLE}/`)
      .replaceAll('<!--', '&lt;!--')
      .replace(/\b(clos(?:e[sd]?)|fix(?:e[sd])?|resolve[sd]?|reopen(?:s|ed)?)(?=:?\s+\S*[#!]\d)/gi, `$1${INVISIBLE}`),
  );
}

/** A code block that `text` cannot break out of. */
export function fenced(text: string, language = ''): string {
  const longest = [...text.matchAll(/`+/g)].reduce((length, [run]) => Math.max(length, run.length), 2);
  const fence = '`'.repeat(longest + 1);
  return `${fence}${language}\n${text}\n${fence}`;
}

/** The hidden first line by which a retry finds what the last try posted. */
export const marker = (key: string): string => `<!-- forgehand:${key} -->`;
export const withMarker = (key: string, text: string): string => `${marker(key)}\n${text}`;
