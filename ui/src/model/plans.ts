import { getPlan } from '../api/applications';
import type { Named, Plan, PlanRequest, Step } from '../api/types';
import { keyOf } from './application';

/** The fields of a request that name exactly these revisions. */
export function pinned(revisions: string[], several: boolean) {
  if (!several) return { revision: revisions[0] };
  const named = revisions.flatMap((revision, index) => (revision ? [{ revision, position: index + 1 }] : []));
  return { revisions: named.map((it) => it.revision), sourcePositions: named.map((it) => it.position) };
}

export const writes = (step: Step) => ['create', 'change', 'recreate', 'prune'].includes(step.action);

export const destroys = (step: Step) => step.action === 'prune' || step.action === 'recreate';

// Values are left out, since a chart may draw random ones with each render.
const effectOf = (step: Step) => [keyOf(step.object), step.action, step.changes?.map((it) => it.path)];

const essence = (plan: Plan) => JSON.stringify([plan.revisions, plan.steps.filter(writes).map(effectOf)]);

export class PlanChanged extends Error {
  constructor(readonly plan: Plan) {
    super('The plan has changed since it was shown, so nothing was done. Look at the new one.');
  }
}

/** Plans once more, and throws `PlanChanged` unless that gives what the user has seen. */
export async function confirmPlan(app: Named, request: PlanRequest, shown: Plan) {
  const now = await getPlan(app, request);
  if (essence(now) !== essence(shown)) throw new PlanChanged(now);
}
