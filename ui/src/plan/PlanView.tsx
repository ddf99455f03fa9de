import { ArrowRight } from 'lucide-react';
import { useState } from 'react';
import type { FieldChange, Json, Plan, Step, Verb } from '../api/types';
import { Mark } from '../kit/marks';
import { Notice } from '../kit/states';
import { ObjectName, useFirst } from '../kit/values';
import { capitalised, number, plural } from '../lib/text';
import { keyOf } from '../model/application';
import { VERBS } from './verbs';

const ORDER = Object.keys(VERBS) as Verb[];
const isIdle = (step: Step) => step.action === 'unchanged' || step.action === 'skip';

/** How many objects get each action. */
export function Tally({ plan }: { plan: Plan }) {
  const groups = Map.groupBy(
    plan.steps.filter((step) => !isIdle(step)),
    (step) => step.action,
  );
  if (!groups.size) return <span className="muted">Nothing to change</span>;
  return ORDER.map((verb) => {
    const count = groups.get(verb)?.length;
    return count && <Mark key={verb} of={VERBS[verb]} shape="pill" label={`${VERBS[verb].label} ${number(count)}`} />;
  });
}

const shown = (value: Json) => (typeof value === 'string' && value ? value : JSON.stringify(value));

function Fields({ changes }: { changes: FieldChange[] }) {
  const [first, more] = useFirst(changes, 8);
  return (
    <div className="field-changes code">
      {first.map(({ path, before, after, manager }) => (
        <div key={path}>
          <span className="muted">{path}</span>{' '}
          {before === null ? <i className="muted">absent</i> : <del>{shown(before)}</del>}{' '}
          <ArrowRight aria-label="becomes" />{' '}
          {after === null ? <i className="muted">absent</i> : <ins>{shown(after)}</ins>}
          {manager && <span className="muted"> (last written by {manager})</span>}
        </div>
      ))}
      {more}
    </div>
  );
}

function StepLine({ step, waves }: { step: Step; waves: boolean }) {
  return (
    <li className="step" data-action={step.action}>
      <Mark of={VERBS[step.action]} />
      <div>
        <ObjectName of={step.object} />
        {step.reason && <div className="muted prose">{capitalised(step.reason)}</div>}
        {step.ignoreExtraneous && step.action === 'prune' && (
          <div className="muted">IgnoreExtraneous does not keep an object. Prune=false does.</div>
        )}
        {step.needsApproval && <div className="muted">Only after a separate approval</div>}
        {step.changes && <Fields changes={step.changes} />}
      </div>
      <span className="muted nowrap">
        {[...(step.phases ?? []), ...(waves ? [`wave ${step.wave}`] : [])].join(' · ')}
      </span>
    </li>
  );
}

export function PlanView({ plan }: { plan: Plan }) {
  const [withIdle, setWithIdle] = useState(false);
  const idle = plan.steps.filter(isIdle).length;
  const steps = plan.steps
    .filter((step) => withIdle || !isIdle(step))
    .sort((a, b) => ORDER.indexOf(a.action) - ORDER.indexOf(b.action));
  const [first, more] = useFirst(steps, 100);
  const waves = plan.steps.some((step) => step.wave !== 0);
  return (
    <>
      {plan.obstacles.map((obstacle, index) => (
        <Notice key={index} tone="warn">
          {capitalised(obstacle)}
        </Notice>
      ))}
      <section className="card" aria-label="Plan">
        <div className="card-head">
          <Tally plan={plan} />
          {idle > 0 && (
            <button type="button" className="link push" aria-expanded={withIdle} onClick={() => setWithIdle(!withIdle)}>
              {withIdle ? 'Hide' : 'Show'} {plural(idle, 'untouched object')}
            </button>
          )}
        </div>
        <ul className="lines">
          {first.map((step) => (
            <StepLine key={keyOf(step.object)} step={step} waves={waves} />
          ))}
        </ul>
        {more}
      </section>
    </>
  );
}
