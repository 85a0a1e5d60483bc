import type { Answer } from './http.ts';

/** `recent` accepts what any bot of this process was told a moment ago. */
export type Age = 'fresh' | 'recent';

const RECENT_MS = 500;

const answers = new Map<string, { askedAt: number; answer: Answer }>();

/** The relay, the gate and the run each read a new request's issue, and each call costs the forge milliseconds. */
export async function shareAnswer(url: string, age: Age, ask: () => Promise<Answer>): Promise<Answer> {
  const askedAt = Date.now();
  const known = answers.get(url);
  if (age === 'recent' && known && askedAt - known.askedAt < RECENT_MS) return known.answer;

  const latest = { askedAt, answer: await ask() };
  if ((answers.get(url)?.askedAt ?? 0) <= askedAt) answers.set(url, latest);
  setTimeout(() => answers.get(url) === latest && answers.delete(url), RECENT_MS).unref();
  return latest.answer;
}
