import { call, get, v1, type Query } from './http';
import { follow, read } from './stream';
import type * as T from './types';

const scope = (app: T.Named) => ({ appNamespace: app.namespace });

const target = (app: T.Named, { group, version, kind, namespace, name }: T.Reference) => ({
  ...scope(app),
  group,
  version,
  kind,
  namespace,
  resourceName: name,
});

const items = <Item>(list: T.List<Item>) => list.items ?? [];

export const getApplication = (app: T.Named, refresh?: 'normal' | 'hard') =>
  get<T.Application>(v1`applications/${app.name}`, { ...scope(app), refresh });

export const watchApplication = (
  app: T.Named,
  onEvent: (event: { type: string; application: T.Application }) => void,
) => follow(v1`stream/applications`, { ...scope(app), name: app.name }, onEvent);

export const watchTree = (app: T.Named, onTree: (tree: T.Tree) => void, onRefusal: (error: Error) => void) =>
  follow(v1`stream/applications/${app.name}/resource-tree`, scope(app), onTree, onRefusal);

export const createApplication = (body: unknown) => call<T.Application>('POST', v1`applications`, { body });

export const patchApplication = (app: T.Named, patch: unknown) =>
  call<T.Application>('PATCH', v1`applications/${app.name}`, {
    body: { ...scope(app), patch: JSON.stringify(patch), patchType: 'merge' },
  });

export const deleteApplication = (app: T.Named, cascade: boolean) =>
  call('DELETE', v1`applications/${app.name}`, { query: { ...scope(app), cascade } });

export const getWhy = (app: T.Named) => get<T.Why>(v1`applications/${app.name}/why`, scope(app));

export const getPlan = (app: T.Named, request: T.PlanRequest) =>
  call<T.Plan>('POST', v1`applications/${app.name}/plan`, { body: { ...scope(app), ...request } });

export const sync = (app: T.Named, request: T.SyncRequest) =>
  call('POST', v1`applications/${app.name}/sync`, { body: { ...scope(app), ...request } });

export const rollBack = (app: T.Named, id: number, prune: boolean) =>
  call('POST', v1`applications/${app.name}/rollback`, { body: { ...scope(app), id, prune } });

export const terminate = (app: T.Named) =>
  call('DELETE', v1`applications/${app.name}/operation`, { query: scope(app) });

export const getCommit = (app: T.Named, revision: string, versionId?: number) =>
  get<T.Commit>(v1`applications/${app.name}/revisions/${revision}/metadata`, { ...scope(app), versionId });

export const getManaged = (app: T.Named, only?: T.Reference) =>
  get<T.List<T.ManagedResource>>(v1`applications/${app.name}/managed-resources`, {
    ...scope(app),
    group: only?.group,
    kind: only?.kind,
    namespace: only?.namespace,
    name: only?.name,
  }).then(items);

export const getEvents = (app: T.Named, of?: T.TreeNode) =>
  get<T.List<T.KubeEvent>>(v1`applications/${app.name}/events`, {
    ...scope(app),
    resourceName: of?.name,
    resourceNamespace: of?.namespace,
    resourceUID: of?.uid,
  }).then(items);

export const getLinks = (app: T.Named, of?: T.Reference) =>
  (of
    ? get<T.List<T.DeepLink>>(v1`applications/${app.name}/resource/links`, target(app, of))
    : get<T.List<T.DeepLink>>(v1`applications/${app.name}/links`, { namespace: app.namespace })
  ).then(items);

export async function getLive(app: T.Named, object: T.Reference) {
  const { manifest } = await get<{ manifest: string }>(v1`applications/${app.name}/resource`, target(app, object));
  return JSON.parse(manifest) as T.Json;
}

export const deleteResource = (app: T.Named, object: T.Reference) =>
  call('DELETE', v1`applications/${app.name}/resource`, { query: target(app, object) });

export const getActions = async (app: T.Named, object: T.Reference) =>
  (await get<{ actions?: T.Action[] }>(v1`applications/${app.name}/resource/actions`, target(app, object))).actions ??
  [];

export const runAction = (app: T.Named, object: T.Reference, action: string, values: Record<string, string>) =>
  call('POST', v1`applications/${app.name}/resource/actions/v2`, {
    body: {
      ...target(app, object),
      action,
      resourceActionParameters: Object.entries(values).map(([name, value]) => ({ name, value })),
    },
  });

export const readLogs = (app: T.Named, object: T.Reference, options: Query, signal: AbortSignal) =>
  read<T.LogEntry>(
    v1`applications/${app.name}/logs`,
    { ...target(app, object), version: undefined, ...options },
    signal,
  );
