import { Server } from 'lucide-react';
import { Link } from 'wouter';
import { clusterList } from '../api/inventory';
import { useSummaries } from '../api/summaries';
import type { Cluster } from '../api/types';
import { chips } from '../kit/values';
import { number } from '../lib/text';
import { clusterName, clusterOf } from '../model/application';
import { Connection } from './Connection';
import { Listing } from './Listing';

/** An application may name its cluster in either way. */
const namesOf = (cluster: Cluster) => [...new Set([clusterName(cluster), clusterName({ server: cluster.server })])];

export default function ClustersPage() {
  const apps = Map.groupBy(useSummaries().data ?? [], clusterOf);
  return (
    <Listing
      title="Clusters"
      source={clusterList}
      keyOf={(cluster) => `${cluster.name ?? ''} ${cluster.server}`}
      empty={{ icon: Server, hint: 'There is none that you may see. Register one with argocd cluster add.' }}
      columns={{
        Name: (cluster) => <strong>{clusterName(cluster)}</strong>,
        Server: ({ server }) => server,
        Connection: (cluster) => <Connection state={cluster.info?.connectionState ?? cluster.connectionState} />,
        Version: ({ info }) => info?.serverVersion,
        Namespaces: ({ namespaces }) => chips(namespaces) ?? 'all',
        Applications: (cluster) => (
          <Link href={`/applications?cluster=${encodeURIComponent(namesOf(cluster).join())}`}>
            {number(namesOf(cluster).reduce((sum, name) => sum + (apps.get(name)?.length ?? 0), 0))}
          </Link>
        ),
      }}
    />
  );
}
