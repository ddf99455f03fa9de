import { useQuery } from '@tanstack/react-query';
import { CircleCheck, CircleHelp } from 'lucide-react';
import { getManaged } from '../api/applications';
import type { ManagedResource } from '../api/types';
import { Mark } from '../kit/marks';
import { Empty, Loaded } from '../kit/states';
import { ObjectName, useFirst } from '../kit/values';
import { statesOf } from '../manifest/clean';
import { SideBySide } from '../manifest/SideBySide';
import { keyOf } from '../model/application';
import { leftoverReason, type Resource } from '../model/resources';
import { VERBS } from '../plan/verbs';
import { StandingMark } from '../resource/StandingMark';
import { useCurrent } from './context';

function Changes({ items }: { items: ManagedResource[] }) {
  const [shown, more] = useFirst(items, 10);
  return (
    <>
      {shown.map((item) => {
        const [before, after] = statesOf(item);
        return (
          <section key={keyOf(item)} className="card" aria-label={`${item.kind} ${item.name}`}>
            <div className="card-head">
              <ObjectName of={item} />
              <span className="push" />
              <Mark
                of={VERBS[!before ? 'create' : after ? 'change' : 'prune']}
                shape="pill"
                label={after ? undefined : 'Deleted by a sync with pruning'}
              />
            </div>
            <SideBySide before={before} after={after} />
          </section>
        );
      })}
      {more}
    </>
  );
}

function Leftovers({ resources }: { resources: Resource[] }) {
  const [shown, more] = useFirst(resources, 25);
  return (
    <section className="card" aria-label="Leftovers">
      <h2 className="card-head">Not in Git, and not counted as a difference</h2>
      <ul className="lines">
        {shown.map((it) => (
          <li key={it.key} className="task">
            <StandingMark of={it} />
            <ObjectName of={it.ref} />
            <span className="muted">{leftoverReason(it.status)}</span>
          </li>
        ))}
      </ul>
      {more}
    </section>
  );
}

export default function DiffTab() {
  const { app, id, derived, resources } = useCurrent();
  const query = useQuery({
    queryKey: [...derived, 'managed'],
    queryFn: () => getManaged(id),
    refetchInterval: 15_000,
    gcTime: 0,
  });
  const leftovers = resources.filter((it) => it.standing === 'kept' || it.standing === 'ignored');
  const apart = new Set(leftovers.map((it) => it.key));
  return (
    <Loaded query={query}>
      {(all) => {
        const items = all.filter((it) => it.modified && !it.hook && !apart.has(keyOf(it)));
        return (
          <>
            {items.length ? (
              <Changes items={items} />
            ) : app.status?.sync?.status === 'Unknown' ? (
              <Empty icon={CircleHelp} title="The cluster cannot be compared with Git" />
            ) : (
              <Empty icon={CircleCheck} title="No differences">
                <p>Everything that Git declares is in the cluster as declared.</p>
              </Empty>
            )}
            {leftovers.length > 0 && <Leftovers resources={leftovers} />}
          </>
        );
      }}
    </Loaded>
  );
}
