// The spawn gate's rules. No imports: the `hook spawn-gate` fast path loads this file.

export const CAPABILITIES = ['read', 'write', 'plan'] as const;
export type Capability = (typeof CAPABILITIES)[number];

export type CapabilityCheck = { allowed: true } | { allowed: false; reason: string };

const KNOWN_TYPES: ReadonlyMap<string, Capability> = new Map([
  ['explore', 'read'],
  ['reviewer', 'read'],
  ['dev', 'write'],
  ['qa', 'write'],
  ['boss', 'write'],
  ['general-purpose', 'plan'],
  ['dottie', 'plan'],
]);

export function knownCapability(typeName: string): Capability | undefined {
  return KNOWN_TYPES.get(typeName.trim().toLowerCase());
}

export function defaultCapability(typeName: string): Capability {
  return knownCapability(typeName) ?? 'write';
}

export function hasPlanReference(text: string): boolean {
  return /(?<![\p{L}\p{N}-])plan-[\p{L}\p{N}]/iu.test(text);
}

const NUMBER = String.raw`[1-9]\d{0,8}(?![\p{L}\p{N}]|\.\d)`;
const WORK_VERB =
  '(?:fix|implement|(?:re-?)?test|clos|resolv|solv|address|handl|work|verif|reproduc|investigat|debug|review|finish|' +
  'complet|continu|tackl)(?:e|es|ed|s|y|ies|ied|ying|ing|ged|ging)?';
const FILLER = '(?:on|for|in|from|of|the|this|a|bug|ticket|task|feature|fix|pr|pull request)';
const OPENING_MARKS = String.raw`[\s*_\x60"'(\[]{0,20}`;

const NAMED_REFERENCES = [
  String.raw`\bissue(?:[ \t]{1,3}|-|s?:?\s{0,3}#| no\.? ?| number )${NUMBER}`,
  String.raw`(?:^|\n)[ \t*-]{0,8}issue: ?${NUMBER}[ \t\r]*(?:\n|$)`,
  String.raw`(?<![\w./-])[\w.-]{1,100}/[\w.-]{1,100}(?<!\.(?:tsx?|jsx|py|go|rs|md|css|html))#${NUMBER}`,
  String.raw`https?://\S{1,500}?/(?:issues|pulls?)/${NUMBER}`,
].map((source) => new RegExp(source, 'iu'));

const BARE_REFERENCE = new RegExp(
  String.raw`(?:^|\b${WORK_VERB}(?:\s{1,5}${FILLER}){0,4}:?\s)${OPENING_MARKS}#(${NUMBER})`,
  'giu',
);

/** `#333333` is a colour, and so is `#333` when a word for one follows at once. */
function isColour(digits: string, following: string): boolean {
  if (digits.length === 6 || digits.length === 8) return true;
  return digits.length === 3 && /^\W+(?:(?:is|as|the|a|an|our|new|text)\s+)*(?:colou?r|background)/i.test(following);
}

/** True only for a deliberate reference: a stray `#5`, a colour or the bare word "issue" is none. */
export function hasIssueReference(text: string): boolean {
  if (NAMED_REFERENCES.some((pattern) => pattern.test(text))) return true;
  return [...text.matchAll(BARE_REFERENCE)].some((match) => {
    const end = match.index + match[0].length;
    return !isColour(match[1] ?? '', text.slice(end, end + 60));
  });
}

export function checkCapability(capability: Capability, request: { hasIssue: boolean; text: string }): CapabilityCheck {
  if (capability === 'write' && !request.hasIssue) {
    return { allowed: false, reason: 'An agent that can change code needs an open issue or pull request to work on.' };
  }
  if (capability === 'plan' && !hasPlanReference(request.text)) {
    return {
      allowed: false,
      reason: 'This agent needs a plan reference in the request: `plan-` and its name, such as `plan-billing-export`.',
    };
  }
  return { allowed: true };
}
