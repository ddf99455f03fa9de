import { Boxes, List, Network, Rocket, SearchX } from 'lucide-react';
import { useMemo, useRef, useState } from 'react';
import { Graph } from '../graph/Graph';
import { Button } from '../kit/Button';
import { SearchBox, Segments } from '../kit/fields';
import { HealthMark } from '../kit/marks';
import { Empty, Failure } from '../kit/states';
import { Table } from '../kit/Table';
import { Ago } from '../kit/values';
import { toggled } from '../lib/collections';
import { useQueryString, useShortcut } from '../lib/page';
import { matcher, number } from '../lib/text';
import { isIgnored, RESOURCE_FILTERS, type Resource } from '../model/resources';
import { StandingMark } from '../resource/StandingMark';
import { KindIcon } from '../kit/KindIcon';
import { useCurrent, useSyncObstacle } from './context';

const LAYOUTS = [
  { value: '', label: 'Graph', icon: Network },
  { value: 'list', label: 'Table', icon: List },
];

export function Resources({ failure }: { failure?: Error }) {
  const { resources, planSync } = useCurrent();
  const [params, change] = useQueryString();
  const [selection, setSelection] = useState(new Set<string>());
  const obstacle = useSyncObstacle();
  const box = useRef<HTMLInputElement>(null);
  useShortcut('/', () => box.current?.focus());
  const search = params.get('search') ?? '';
  const only = params.get('only') ?? '';
  const table = params.get('view') === 'list';

  const shown = useMemo(() => {
    const matches = matcher(search);
    const test =
      Object.entries(RESOURCE_FILTERS).find(([key]) => key === only)?.[1].test ?? ((it) => it.standing !== 'orphaned');
    return resources.filter((it) => test(it) && matches(it.ref.kind, it.ref.name));
  }, [resources, search, only]);
  const selected = table ? shown.filter((it) => selection.has(it.key)) : [];

  return (
    <>
      <div className="toolbar">
        <SearchBox
          ref={box}
          label="Search by kind or name"
          value={search}
          onChange={(value) => change({ search: value })}
        />
        {Object.entries(RESOURCE_FILTERS).map(([key, { label, test }]) => {
          const count = resources.filter(test).length;
          return (
            (count > 0 || key === only) && (
              <button
                key={key}
                type="button"
                className="toggle"
                aria-pressed={key === only}
                onClick={() => change({ only: key === only ? '' : key })}
              >
                {label} <span className="figure">{number(count)}</span>
              </button>
            )
          );
        })}
        <span className="push" />
        {selected.length > 0 && (
          <Button icon={Rocket} blocked={obstacle} onClick={() => planSync(selected.map((it) => it.ref))}>
            Sync {selected.length} selected…
          </Button>
        )}
        <Segments label="Layout" options={LAYOUTS} value={table ? 'list' : ''} onChange={(view) => change({ view })} />
      </div>
      {failure && <Failure error={failure} />}
      {!resources.length ? (
        <Empty icon={Boxes} title="No objects">
          <p>The source declares none, or has not been read yet.</p>
        </Empty>
      ) : !shown.length ? (
        <Empty icon={SearchX} title="No object matches" />
      ) : table ? (
        <ResourceTable rows={shown} selection={selection} onToggle={(key) => setSelection(toggled(selection, key))} />
      ) : (
        <Graph shown={shown} />
      )}
    </>
  );
}

function ResourceTable({
  rows,
  selection,
  onToggle,
}: {
  rows: Resource[];
  selection: Set<string>;
  onToggle: (key: string) => void;
}) {
  const { inspect } = useCurrent();
  return (
    <Table
      label="Resources"
      rows={rows}
      keyOf={(it) => it.key}
      unnamed={['Select']}
      columns={{
        Select: ({ key, ref, status }) =>
          status &&
          !status.hook && (
            <input
              type="checkbox"
              aria-label={`Select ${ref.kind} ${ref.name}`}
              checked={selection.has(key)}
              onChange={() => onToggle(key)}
            />
          ),
        Name: ({ ref, status }) => (
          <button type="button" className={isIgnored(status) ? 'link muted' : 'link'} onClick={() => inspect(ref)}>
            {ref.name}
          </button>
        ),
        Kind: ({ ref }) => (
          <span className="row">
            <KindIcon kind={ref.kind} />
            {ref.kind}
          </span>
        ),
        Namespace: ({ ref }) => ref.namespace,
        Health: ({ health }) => health?.status && <HealthMark code={health.status} tip={health.message} />,
        Sync: (it) => <StandingMark of={it} />,
        Wave: ({ status }) => status && (status.syncWave ?? 0),
        Created: ({ live }) => <Ago time={live?.createdAt} />,
      }}
    />
  );
}
