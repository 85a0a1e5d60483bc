import MiniSearch from 'minisearch';
import type { Finding } from '../core/finding.ts';
import { identifiersOf, termsOf } from './terms.ts';

export type ScoredFinding = Finding & { score: number };

const BOOSTS = {
  title: 3,
  tags: 2,
  error_output: 2,
  symptoms: 1.5,
  root_cause: 1.5,
  mechanism: 1,
  files: 1,
  type: 0.5,
  category: 0.5,
  surface: 0.5,
};
const FIELDS = Object.keys(BOOSTS);

const MAX_QUERY_LENGTH = 50_000;
const MAX_QUERY_TERMS = 500;
/** Up to this many terms, a query is keywords that someone chose. Beyond it, it is prose, such as an issue. */
const MAX_KEYWORDS = 4;

const fieldText = (finding: Finding, field: string) => [finding[field]].flat().join(' ');
const searchableText = (finding: Finding) => FIELDS.map((field) => fieldText(finding, field)).join('\n');

function indexOf(findings: Iterable<Finding>): MiniSearch<Finding> {
  const index = new MiniSearch<Finding>({ fields: FIELDS, extractField: fieldText, tokenize: termsOf });
  index.addAll([...findings]);
  return index;
}

/** Any two long texts share a word or two. They are related when the shared words are a fair part of either. */
function isRelated(finding: Finding, matched: string[], terms: string[], identifiers: Set<string>): boolean {
  if (matched.some((term) => identifiers.has(term))) return true;
  const covers = (candidates: string[], share: number) => {
    const distinct = new Set(candidates);
    const shared = matched.filter((term) => distinct.has(term)).length;
    return shared >= 2 && shared >= distinct.size * share;
  };
  return (
    covers(terms, 0.25) ||
    covers(termsOf(finding.title), 0.4) ||
    covers(termsOf(finding.error_output), 0.6) ||
    (matched.length >= 3 && covers(termsOf(searchableText(finding)), 0.25))
  );
}

function rank(findings: Finding[], query: string, treatAsProse: boolean): ScoredFinding[] {
  const text = query.slice(0, MAX_QUERY_LENGTH);
  const terms = [...new Set(termsOf(text))].slice(0, MAX_QUERY_TERMS);
  const isKeywords = !treatAsProse && terms.length <= MAX_KEYWORDS;
  const identifiers = new Set(identifiersOf(text));
  const byId = new Map(findings.map((finding) => [finding.id, finding]));

  const hits = indexOf(byId.values()).search(text, {
    tokenize: () => terms,
    boost: BOOSTS,
    prefix: (term) => isKeywords && term.length >= 4,
    fuzzy: (term) => (isKeywords && /^\p{L}{6,}$/u.test(term) ? 1 : false),
  });
  const scores = new Map<string, number>();
  for (const hit of hits) {
    const finding = byId.get(hit.id);
    if (finding && (isKeywords || isRelated(finding, hit.queryTerms, terms, identifiers)))
      scores.set(hit.id, hit.score);
  }
  // A finding that the text names by its id comes first.
  const best = Math.max(0, hits[0]?.score ?? 0);
  for (const id of text.toUpperCase().match(/\bFH-[A-Z0-9-]*[A-Z0-9]/g) ?? []) scores.set(id, best + 1);

  return [...scores]
    .sort(([, a], [, b]) => b - a)
    .flatMap(([id, score]) => {
      const finding = byId.get(id);
      return finding ? [{ ...finding, score: Number(score.toPrecision(4)) }] : [];
    });
}

/** The best matches first. The query may be a few keywords or a whole issue. */
export function searchFindings(findings: Finding[], query: string, limit: number): ScoredFinding[] {
  return rank(findings, query, false).slice(0, limit);
}

export function similarFindings(findings: Finding[], finding: Finding, limit: number): ScoredFinding[] {
  const others = findings.filter((other) => other.id !== finding.id);
  // Sharing a type, category or surface does not make two findings alike.
  const text = searchableText({ ...finding, type: '', category: '', surface: '' });
  return rank(others, text, new Set(termsOf(text)).size > 2).slice(0, limit);
}
