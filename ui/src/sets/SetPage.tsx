import { useQuery } from '@tanstack/react-query';
import { SearchX } from 'lucide-react';
import { Link } from 'wouter';
import { isDenied } from '../api/http';
import { oneSet } from '../api/inventory';
import { idOf, useSummaries } from '../api/summaries';
import type { Named } from '../api/types';
import { HealthMark, SyncMark } from '../kit/marks';
import { PageHead } from '../kit/PageHead';
import { Empty, Loaded, Notice } from '../kit/states';
import { Table } from '../kit/Table';
import { Ago, Facts } from '../kit/values';
import { capitalised } from '../lib/text';
import { Manifest } from '../manifest/Manifest';
import { applicationPath, clusterOf, placeName } from '../model/application';
import { conditionOf, generatorsOf, policyMeaning } from './facts';
import { Rollout } from './Rollout';
import { Withheld } from './Withheld';

const NOTICES = [
  ['ErrorOccurred', 'bad'],
  ['UnknownFields', 'warn'],
  ['PolicyRestricted', 'info'],
] as const;

function Members({ of }: { of: Named }) {
  return (
    <Loaded query={useSummaries()}>
      {(all) => {
        const rows = all.filter((app) => app.set === of.name && app.namespace === of.namespace);
        return rows.length ? (
          <Table
            label="Applications"
            rows={rows}
            keyOf={idOf}
            columns={{
              Name: (app) => <Link href={applicationPath(app)}>{app.name}</Link>,
              Health: (app) => <HealthMark code={app.health} />,
              Sync: (app) => <SyncMark code={app.sync} />,
              Destination: (app) => placeName(clusterOf(app), app.destNamespace),
              'Last sync': (app) => <Ago time={app.syncedAt} otherwise="never" />,
            }}
          />
        ) : (
          <p className="muted">It owns none that you may see.</p>
        );
      }}
    </Loaded>
  );
}

export default function SetPage(id: Named) {
  const query = useQuery(oneSet(id));
  if (isDenied(query.error)) {
    return (
      <Empty alone icon={SearchX} title={`${id.name} cannot be shown`}>
        <p>There is no such set in {id.namespace}, or you may not see it.</p>
      </Empty>
    );
  }
  return (
    <div className="page">
      <Loaded query={query}>
        {(set) => {
          const { health, effectivePolicy, applicationStatus } = set.status ?? {};
          return (
            <>
              <PageHead
                title={id.name}
                parent={{ label: 'Sets', href: '/applicationsets' }}
                marks={<HealthMark code={health?.status} shape="pill" />}
              >
                <Link className="button" href={`/applications?set=${encodeURIComponent(id.name)}`}>
                  Show in the list
                </Link>
              </PageHead>
              <Facts
                layout="strip"
                of={[
                  ['Namespace', id.namespace],
                  ['Generators', generatorsOf(set).join(', ')],
                  [
                    'Effective policy',
                    effectivePolicy && `${effectivePolicy}: ${policyMeaning(effectivePolicy) ?? ''}`,
                  ],
                  ['Created', <Ago time={set.metadata.creationTimestamp} />],
                ]}
              />
              {NOTICES.map(([type, tone]) => {
                const message = conditionOf(set, type)?.message;
                return (
                  message && (
                    <Notice key={type} tone={tone}>
                      {capitalised(message)}
                    </Notice>
                  )
                );
              })}
              <Withheld set={set} />
              {applicationStatus && <Rollout statuses={applicationStatus} namespace={id.namespace} />}
              <h2>Applications</h2>
              <Members of={id} />
              <h2>Spec</h2>
              <Manifest value={set.spec} />
            </>
          );
        }}
      </Loaded>
    </div>
  );
}
