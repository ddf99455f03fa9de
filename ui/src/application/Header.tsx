import { useMutation } from '@tanstack/react-query';
import { Pencil, RefreshCcwDot, RefreshCw, Rocket, Trash2 } from 'lucide-react';
import { lazy, Suspense, useState } from 'react';
import { Link } from 'wouter';
import { getApplication } from '../api/applications';
import { Button } from '../kit/Button';
import { DELETING, HealthMark, Mark, PHASE, SyncMark } from '../kit/marks';
import { PageHead } from '../kit/PageHead';
import { toast, toastFailure } from '../kit/Toasts';
import { Ago, Facts, Revisions } from '../kit/values';
import { shortRepository } from '../lib/text';
import {
  automationOf,
  clusterName,
  isRunning,
  owningSet,
  placeName,
  revisionsOf,
  setPath,
  sourcesOf,
} from '../model/application';
import { DeleteDialog } from '../plan/DeleteDialog';
import { useAppDenial, useCurrent, useSyncObstacle } from './context';

const Editor = lazy(() => import('../editor/Editor'));

export function Header() {
  const { app, id, planSync } = useCurrent();
  const [open, setOpen] = useState<'edit' | 'delete'>();
  const close = () => setOpen(undefined);
  const refresh = useMutation({
    mutationFn: (depth: 'normal' | 'hard') => getApplication(id, depth),
    onSuccess: () => toast(`${id.name} is refreshed.`),
    onError: toastFailure,
  });
  const refreshing = refresh.isPending && refresh.variables;
  return (
    <>
      <PageHead
        title={id.name}
        parent={{ label: 'Applications', href: '/applications' }}
        marks={
          <span className="row" role="group" aria-label="State">
            <HealthMark code={app.status?.health?.status} shape="pill" />
            <SyncMark code={app.status?.sync?.status} shape="pill" />
            {app.metadata.deletionTimestamp && <Mark of={DELETING} shape="pill" />}
          </span>
        }
      >
        <Button look="primary" icon={Rocket} blocked={useSyncObstacle()} onClick={() => planSync()}>
          Sync…
        </Button>
        <Button icon={RefreshCw} busy={refreshing === 'normal'} onClick={() => refresh.mutate('normal')}>
          Refresh
        </Button>
        <Button
          icon={RefreshCcwDot}
          label="Hard refresh: render again"
          busy={refreshing === 'hard'}
          onClick={() => refresh.mutate('hard')}
        />
        <Button icon={Pencil} blocked={useAppDenial(['update'])} onClick={() => setOpen('edit')}>
          Edit
        </Button>
        <Button icon={Trash2} blocked={useAppDenial(['delete'])} onClick={() => setOpen('delete')}>
          Delete…
        </Button>
      </PageHead>
      <Strip />
      <Suspense>{open === 'edit' && <Editor app={app} onClose={close} />}</Suspense>
      {open === 'delete' && <DeleteDialog onClose={close} />}
    </>
  );
}

function Strip() {
  const { app, id } = useCurrent();
  const { project = 'default', destination = {} } = app.spec;
  const sources = sourcesOf(app.spec);
  const operation = app.status?.operationState;
  const automated = automationOf(app);
  const set = owningSet(app);
  return (
    <Facts
      layout="strip"
      of={[
        ['Project', <Link href={`/settings/projects/${encodeURIComponent(project)}`}>{project}</Link>],
        ['Set', set && <Link href={setPath({ ...id, name: set })}>{set}</Link>],
        [
          'Source',
          <span data-tip={sources.map((it) => it.repoURL).join('\n')}>
            {sources
              .map((it) => `${shortRepository(it.repoURL ?? '')} · ${it.chart ?? it.path ?? it.ref ?? '.'}`)
              .join(', ')}
          </span>,
        ],
        [
          'Revision',
          <>
            {sources.length === 1 && `${sources[0]?.targetRevision ?? 'HEAD'} `}
            <Revisions of={revisionsOf(app.status?.sync)} />
          </>,
        ],
        ['Destination', placeName(clusterName(destination), destination.namespace)],
        [
          'Policy',
          automated
            ? ['automated', automated.prune && 'prune', automated.selfHeal && 'self-heal'].filter(Boolean).join(', ')
            : 'manual',
        ],
        [
          operation?.operation.sync?.dryRun ? 'Last dry run' : 'Last sync',
          operation ? (
            <>
              <Mark of={PHASE[operation.phase]} /> {!isRunning(operation.phase) && <Ago time={operation.finishedAt} />}
            </>
          ) : (
            'never'
          ),
        ],
      ]}
    />
  );
}
