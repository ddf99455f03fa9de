import { useState } from 'react';
import { deleteApplication } from '../api/applications';
import { useCurrent } from '../application/context';
import { Confirm } from '../kit/Confirm';
import { Check } from '../kit/fields';
import { Notice } from '../kit/states';
import { owningSet } from '../model/application';
import { TypeName } from './TypeName';
import { usePlan } from './usePlan';

export function DeleteDialog({ onClose }: { onClose: () => void }) {
  const { app, id } = useCurrent();
  const [cascade, setCascade] = useState(true);
  const [typed, setTyped] = useState('');
  const { view, unready, confirmed } = usePlan(id, { deletion: true });
  const set = owningSet(app);
  return (
    <Confirm
      shape="wide"
      title={`Delete ${id.name}`}
      verb="Delete"
      danger
      blocked={(cascade && unready) || (typed.trim() !== id.name && 'Type the name first.')}
      aside={<TypeName name={id.name} value={typed} onChange={setTyped} />}
      action={async () => {
        if (cascade) await confirmed();
        await deleteApplication(id, cascade);
      }}
      done={`${id.name} is being deleted.`}
      onClose={onClose}
    >
      {set && (
        <Notice tone="warn">The set {set} owns this application, and makes it again if it still generates it.</Notice>
      )}
      <Check checked={cascade} onChange={setCascade}>
        Also delete its objects from the cluster
      </Check>
      {cascade ? (
        view
      ) : (
        <Notice tone="info">
          Only the Application is deleted. Its objects stay, and nothing manages them any more.
        </Notice>
      )}
    </Confirm>
  );
}
