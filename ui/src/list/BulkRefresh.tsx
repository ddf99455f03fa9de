import { useEffect, useState } from 'react';
import { getApplication } from '../api/applications';
import { messageOf } from '../api/http';
import type { Summary } from '../api/types';
import { Button } from '../kit/Button';
import { Dialog } from '../kit/Dialog';
import { Notice } from '../kit/states';
import { useFirst } from '../kit/values';
import { inTurns } from '../lib/collections';
import { number, plural } from '../lib/text';

export default function BulkRefresh({ apps, onClose }: { apps: Summary[]; onClose: () => void }) {
  const [refreshed, setRefreshed] = useState(0);
  const [failures, setFailures] = useState<string[]>([]);
  const [shown, more] = useFirst(failures, 5);
  useEffect(() => {
    const running = new AbortController();
    const refresh = (app: Summary) =>
      getApplication(app, 'normal').then(
        () => setRefreshed((count) => count + 1),
        (error: unknown) => setFailures((known) => [...known, `${app.name}: ${messageOf(error)}`]),
      );
    void inTurns(apps, refresh, running.signal);
    return () => running.abort();
  }, [apps]);
  const done = refreshed + failures.length;
  return (
    <Dialog
      title={`Refresh ${plural(apps.length, 'application')}`}
      onClose={onClose}
      footer={
        <Button data-autofocus onClick={onClose}>
          {done < apps.length ? 'Stop' : 'Done'}
        </Button>
      }
    >
      <progress aria-label="Refreshed" max={apps.length} value={done} />
      <p>
        {number(refreshed)} of {number(apps.length)} refreshed
      </p>
      {shown.map((failure, index) => (
        <Notice key={index} tone="bad">
          {failure}
        </Notice>
      ))}
      {more}
    </Dialog>
  );
}
