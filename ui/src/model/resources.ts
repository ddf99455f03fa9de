import type { Health, Reference, ResourceStatus, Tree, TreeNode } from '../api/types';
import { compare } from '../lib/text';
import { keyOf } from './application';

/** How an object relates to Git. Something that a controller made has none. */
export type Standing = 'synced' | 'outOfSync' | 'unknown' | 'prunable' | 'kept' | 'ignored' | 'hook' | 'orphaned';

/** One object of an application: declared, live, or both. */
export interface Resource {
  key: string;
  ref: Reference;
  status?: ResourceStatus;
  live?: TreeNode;
  health?: Health;
  standing?: Standing;
  /** The key of its owner, if that belongs to the application. */
  parent?: string;
}

function standingOf(status: ResourceStatus): Standing {
  if (status.hook) return 'hook';
  if (status.pruningDisabled) return 'kept';
  if (isIgnored(status)) return 'ignored';
  if (status.requiresPruning) return 'prunable';
  return status.status === 'Synced' ? 'synced' : status.status === 'OutOfSync' ? 'outOfSync' : 'unknown';
}

export const isIgnored = (status?: ResourceStatus) => Boolean(status?.ignoreExtraneous && status.extraneous);

/** Why a leftover is shown as it is. */
export function leftoverReason(status?: ResourceStatus) {
  if (!status) return undefined;
  const fate = status.pruningDisabled
    ? 'No sync deletes it.'
    : status.requiresPruning
      ? 'Only a sync with pruning deletes it.'
      : undefined;
  const ignored = isIgnored(status) ? ' IgnoreExtraneous keeps it from making the application OutOfSync.' : '';
  return fate || ignored ? `Not in Git.${ignored} ${fate ?? ''}`.trim() : undefined;
}

export const isUnhealthy = ({ health }: Resource) => Boolean(health?.status && health.status !== 'Healthy');

export const isDrifted = ({ standing }: Resource) =>
  standing === 'outOfSync' || standing === 'prunable' || standing === 'unknown';

export const RESOURCE_FILTERS = {
  unhealthy: { label: 'Not healthy', test: isUnhealthy },
  drifted: { label: 'Out of sync', test: isDrifted },
  kept: { label: 'Kept', test: (it: Resource) => it.standing === 'kept' },
  ignored: { label: 'Ignored', test: (it: Resource) => isIgnored(it.status) },
  orphaned: { label: 'Orphaned', test: (it: Resource) => it.standing === 'orphaned' },
};

const referenceOf = ({ group, version, kind, namespace, name }: Reference) => ({
  group,
  version,
  kind,
  namespace,
  name,
});

/** Joins what the status declares with what the tree has found, ordered by kind and name. */
export function joinResources(statuses: ResourceStatus[], tree: Tree): Resource[] {
  const all = new Map<string, Resource>();
  for (const status of statuses) {
    const key = keyOf(status);
    all.set(key, { key, ref: referenceOf(status), status, health: status.health, standing: standingOf(status) });
  }
  const add = (live: TreeNode, standing?: Standing) => {
    const key = keyOf(live);
    const known = all.get(key);
    // The tree also has a node, without a uid, for what is declared and absent.
    all.set(key, {
      key,
      ref: referenceOf(live),
      standing,
      ...known,
      live: live.uid ? live : undefined,
      health: live.health ?? known?.health,
    });
  };
  for (const node of tree.orphanedNodes ?? []) add(node, 'orphaned');
  for (const node of tree.nodes ?? []) add(node);
  for (const resource of all.values()) {
    // An owner of the whole cluster may be named with its child's namespace.
    const owners = resource.live?.parentRefs?.flatMap((it) => [keyOf(it), keyOf({ ...it, namespace: '' })]);
    resource.parent = owners?.find((key) => key !== resource.key && all.has(key));
  }
  return [...all.values()].sort((a, b) => compare(a.ref.kind, b.ref.kind) || compare(a.ref.name, b.ref.name));
}
