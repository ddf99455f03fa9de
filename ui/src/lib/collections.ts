/** A copy of `set` that has `item` if `set` has not, and the other way round. */
export function toggled<T>(set: Iterable<T>, item: T) {
  const copy = new Set(set);
  if (!copy.delete(item)) copy.add(item);
  return copy;
}

/** Works through `items` three at a time, which leaves the page some of its six connections. */
export async function inTurns<T>(items: readonly T[], work: (item: T) => Promise<void>, signal: AbortSignal) {
  const queue = items.values();
  const worker = async () => {
    for (const item of queue) {
      if (signal.aborted) return;
      await work(item);
    }
  };
  await Promise.all([worker(), worker(), worker()]);
}
