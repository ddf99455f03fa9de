import { useQuery } from '@tanstack/react-query';
import { Circle, CircleMinus, OctagonX, Rocket } from 'lucide-react';
import { useState } from 'react';
import { getPlan, terminate } from '../api/applications';
import type { OperationState, ResourceResult } from '../api/types';
import { Button } from '../kit/Button';
import { Confirm } from '../kit/Confirm';
import { look, Mark, PHASE, SYNC } from '../kit/marks';
import { Empty } from '../kit/states';
import { Ago, ObjectName, Revisions, useFirst } from '../kit/values';
import { capitalised, duration, plural } from '../lib/text';
import { initiatorName, isRunning, keyOf, revisionsOf, sourcesOf } from '../model/application';
import { pinned } from '../model/plans';
import { useAppDenial, useCurrent } from './context';
import { stagesOf, type Task } from './stages';

const PENDING = look('plain', Circle, 'Pending');

function lookOf(result?: ResourceResult) {
  if (!result) return PENDING;
  if (result.status === 'SyncFailed') return PHASE.Failed;
  if (result.status === 'PruneSkipped') return look('plain', CircleMinus, 'Not pruned');
  if (result.hookPhase && (result.hookType || result.hookPhase !== 'Succeeded')) return PHASE[result.hookPhase];
  return result.status === 'Pruned' ? { ...PHASE.Succeeded, label: 'Pruned' } : SYNC.Synced;
}

function Stage({ title, tasks, running }: { title: string; tasks: Task[]; running: boolean }) {
  const [shown, more] = useFirst(tasks, 25);
  // Once the sync is over, nothing of it is under way, whatever was last noted.
  const lookNow = (task: Task) => {
    const noted = lookOf(task.result);
    return noted === PHASE.Running && !running ? look('plain', Circle, 'Started') : noted;
  };
  const looks = tasks.map(lookNow);
  const overall =
    looks.find((it) => it.tone === 'bad') ??
    (looks.every((it) => it === PENDING)
      ? PENDING
      : ((looks.find((it) => it === PHASE.Running || it === PENDING) && PHASE.Running) ??
        looks.find((it) => it.label === 'Started') ??
        PHASE.Succeeded));
  return (
    <li>
      <Mark of={overall} shape="icon" />
      <h2>{title}</h2>
      <div className="card">
        <ul className="lines">
          {shown.map((task) => (
            <li key={keyOf(task.object)} className="task">
              <Mark of={lookNow(task)} />
              <span>
                <ObjectName of={task.object} /> {task.hook && <span className="chip">hook</span>}
              </span>
              <span className="muted prose">{task.result?.message}</span>
            </li>
          ))}
        </ul>
        {more}
      </div>
    </li>
  );
}

function Operation({ state }: { state: OperationState }) {
  const { app, id } = useCurrent();
  const [terminating, setTerminating] = useState(false);
  const denial = useAppDenial(['sync']);
  const running = isRunning(state.phase);
  const { prune = false, dryRun, resources, syncStrategy } = state.operation.sync ?? {};
  const results = state.syncResult?.resources ?? [];
  const revisions = revisionsOf(state.syncResult ?? state.operation.sync);
  // The results tell neither what is still to come nor the waves of hooks.
  const plan = useQuery({
    queryKey: ['timeline', id, state.startedAt, revisions],
    queryFn: () =>
      getPlan(id, { ...pinned(revisions, sourcesOf(app.spec).length > 1), prune, resources, strategy: syncStrategy }),
    enabled: running || results.some((it) => it.hookType),
    staleTime: Infinity,
  });
  const stages = stagesOf(results, app.status?.resources ?? [], plan.data?.steps ?? [], running);
  return (
    <>
      <section className="card padded row" aria-label="Operation">
        <Mark of={PHASE[state.phase]} shape="pill" />
        <div className="two-lines grow">
          <strong className="prose">{capitalised(state.message ?? '')}</strong>
          <span className="muted">
            {dryRun ? 'Dry run of' : 'Sync to'} <Revisions of={revisions} />, started <Ago time={state.startedAt} /> by{' '}
            {initiatorName(state.operation.initiatedBy)}
            {state.finishedAt &&
              !running &&
              `, took ${duration(Date.parse(state.finishedAt) - Date.parse(state.startedAt))}`}
            {Boolean(state.retryCount) && `, ${plural(state.retryCount ?? 0, 'retry', 'retries')}`}
          </span>
        </div>
        {running && (
          <Button
            icon={OctagonX}
            blocked={denial ?? (state.phase === 'Terminating' && 'It is already ending.')}
            onClick={() => setTerminating(true)}
          >
            Terminate…
          </Button>
        )}
      </section>
      <ol className="timeline" aria-label="Waves and hooks">
        {stages.map(([title, tasks]) => (
          <Stage key={title} title={title} tasks={tasks} running={running} />
        ))}
      </ol>
      {terminating && (
        <Confirm
          title="Terminate the sync"
          verb="Terminate"
          danger
          action={() => terminate(id)}
          done="The sync is ending."
          onClose={() => setTerminating(false)}
        >
          <p>Running hooks are stopped and later waves do not start. What has been applied stays.</p>
        </Confirm>
      )}
    </>
  );
}

/** The running sync, or the last one. */
export function Timeline() {
  const state = useCurrent().app.status?.operationState;
  return state ? (
    <Operation state={state} />
  ) : (
    <Empty icon={Rocket} title="No sync yet">
      <p>A sync shows here as it runs, wave by wave.</p>
    </Empty>
  );
}
