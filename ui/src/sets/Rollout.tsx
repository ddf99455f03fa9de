import { Circle, Hourglass } from 'lucide-react';
import { Link } from 'wouter';
import type { RolloutStatus } from '../api/types';
import { HEALTH, look, Mark } from '../kit/marks';
import { useFirst } from '../kit/values';
import { applicationPath } from '../model/application';

const STAGES = new Map([
  ['Waiting', look('plain', Hourglass, 'Waiting')],
  ['Pending', look('info', Circle, 'Pending')],
  ['Progressing', HEALTH.Progressing],
  ['Healthy', HEALTH.Healthy],
]);

function Step({ step, members, namespace }: { step: number; members: RolloutStatus[]; namespace: string }) {
  const [shown, more] = useFirst(members, 8);
  return (
    <li className="card">
      <div className="card-head">
        <h3>{step === Infinity ? 'In no step' : `Step ${step}`}</h3>
        <span className="muted push">
          {members.filter((it) => it.status === 'Healthy').length} of {members.length} done
        </span>
      </div>
      <ul className="lines">
        {shown.map(({ application, status, message }) => (
          <li key={application} className="row">
            <Link className="clip grow" href={applicationPath({ namespace, name: application })}>
              {application}
            </Link>
            <Mark of={STAGES.get(status)} tip={message} />
          </li>
        ))}
      </ul>
      {more}
    </li>
  );
}

export function Rollout({ statuses, namespace }: { statuses: RolloutStatus[]; namespace: string }) {
  const steps = [...Map.groupBy(statuses, (it) => (Number(it.step) > 0 ? Number(it.step) : Infinity))].sort(
    ([a], [b]) => a - b,
  );
  return (
    <>
      <h2>Rollout</h2>
      <ol className="rollout" aria-label="Rollout steps">
        {steps.map(([step, members]) => (
          <Step key={step} step={step} members={members} namespace={namespace} />
        ))}
      </ol>
    </>
  );
}
