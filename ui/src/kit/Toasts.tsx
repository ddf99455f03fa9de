import { CircleCheck, CircleX } from 'lucide-react';
import { useEffect, useRef } from 'react';
import { createStore, useStore } from '../lib/store';

const latest = createStore<{ text: string; failed: boolean } | undefined>(undefined);

export const toast = (text: string) => latest.set({ text, failed: false });

export const toastFailure = (error: Error) => latest.set({ text: error.message, failed: true });

export function Toasts() {
  const shown = useStore(latest);
  const element = useRef<HTMLDivElement>(null);
  useEffect(() => {
    if (!shown) return undefined;
    // As a popover it lies above an open dialog.
    element.current?.showPopover();
    const timer = setTimeout(() => latest.set(undefined), shown.failed ? 10_000 : 4000);
    return () => clearTimeout(timer);
  }, [shown]);
  return (
    <div role="status">
      {shown && (
        <div ref={element} popover="manual" className="toast">
          {shown.failed ? <CircleX className="bad" /> : <CircleCheck className="good" />}
          {shown.text}
        </div>
      )}
    </div>
  );
}
