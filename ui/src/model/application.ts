import type {
  Application,
  Destination,
  Initiator,
  Named,
  Phase,
  Reference,
  Revised,
  Source,
  Summary,
} from '../api/types';

export const applicationPath = ({ namespace, name }: Named) =>
  `/applications/${encodeURIComponent(namespace)}/${encodeURIComponent(name)}`;

export const setPath = ({ namespace, name }: Named) =>
  `/applicationsets/${encodeURIComponent(namespace)}/${encodeURIComponent(name)}`;

export const keyOf = ({ group = '', kind, namespace = '', name }: Reference) => `${group}/${kind}/${namespace}/${name}`;

export const sourcesOf = ({ source, sources }: { source?: Source; sources?: Source[] }) =>
  sources?.length ? sources : source ? [source] : [];

export const revisionsOf = (it?: Revised) => (it?.revisions?.length ? it.revisions : it?.revision ? [it.revision] : []);

export const isRunning = (phase?: Phase) => phase === 'Running' || phase === 'Terminating';

export const isBusy = (app: Application) => Boolean(app.operation) || isRunning(app.status?.operationState?.phase);

/** The automated sync's settings, if it is on. */
export function automationOf({ spec }: Pick<Application, 'spec'>) {
  const automated = spec.syncPolicy?.automated;
  return automated && automated.enabled !== false ? automated : undefined;
}

export const owningSet = (app: Application) =>
  app.metadata.ownerReferences?.find((it) => it.kind === 'ApplicationSet')?.name;

export const IN_CLUSTER = 'https://kubernetes.default.svc';

export const clusterName = ({ name, server = '' }: Destination) =>
  name || (server === IN_CLUSTER ? 'in-cluster' : server.replace(/^https:\/\//, ''));

export const clusterOf = (app: Summary) => clusterName({ name: app.cluster, server: app.server });

export const placeName = (cluster: string, namespace?: string) => [cluster, namespace].filter(Boolean).join(' · ');

export const initiatorName = (who?: Initiator) =>
  who?.automated ? 'automated sync' : who?.username || 'an unnamed client';
