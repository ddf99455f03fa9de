import { useEffect, useEffectEvent, useLayoutEffect, useState, type RefObject } from 'react';
import { useSearchParams } from 'wouter';
import { createStore } from './store';

/** Whether the tab is in view. */
export const visible = createStore(!document.hidden);
document.addEventListener('visibilitychange', () => visible.set(!document.hidden));

export function useTitle(title: string) {
  useEffect(() => {
    document.title = `${title} · Tiphys`;
  }, [title]);
}

/** The address's query, and a way to change some of it. An empty value removes its key. */
export function useQueryString() {
  const [params, setParams] = useSearchParams();
  const change = (changes: Record<string, string>, history: 'push' | 'replace' = 'replace') => {
    const next = new URLSearchParams(location.search);
    for (const [key, value] of Object.entries(changes)) {
      if (value) next.set(key, value);
      else next.delete(key);
    }
    setParams(next, { replace: history === 'replace' });
  };
  return [params, change] as const;
}

/** Runs `action` on a key that is pressed outside any field or dialog. */
export function useShortcut(key: string, action: () => void) {
  const onKey = useEffectEvent((event: KeyboardEvent) => {
    const typing = event.target instanceof Element && event.target.closest('input, textarea, select, dialog');
    if (event.key !== key || typing || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    action();
  });
  useEffect(() => {
    const listener = (event: KeyboardEvent) => onKey(event);
    document.addEventListener('keydown', listener);
    return () => document.removeEventListener('keydown', listener);
  }, []);
}

export function useSize(element: RefObject<HTMLElement | null>) {
  const [size, setSize] = useState({ width: 0, height: 0 });
  useLayoutEffect(() => {
    const target = element.current;
    if (!target) return undefined;
    const measure = () => setSize({ width: target.clientWidth, height: target.clientHeight });
    const observer = new ResizeObserver(measure);
    measure();
    observer.observe(target);
    return () => observer.disconnect();
  }, [element]);
  return size;
}
