import { diffArrays } from 'diff';

export interface Side {
  number: number;
  text: string;
}

export interface Pair {
  left?: Side;
  right?: Side;
  changed: boolean;
}

const linesOf = (text: string) => (text ? text.replace(/\n$/, '').split('\n') : []);

/** Two texts line against line. */
export function pairLines(before: string, after: string) {
  const [old, next] = [linesOf(before), linesOf(after)];
  // Texts that take too long to align are shown as replaced whole.
  const parts = diffArrays(old, next, { timeout: 300 }) ?? [
    { value: old, removed: true, added: false },
    { value: next, removed: false, added: true },
  ];
  const pairs: Pair[] = [];
  let [left, right, unpaired] = [0, 0, 0];
  for (const { value, removed, added } of parts) {
    for (const text of value) {
      if (removed) pairs.push({ left: { number: ++left, text }, changed: true });
      else if (added) pairs[unpaired] = { ...pairs[unpaired++], right: { number: ++right, text }, changed: true };
      else unpaired = pairs.push({ left: { number: ++left, text }, right: { number: ++right, text }, changed: false });
    }
  }
  return pairs;
}

const CONTEXT = 3;

/** Replaces each run of unchanged lines that is far from a change by its length. */
export function foldPairs(pairs: Pair[]) {
  const rows: (Pair | number)[] = [];
  pairs.forEach((pair, index) => {
    const last = rows.at(-1);
    if (pairs.slice(Math.max(0, index - CONTEXT), index + CONTEXT + 1).some((it) => it.changed)) rows.push(pair);
    else if (typeof last === 'number') rows[rows.length - 1] = last + 1;
    else rows.push(1);
  });
  return rows;
}
