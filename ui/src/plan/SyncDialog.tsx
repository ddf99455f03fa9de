import { useState } from 'react';
import { sync } from '../api/applications';
import type { Plan, Reference, SyncRequest } from '../api/types';
import { useCurrent, useSyncObstacle } from '../application/context';
import { Button } from '../kit/Button';
import { Confirm } from '../kit/Confirm';
import { Check } from '../kit/fields';
import { Notice } from '../kit/states';
import { Revisions } from '../kit/values';
import { plural } from '../lib/text';
import { automationOf, keyOf, revisionsOf, sourcesOf } from '../model/application';
import { destroys, pinned } from '../model/plans';
import { PruneCheck } from './PruneCheck';
import { usePlan } from './usePlan';

interface Props {
  only?: Reference[];
  onClose: () => void;
  onStarted: () => void;
}

export function SyncDialog({ only, onClose, onStarted }: Props) {
  const { app, id } = useCurrent();
  const [prune, setPrune] = useState(Boolean(automationOf(app)?.prune));
  const [dryRun, setDryRun] = useState(false);
  const [noHooks, setNoHooks] = useState(false);
  const [force, setForce] = useState(false);
  const [typed, setTyped] = useState('');
  const [revision, setRevision] = useState('');
  const obstacle = useSyncObstacle();
  const sources = sourcesOf(app.spec);
  const several = sources.length > 1;

  const request: SyncRequest = {
    prune,
    revision: revision || undefined,
    resources: only?.map(({ group, kind, namespace, name }) => ({ group, kind, namespace, name })),
    strategy: noHooks ? { apply: { force } } : force ? { hook: { force } } : undefined,
  };
  const { plan, view, target, unready, replan, confirmed } = usePlan(id, request);
  const pins = (shown: Plan) => pinned(shown.revisions, several);
  const start = async () => sync(id, { ...request, ...pins(await confirmed(pins)), dryRun });

  const newest = revisionsOf(app.status?.sync);
  const behind = plan && !revision && newest.length > 0 && newest.join() !== plan.revisions.join();
  const prunable =
    app.status?.resources?.filter((it) => it.requiresPruning && (only?.some((one) => keyOf(one) === keyOf(it)) ?? true))
      .length ?? 0;
  const unplanned = typed.trim() !== revision;
  return (
    <Confirm
      shape="wide"
      title={only ? `Sync ${plural(only.length, 'object')} of ${id.name}` : `Sync ${id.name}`}
      verb={dryRun ? 'Start the dry run' : 'Sync'}
      danger={!dryRun && plan?.steps.some(destroys)}
      blocked={obstacle || unready || (unplanned && 'That revision has not been planned yet.')}
      aside={target}
      action={start}
      done={`The ${dryRun ? 'dry run' : 'sync'} of ${id.name} has started.`}
      onDone={onStarted}
      onClose={onClose}
    >
      <div className="toolbar spaced">
        <PruneCheck checked={prune} onChange={setPrune} />
        <Check checked={dryRun} onChange={setDryRun} tip="Asks the cluster about each write, and stores nothing">
          Dry run
        </Check>
        <Check checked={noHooks} onChange={setNoHooks}>
          Skip hooks
        </Check>
        <Check checked={force} onChange={setForce} tip="Recreates an object whose immutable field changed">
          Force
        </Check>
        {!several && !automationOf(app) && (
          <label className="row push">
            Revision
            <input
              value={typed}
              placeholder={sources[0]?.targetRevision ?? 'HEAD'}
              spellCheck={false}
              onChange={(event) => setTyped(event.target.value)}
              onBlur={() => setRevision(typed.trim())}
              onKeyDown={(event) => {
                if (event.key !== 'Enter') return;
                event.preventDefault();
                setRevision(typed.trim());
              }}
            />
          </label>
        )}
      </div>
      {behind && (
        <Notice tone="info" action={<Button onClick={replan}>Plan again</Button>}>
          The source is now at <Revisions of={newest} />. This plan, and the sync, stay at{' '}
          <Revisions of={plan.revisions} />.
        </Notice>
      )}
      {!prune && prunable > 0 && (
        <Notice tone="info">Turn on Prune to delete {plural(prunable, 'object')} that Git no longer declares.</Notice>
      )}
      {view}
    </Confirm>
  );
}
