import { useEffect } from 'react';
import { createStore, useStore } from '../lib/store';
import { compare } from '../lib/text';
import { v1, type ApiError } from './http';
import { follow } from './stream';
import type { Named, Summary } from './types';

interface Message {
  reset?: boolean;
  items?: Summary[];
  removed?: string[];
}

export const idOf = ({ namespace, name }: Named) => `${namespace}/${name}`;

const known = new Map<string, Summary>();
const store = createStore<{ data?: Summary[]; error?: ApiError }>({});

function receive({ reset, items = [], removed = [] }: Message) {
  if (reset) known.clear();
  for (const id of removed) known.delete(id);
  for (const item of items) known.set(idOf(item), item);
  store.set({ data: [...known.values()].sort((a, b) => compare(a.name, b.name) || compare(a.namespace, b.namespace)) });
}

let readers = 0;
let close: (() => void) | undefined;

/** Every application that the user may see, by name. All readers share one stream. */
export function useSummaries() {
  useEffect(() => {
    readers += 1;
    close ??= follow(v1`stream/summaries`, {}, receive, (error) => store.set({ error }));
    return () => {
      readers -= 1;
      // The next page may want it too.
      setTimeout(() => {
        if (readers) return;
        close?.();
        close = undefined;
      }, 500);
    };
  }, []);
  return useStore(store);
}
