import { queryOptions } from '@tanstack/react-query';
import { call, get, v1 } from './http';
import type { ApplicationSet, Cluster, List, Named, Project, Repository } from './types';

// These are polled, so that they cost no standing connection.
const listing = <T>(path: string, refetchInterval: number) =>
  queryOptions({ queryKey: [path], queryFn: async () => (await get<List<T>>(path)).items ?? [], refetchInterval });

export const projectList = listing<Project>(v1`projects`, 15_000);
export const repositoryList = listing<Repository>(v1`repositories`, 15_000);
export const clusterList = listing<Cluster>(v1`clusters`, 15_000);
export const setList = listing<ApplicationSet>(v1`applicationsets`, 5000);

export const oneSet = ({ name, namespace }: Named) =>
  queryOptions({
    queryKey: ['set', namespace, name],
    queryFn: () => get<ApplicationSet>(v1`applicationsets/${name}`, { appsetNamespace: namespace }),
    refetchInterval: 2000,
  });

export const approveSet = ({ name, namespace }: Named, approval: string) =>
  call('POST', v1`applicationsets/${name}/approve`, { body: { appsetNamespace: namespace, approval } });

export const recheckRepositories = () => get(v1`repositories`, { forceRefresh: true });

export const addRepository = (body: Record<string, string>) => call('POST', v1`repositories`, { body });

export const removeRepository = ({ repo, project }: Repository) =>
  call('DELETE', v1`repositories/${repo}`, { query: { appProject: project } });
