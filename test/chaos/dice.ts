import { createHash } from 'node:crypto';

/** Seeded choices. Each purpose has dice of its own, so that timing cannot change what the others roll. */
export function dice(seed, purpose) {
  let rolls = 0;
  const next = () => createHash('sha256').update(`${seed}:${purpose}:${rolls++}`).digest().readUInt32BE() / 2 ** 32;
  const between = (least, most) => least + Math.floor(next() * (most - least + 1));
  return {
    between,
    pick: (choices) => choices[between(0, choices.length - 1)],
    /** Deals every card once before any comes again. */
    deck(cards) {
      const left = [];
      return () => {
        if (left.length === 0) left.push(...cards);
        return left.splice(between(0, left.length - 1), 1)[0];
      };
    },
  };
}
