import { useQuery } from '@tanstack/react-query';
import { getPlan } from '../api/applications';
import { queries } from '../api/queries';
import type { Named, Plan, PlanRequest } from '../api/types';
import { Failure, Loading } from '../kit/states';
import { Revisions } from '../kit/values';
import { confirmPlan, PlanChanged } from '../model/plans';
import { PlanView } from './PlanView';

/** A plan that holds still while it is read, and a way to act on that plan only. */
export function usePlan(app: Named, request: PlanRequest) {
  const queryKey = ['plan', app, request];
  const {
    data: plan,
    error,
    refetch,
  } = useQuery({ queryKey, queryFn: () => getPlan(app, request), staleTime: 'static', gcTime: 0 });
  return {
    plan,
    replan: () => void refetch(),
    view: plan ? <PlanView plan={plan} /> : error ? <Failure error={error} /> : <Loading what="Planning" />,
    target: plan && (
      <span className="muted">
        To <Revisions of={plan.revisions} />
      </span>
    ),
    unready: !plan && 'There is no plan yet.',
    /** Returns the plan if planning again, with `pins`, still gives it. Otherwise shows the new one, and throws. */
    confirmed: async (pins: (plan: Plan) => PlanRequest = () => ({})) => {
      if (!plan) throw new Error('There is no plan yet.');
      try {
        await confirmPlan(app, { ...request, ...pins(plan) }, plan);
      } catch (fault) {
        if (fault instanceof PlanChanged) queries.setQueryData(queryKey, fault.plan);
        throw fault;
      }
      return plan;
    },
  };
}
