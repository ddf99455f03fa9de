import { useState } from 'react';
import { rollBack } from '../api/applications';
import type { HistoryEntry } from '../api/types';
import { useCurrent, useSyncObstacle } from '../application/context';
import { Confirm } from '../kit/Confirm';
import { destroys } from '../model/plans';
import { PruneCheck } from './PruneCheck';
import { usePlan } from './usePlan';

/** The plan and the rollback both name the history entry, which fixes the revisions. */
export function RollbackDialog({
  entry,
  onClose,
  onStarted,
}: {
  entry: HistoryEntry;
  onClose: () => void;
  onStarted: () => void;
}) {
  const { id } = useCurrent();
  const [prune, setPrune] = useState(false);
  const historyId = entry.id ?? 0;
  const { plan, view, target, unready, confirmed } = usePlan(id, { historyId, prune });
  return (
    <Confirm
      shape="wide"
      title={`Roll back ${id.name}`}
      verb="Roll back"
      danger={plan?.steps.some(destroys)}
      blocked={useSyncObstacle() || unready}
      aside={target}
      action={() => confirmed().then(() => rollBack(id, historyId, prune))}
      done={`The rollback of ${id.name} has started.`}
      onDone={onStarted}
      onClose={onClose}
    >
      <div className="toolbar">
        <PruneCheck checked={prune} onChange={setPrune} />
      </div>
      {view}
    </Confirm>
  );
}
