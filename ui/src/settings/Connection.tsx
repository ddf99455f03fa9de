import type { ConnectionState } from '../api/types';
import { Mark, PHASE, UNKNOWN } from '../kit/marks';

export function Connection({ state }: { state?: ConnectionState }) {
  const of =
    state?.status === 'Successful'
      ? { ...PHASE.Succeeded, label: 'Connected' }
      : state?.status === 'Failed'
        ? PHASE.Failed
        : UNKNOWN;
  return (
    <span className="two-lines connection">
      <Mark of={of} />
      <small className="prose">{state?.message}</small>
    </span>
  );
}
