import { useQuery } from '@tanstack/react-query';
import { CircleCheck } from 'lucide-react';
import { getLive, getManaged } from '../api/applications';
import { useCurrent } from '../application/context';
import { Events } from '../application/Events';
import { Dialog } from '../kit/Dialog';
import { HealthMark } from '../kit/marks';
import { Empty, Loaded, Notice } from '../kit/states';
import { Tabs } from '../kit/Tabs';
import { ObjectName } from '../kit/values';
import { useQueryString } from '../lib/page';
import { parseState, readable, statesOf } from '../manifest/clean';
import { Manifest } from '../manifest/Manifest';
import { SideBySide } from '../manifest/SideBySide';
import { keyOf } from '../model/application';
import { leftoverReason, type Resource } from '../model/resources';
import { Actions } from './Actions';
import { Logs } from './Logs';
import { StandingMark } from './StandingMark';
import { Summary } from './Summary';

const WORKLOADS = ['Pod', 'Deployment', 'StatefulSet', 'DaemonSet', 'ReplicaSet', 'Job', 'Rollout'];

export default function ResourceSheet({ resource, onClose }: { resource: Resource; onClose: () => void }) {
  const { id, derived } = useCurrent();
  const [params, change] = useQueryString();
  const { key, ref, live, status, health, standing } = resource;
  const declared = Boolean(status && !status.extraneous && !status.requiresPruning && !status.hook);
  const readableLive = live && standing !== 'orphaned';
  const manifest = useQuery({
    queryKey: [...derived, 'live', key],
    queryFn: () => getLive(id, ref).then(readable),
    enabled: Boolean(readableLive),
    refetchInterval: 5000,
    gcTime: 0,
  });
  const managed = useQuery({
    queryKey: [...derived, 'managed', key],
    queryFn: async () => (await getManaged(id, ref)).find((it) => keyOf(it) === key) ?? null,
    enabled: declared,
    gcTime: 0,
  });
  const reason = leftoverReason(status);
  const masks = ref.kind === 'Secret' && !ref.group && (
    <p className="muted">The values are masked. Masks that differ stand for values that differ.</p>
  );
  return (
    <Dialog shape="sheet" title={<ObjectName of={ref} />} onClose={onClose}>
      <div className="toolbar">
        {health?.status && <HealthMark code={health.status} shape="pill" />}
        <StandingMark of={resource} shape="pill" />
        <span className="push" />
        {standing !== 'orphaned' && <Actions resource={resource} />}
      </div>
      {reason && <Notice tone="info">{reason}</Notice>}
      {health?.message && health.status !== 'Healthy' && <Notice tone="warn">{health.message}</Notice>}
      <Tabs
        label="Aspects"
        current={params.get('tab')}
        onChange={(tab) => change({ tab })}
        tabs={[
          { id: 'summary', label: 'Summary', content: <Summary resource={resource} manifest={manifest.data} /> },
          readableLive && {
            id: 'manifest',
            label: 'Live',
            content: (
              <>
                {masks}
                <Loaded query={manifest}>{(value) => <Manifest value={value} />}</Loaded>
              </>
            ),
          },
          declared && {
            id: 'desired',
            label: 'Desired',
            content: (
              <>
                {masks}
                <Loaded query={managed}>{(item) => <Manifest value={parseState(item?.targetState)} />}</Loaded>
              </>
            ),
          },
          declared && {
            id: 'diff',
            label: 'Diff',
            content: (
              <Loaded query={managed}>
                {(item) =>
                  item?.modified ? (
                    <div className="card">
                      <SideBySide before={statesOf(item)[0]} after={statesOf(item)[1]} />
                    </div>
                  ) : (
                    <Empty icon={CircleCheck} title="No differences" />
                  )
                }
              </Loaded>
            ),
          },
          readableLive && { id: 'events', label: 'Events', content: <Events of={live} /> },
          readableLive &&
            WORKLOADS.includes(ref.kind) && {
              id: 'logs',
              label: 'Logs',
              content: <Loaded query={manifest}>{(value) => <Logs object={ref} manifest={value} />}</Loaded>,
            },
        ]}
      />
    </Dialog>
  );
}
