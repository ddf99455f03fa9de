import { RefreshCw, Rocket, X } from 'lucide-react';
import { lazy, Suspense, useState } from 'react';
import { useDenialOfAll } from '../api/rights';
import { syncQuestion, useSession } from '../api/session';
import type { Summary } from '../api/types';
import { Button } from '../kit/Button';
import { number } from '../lib/text';

const BulkSync = lazy(() => import('../plan/BulkSync'));
const BulkRefresh = lazy(() => import('./BulkRefresh'));

/** More plans than this would not be read. */
const MOST_SYNCS = 500;

export function BulkBar({ apps, onClear }: { apps: Summary[]; onClear: () => void }) {
  const { settings } = useSession();
  // The dialogs work on the selection as it was, though a sync may move an application out of the filter.
  const [open, setOpen] = useState<{ what: 'sync' | 'refresh'; apps: Summary[] }>();
  const tooMany = apps.length > MOST_SYNCS && `At most ${MOST_SYNCS} applications can be synced at once.`;
  const denial = useDenialOfAll(tooMany ? [] : apps.map((app) => syncQuestion(settings, app)));
  const close = () => setOpen(undefined);
  return (
    <>
      {apps.length > 0 && (
        <div className="row" role="group" aria-label="Selection">
          <strong className="nowrap">{number(apps.length)} selected</strong>
          <Button icon={Rocket} blocked={tooMany || denial} onClick={() => setOpen({ what: 'sync', apps })}>
            Sync…
          </Button>
          <Button icon={RefreshCw} onClick={() => setOpen({ what: 'refresh', apps })}>
            Refresh
          </Button>
          <Button look="quiet" icon={X} label="Clear the selection" onClick={onClear} />
        </div>
      )}
      <Suspense>
        {open?.what === 'sync' && <BulkSync apps={open.apps} onClose={close} />}
        {open?.what === 'refresh' && <BulkRefresh apps={open.apps} onClose={close} />}
      </Suspense>
    </>
  );
}
