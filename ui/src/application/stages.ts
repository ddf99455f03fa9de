import type { Reference, ResourceResult, ResourceStatus, Step } from '../api/types';
import { keyOf } from '../model/application';
import { writes } from '../model/plans';

const PHASES = ['PreSync', 'Sync', 'PostSync', 'SyncFail'];

export interface Task {
  object: Reference;
  phase: string;
  wave: number;
  hook: boolean;
  /** Absent while the sync has not come to it. */
  result?: ResourceResult;
}

/** A hook with only a `generateName` runs under a longer name. */
const ranAs = (step: Step, result: ResourceResult) =>
  step.object.kind === result.kind &&
  step.phases?.includes(result.syncPhase ?? '') &&
  result.name.startsWith(step.object.name.replace(/\*$/, ''));

/** A sync's tasks by phase and wave: those that have a result and, if `upcoming`, the planned ones that have none. */
export function stagesOf(results: ResourceResult[], statuses: ResourceStatus[], steps: Step[], upcoming: boolean) {
  const waves = new Map([
    ...statuses.map((it) => [keyOf(it), it.syncWave ?? 0] as const),
    ...steps.map((it) => [keyOf(it.object), it.wave] as const),
  ]);
  const hooks = steps
    .filter((step) => step.action === 'hook')
    .sort((a, b) => b.object.name.length - a.object.name.length);
  const begun = new Set<string>();
  const tasks = results.map((result): Task => {
    const phase = result.syncPhase ?? 'Sync';
    const key = keyOf((result.hookType && hooks.find((step) => ranAs(step, result))?.object) || result);
    begun.add(phase + key);
    return { object: result, phase, wave: waves.get(key) ?? 0, hook: Boolean(result.hookType), result };
  });
  for (const step of upcoming ? steps : []) {
    const hook = step.action === 'hook';
    const phases = hook
      ? (step.phases ?? []).filter((it) => PHASES.includes(it) && it !== 'SyncFail')
      : writes(step)
        ? ['Sync']
        : [];
    for (const phase of phases) {
      if (!begun.has(phase + keyOf(step.object))) tasks.push({ object: step.object, phase, wave: step.wave, hook });
    }
  }
  tasks.sort((a, b) => PHASES.indexOf(a.phase) - PHASES.indexOf(b.phase) || a.wave - b.wave);
  return [...Map.groupBy(tasks, (task) => `${task.phase} · wave ${task.wave}`)];
}
