import { useState } from 'react';
import { patchApplication } from '../api/applications';
import { Button } from '../kit/Button';
import { Confirm } from '../kit/Confirm';
import { Notice } from '../kit/states';
import { ObjectName } from '../kit/values';
import { plural } from '../lib/text';
import { isBusy, keyOf } from '../model/application';
import { useAppDenial, useCurrent } from './context';

const APPROVED = 'argocd.argoproj.io/deletion-approved';

/** Asks for the approval that `Prune=confirm` and `Delete=confirm` wait for. */
export function Approval() {
  const { app, id } = useCurrent();
  const [open, setOpen] = useState(false);
  const denial = useAppDenial(['update']);
  const { deletionTimestamp, annotations } = app.metadata;
  const operation = app.status?.operationState;
  const since =
    deletionTimestamp ?? (isBusy(app) && operation?.operation.sync?.prune ? operation.startedAt : undefined);
  const waiting =
    app.status?.resources?.filter(
      (it) => it.requiresDeletionConfirmation && (deletionTimestamp ?? it.requiresPruning),
    ) ?? [];
  if (!since || !waiting.length || Date.parse(annotations?.[APPROVED] ?? '') >= Date.parse(since)) return null;
  // This machine's clock may be behind the server's.
  const approve = () =>
    patchApplication(id, {
      metadata: { annotations: { [APPROVED]: new Date(Math.max(Date.now(), Date.parse(since))).toISOString() } },
    });
  return (
    <>
      <Notice
        tone="warn"
        action={
          <Button blocked={denial} onClick={() => setOpen(true)}>
            Review…
          </Button>
        }
      >
        Deleting {plural(waiting.length, 'object')} needs an approval.
      </Notice>
      {open && (
        <Confirm
          title="Approve the deletion"
          verb="Approve"
          danger
          action={approve}
          done="The deletion is approved."
          onClose={() => setOpen(false)}
        >
          <ul className="stack">
            {waiting.map((object) => (
              <li key={keyOf(object)}>
                <ObjectName of={object} />
              </li>
            ))}
          </ul>
        </Confirm>
      )}
    </>
  );
}
