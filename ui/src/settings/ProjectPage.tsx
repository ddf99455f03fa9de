import { useQuery } from '@tanstack/react-query';
import { SearchX } from 'lucide-react';
import { Link } from 'wouter';
import { projectList } from '../api/inventory';
import type { GroupKind, Project } from '../api/types';
import { PageHead } from '../kit/PageHead';
import { Empty, Loaded } from '../kit/states';
import { chips, Facts } from '../kit/values';
import { Manifest } from '../manifest/Manifest';
import { destinationsOf } from './project';

const kinds = (list?: GroupKind[]) => chips(list?.map((it) => [it.group, it.kind].filter(Boolean).join('/')));

function Rules({ project }: { project: Project }) {
  const { spec } = project;
  const windows = spec.syncWindows?.map(
    (it) =>
      `${it.kind ?? ''} at ${it.schedule ?? ''} ${it.timeZone ?? 'UTC'} for ${it.duration ?? ''}${it.manualSync ? ', manual syncs allowed' : ''}`,
  );
  return (
    <Facts
      of={[
        ['Description', spec.description],
        ['Sources', chips(spec.sourceRepos) ?? 'none'],
        ['Destinations', chips(destinationsOf(project)) ?? 'none'],
        ['Applications from', chips(spec.sourceNamespaces)],
        ['Cluster-wide kinds', kinds(spec.clusterResourceWhitelist) ?? 'none'],
        ['Except', kinds(spec.clusterResourceBlacklist)],
        ['Namespaced kinds', kinds(spec.namespaceResourceWhitelist) ?? 'all'],
        ['Except', kinds(spec.namespaceResourceBlacklist)],
        ['Sync windows', chips(windows)],
        ['Roles', chips(spec.roles?.map((role) => role.name))],
      ]}
    />
  );
}

export default function ProjectPage({ name }: { name: string }) {
  return (
    <div className="page">
      <PageHead title={name} parent={{ label: 'Projects', href: '/settings/projects' }}>
        <Link className="button" href={`/applications?proj=${encodeURIComponent(name)}`}>
          Show its applications
        </Link>
      </PageHead>
      <Loaded query={useQuery(projectList)}>
        {(all) => {
          const project = all.find((it) => it.metadata.name === name);
          return project ? (
            <div className="columns">
              <div className="card padded">
                <Rules project={project} />
              </div>
              <Manifest value={project.spec} />
            </div>
          ) : (
            <Empty icon={SearchX} title={`${name} cannot be shown`}>
              <p>There is no such project, or you may not see it.</p>
            </Empty>
          );
        }}
      </Loaded>
    </div>
  );
}
