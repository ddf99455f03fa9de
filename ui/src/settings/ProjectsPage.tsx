import { Folder } from 'lucide-react';
import { Link } from 'wouter';
import { projectList } from '../api/inventory';
import { useSummaries } from '../api/summaries';
import { Chips } from '../kit/values';
import { number } from '../lib/text';
import { Listing } from './Listing';
import { destinationsOf } from './project';

export default function ProjectsPage() {
  const apps = Map.groupBy(useSummaries().data ?? [], (app) => app.project);
  return (
    <Listing
      title="Projects"
      source={projectList}
      keyOf={(project) => project.metadata.name}
      empty={{
        icon: Folder,
        hint: 'A project limits what its applications may deploy, and where. There is none that you may see.',
      }}
      columns={{
        Name: ({ metadata: { name }, spec }) => (
          <span className="two-lines">
            <Link href={`/settings/projects/${encodeURIComponent(name)}`}>{name}</Link>
            <small className="prose">{spec.description}</small>
          </span>
        ),
        Sources: ({ spec }) => <Chips of={spec.sourceRepos ?? []} />,
        Destinations: (project) => <Chips of={destinationsOf(project)} />,
        Applications: ({ metadata: { name } }) => (
          <Link href={`/applications?proj=${encodeURIComponent(name)}`}>{number(apps.get(name)?.length ?? 0)}</Link>
        ),
      }}
    />
  );
}
