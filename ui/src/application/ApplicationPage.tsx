import { SearchX, Trash2 } from 'lucide-react';
import { lazy, Suspense, useMemo, useState } from 'react';
import { Link } from 'wouter';
import type { Named, Reference } from '../api/types';
import { Empty, Loaded, Loading } from '../kit/states';
import { Tabs } from '../kit/Tabs';
import { useQueryString } from '../lib/page';
import { isBusy, keyOf } from '../model/application';
import { isDrifted, joinResources } from '../model/resources';
import { SyncDialog } from '../plan/SyncDialog';
import { CurrentContext, type Current } from './context';
import { Events } from './Events';
import { Header } from './Header';
import { History } from './History';
import { Resources } from './Resources';
import { Timeline } from './Timeline';
import { useLive } from './useLive';
import { WhyPanel } from './WhyPanel';

const DiffTab = lazy(() => import('./DiffTab'));
const Details = lazy(() => import('./Details'));
const Neighbours = lazy(() => import('../dependencies/Neighbours'));
const ResourceSheet = lazy(() => import('../resource/ResourceSheet'));

export function ApplicationPage({ namespace, name }: Named) {
  const id = useMemo(() => ({ namespace, name }), [namespace, name]);
  const live = useLive(id);
  const [params, change] = useQueryString();
  const [syncing, setSyncing] = useState<{ only?: Reference[] }>();
  const statuses = live.data?.status?.resources;
  const resources = useMemo(() => joinResources(statuses ?? [], live.tree.data ?? {}), [statuses, live.tree.data]);

  if (live.gone) {
    return (
      <Empty
        alone
        icon={live.deleted ? Trash2 : SearchX}
        title={live.deleted ? `${name} has been deleted` : `${name} cannot be shown`}
      >
        {!live.deleted && <p>There is no such application in {namespace}, or you may not see it.</p>}
        <Link href="/applications">Go to the applications</Link>
      </Empty>
    );
  }
  // Argo CD's links end a node's key with an index.
  const inspected = params.get('node')?.split('/').slice(0, 4).join('/');
  const resource = resources.find((it) => it.key === inspected);
  const show = (view: string) => change({ view: view === 'tree' ? '' : view, operation: '' });

  return (
    <Loaded query={live}>
      {(app) => {
        const current: Current = {
          app,
          id,
          resources,
          derived: live.derived,
          inspect: (object) => change({ node: keyOf(object), tab: '' }, 'push'),
          planSync: (only) => setSyncing({ only }),
        };
        const later = (content: React.ReactNode) => <Suspense fallback={<Loading />}>{content}</Suspense>;
        return (
          <CurrentContext value={current}>
            <div className="page">
              <Header />
              <WhyPanel />
              <Tabs
                label="Views"
                current={params.get('operation') === 'true' ? 'sync' : params.get('view')}
                onChange={show}
                tabs={[
                  {
                    id: 'tree',
                    label: 'Resources',
                    content: (
                      <Loaded query={live.tree.error ? { data: {} } : live.tree}>
                        {() => <Resources failure={live.tree.error} />}
                      </Loaded>
                    ),
                  },
                  { id: 'diff', label: 'Diff', badge: resources.filter(isDrifted).length, content: later(<DiffTab />) },
                  { id: 'sync', label: 'Sync', badge: isBusy(app) && 'running', content: <Timeline /> },
                  { id: 'history', label: 'History', content: <History onStarted={() => show('sync')} /> },
                  { id: 'events', label: 'Events', content: <Events /> },
                  { id: 'dependencies', label: 'Dependencies', content: later(<Neighbours of={id} />) },
                  { id: 'details', label: 'Details', content: later(<Details />) },
                ]}
              />
            </div>
            <Suspense>
              {resource && (
                <ResourceSheet key={resource.key} resource={resource} onClose={() => change({ node: '', tab: '' })} />
              )}
            </Suspense>
            {syncing && (
              <SyncDialog
                only={syncing.only}
                onClose={() => setSyncing(undefined)}
                onStarted={() => change({ view: 'sync', node: '', tab: '' })}
              />
            )}
          </CurrentContext>
        );
      }}
    </Loaded>
  );
}
