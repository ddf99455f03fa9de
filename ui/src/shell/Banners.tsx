import { useEffect } from 'react';
import { get, unreachable } from '../api/http';
import { useSession } from '../api/session';
import { brokenStreams } from '../api/stream';
import { Notice } from '../kit/states';
import { OuterLink } from '../kit/values';
import { useStore } from '../lib/store';

/** The operator's announcement, and the notice of a lost connection. */
export function Banners() {
  const { uiBannerContent, uiBannerURL = '' } = useSession().settings;
  const down = useStore(unreachable);
  const broken = useStore(brokenStreams) > 0;
  useEffect(() => {
    if (!down) return undefined;
    // Any answer clears the flag.
    const timer = setInterval(() => void get('/api/version').catch(() => undefined), 2000);
    return () => clearInterval(timer);
  }, [down]);
  return (
    <div className="banners" aria-live="polite">
      {(down || broken) && (
        <Notice tone="warn">
          <strong>Connection lost.</strong> What you see may be out of date. Trying again…
        </Notice>
      )}
      {uiBannerContent && (
        <Notice tone="info">
          <OuterLink url={uiBannerURL}>{uiBannerContent}</OuterLink>
        </Notice>
      )}
    </div>
  );
}
