import { Link } from 'wouter';
import type { Condition, Json, Metadata } from '../api/types';
import { useCurrent } from '../application/context';
import { Links } from '../application/Links';
import { HealthMark } from '../kit/marks';
import { Table } from '../kit/Table';
import { Ago, chips, Facts, labelChips } from '../kit/values';
import { applicationPath } from '../model/application';
import type { Resource } from '../model/resources';

/** The parts of a live object that most kinds share. A custom resource may have anything in their place. */
function commonParts(manifest?: Json) {
  const { metadata, status } = (manifest ?? {}) as { metadata?: Metadata; status?: { conditions?: unknown } | null };
  const listed: unknown[] = Array.isArray(status?.conditions) ? status.conditions : [];
  const isCondition = (it: unknown): it is Condition =>
    ['type', 'status', 'message'].every(
      (key) => typeof ((it as Record<string, unknown> | null)?.[key] ?? (key === 'message' && '')) === 'string',
    );
  return { labels: metadata?.labels, conditions: listed.filter(isCondition) };
}

export function Summary({
  resource: { key, ref, live, status, parent },
  manifest,
}: {
  resource: Resource;
  manifest?: Json;
}) {
  const { resources, inspect } = useCurrent();
  const { labels, conditions } = commonParts(manifest);
  const owner = resources.find((it) => it.key === parent);
  const owned = resources.filter((it) => it.parent === key);
  const imagesOf = (it: Resource): string[] =>
    it.live?.images ?? resources.filter((below) => below.parent === it.key && below.key !== key).flatMap(imagesOf);
  const images = [...new Set(live?.images ?? owned.flatMap(imagesOf))];
  const opener = (it: Resource) => (
    <button type="button" className="link" onClick={() => inspect(it.ref)}>
      {it.ref.kind} {it.ref.name}
    </button>
  );
  const isApplication = live && ref.group === 'argoproj.io' && ref.kind === 'Application';
  return (
    <>
      <div className="card padded stack">
        <Facts
          of={[
            ['API version', [ref.group, ref.version].filter(Boolean).join('/')],
            ['Created', live ? <Ago time={live.createdAt} /> : 'It is not in the cluster.'],
            ['Owner', owner && opener(owner)],
            ['Sync wave', status && String(status.syncWave ?? 0)],
            ['Labels', labelChips(labels)],
            ['Images', chips(images)],
            ...(live?.info ?? []).map((it): [string, string | undefined] => [it.name, it.value]),
            [
              'Application',
              isApplication && (
                <Link href={applicationPath({ name: ref.name, namespace: ref.namespace ?? '' })}>Open {ref.name}</Link>
              ),
            ],
          ]}
        />
        {live && <Links of={ref} addresses={live.networkingInfo?.externalURLs} />}
      </div>
      {conditions.length > 0 && (
        <Table
          label="Conditions"
          rows={conditions}
          keyOf={(it) => it.type}
          columns={{
            Condition: (it) => it.type,
            Holds: (it) => it.status,
            Message: (it) => <span className="prose">{it.message}</span>,
          }}
        />
      )}
      {owned.length > 0 && (
        <Table
          label="Owned objects"
          rows={owned}
          keyOf={(it) => it.key}
          columns={{
            Owns: opener,
            Health: ({ health }) => health?.status && <HealthMark code={health.status} tip={health.message} />,
            Created: (it) => <Ago time={it.live?.createdAt} />,
          }}
        />
      )}
    </>
  );
}
