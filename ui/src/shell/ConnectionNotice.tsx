import { useEffect } from 'react';
import { get, unreachable } from '../api/http';
import { brokenStreams } from '../api/stream';
import { Notice } from '../kit/states';
import { useStore } from '../lib/store';

export function ConnectionNotice() {
  const down = useStore(unreachable);
  const broken = useStore(brokenStreams) > 0;
  useEffect(() => {
    if (!down) return undefined;
    // Any answer clears the flag.
    const timer = setInterval(() => void get('/api/version').catch(() => undefined), 2000);
    return () => clearInterval(timer);
  }, [down]);
  return (
    <div className="banner" aria-live="polite">
      {(down || broken) && (
        <Notice tone="warn">
          <strong>Connection lost.</strong> What you see may be out of date. Trying again…
        </Notice>
      )}
    </div>
  );
}
