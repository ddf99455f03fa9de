import { useQuery } from '@tanstack/react-query';
import { Layers, LayoutGrid, List, Plus, SearchX } from 'lucide-react';
import { lazy, Suspense, useMemo, useRef, useState } from 'react';
import { projectList } from '../api/inventory';
import { useDenialOfAll } from '../api/rights';
import { idOf, useSummaries } from '../api/summaries';
import { Button } from '../kit/Button';
import { SearchBox, Segments, Select } from '../kit/fields';
import { PageHead } from '../kit/PageHead';
import { Empty, Loaded } from '../kit/states';
import { useQueryString, useShortcut } from '../lib/page';
import { number } from '../lib/text';
import { BulkBar } from './BulkBar';
import { FilterPanel } from './FilterPanel';
import { applyFilters, FILTER_KEYS, ORDERS } from './filters';
import { VirtualList } from './VirtualList';

const Editor = lazy(() => import('../editor/Editor'));

const VIEWS = [
  { value: '', label: 'List', icon: List },
  { value: 'tiles', label: 'Tiles', icon: LayoutGrid },
];

function NewButton({ onClick }: { onClick: () => void }) {
  const projects = useQuery(projectList).data?.map((project) => project.metadata.name) ?? [];
  const denial = useDenialOfAll(
    ['*', ...projects].map((project) => ({ resource: 'applications', action: 'create', subresource: `${project}/*` })),
  );
  return (
    <Button look="primary" icon={Plus} blocked={denial} onClick={onClick}>
      New application
    </Button>
  );
}

export function ListPage() {
  const summaries = useSummaries();
  const [params, change] = useQueryString();
  const [selection, setSelection] = useState(new Set<string>());
  const [creating, setCreating] = useState(false);
  const search = useRef<HTMLInputElement>(null);
  useShortcut('/', () => search.current?.focus());

  const all = summaries.data;

  const { shown, facets } = useMemo(() => applyFilters(all ?? [], params), [all, params]);
  // What a filter hides is never acted on.
  const selected = selection.size ? shown.filter((app) => selection.has(idOf(app))) : [];
  const filtered = FILTER_KEYS.some((key) => params.get(key));
  const tiles = params.get('view') === 'tiles';
  const clear = (
    <Button look="quiet" onClick={() => change(Object.fromEntries(FILTER_KEYS.map((key) => [key, ''])))}>
      Clear filters
    </Button>
  );

  return (
    <div className="split">
      {Boolean(all?.length) && <FilterPanel facets={facets} labels={params.get('labels') ?? ''} change={change} />}
      <div className="page">
        <PageHead
          title="Applications"
          marks={
            all && (
              <span className="count" role="status">
                {filtered ? `${number(shown.length)} of ${number(all.length)}` : number(all.length)}
              </span>
            )
          }
        >
          <BulkBar apps={selected} onClear={() => setSelection(new Set())} />
          <NewButton onClick={() => setCreating(true)} />
        </PageHead>
        <div className="toolbar">
          <SearchBox
            ref={search}
            label="Search names and sources"
            aria-keyshortcuts="/"
            value={params.get('search') ?? ''}
            onChange={(value) => change({ search: value })}
            onKeyDown={(event) => {
              if (event.key !== 'ArrowDown') return;
              event.preventDefault();
              document.querySelector<HTMLElement>('.item-name')?.focus();
            }}
          />
          {filtered && clear}
          <span className="push" />
          <Select
            label="Order"
            options={ORDERS}
            value={params.get('sort') ?? ''}
            onChange={(sort) => change({ sort })}
          />
          <Segments label="View" options={VIEWS} value={tiles ? 'tiles' : ''} onChange={(view) => change({ view })} />
        </div>
        <Loaded query={summaries}>
          {({ length }) =>
            shown.length ? (
              <VirtualList
                key={String(tiles)}
                apps={shown}
                tiles={tiles}
                selection={selection}
                onSelection={setSelection}
              />
            ) : length ? (
              <Empty icon={SearchX} title="No application matches">
                <p>Try fewer words, or clear the filters.</p>
              </Empty>
            ) : (
              <Empty icon={Layers} title="No applications to show">
                <p>
                  An application deploys a folder or a chart to a cluster. There is none yet, or none that you may see.
                </p>
              </Empty>
            )
          }
        </Loaded>
      </div>
      <Suspense>{creating && <Editor onClose={() => setCreating(false)} />}</Suspense>
    </div>
  );
}
