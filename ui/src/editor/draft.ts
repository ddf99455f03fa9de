import type { Application, Metadata, Spec } from '../api/types';
import { fromYaml } from '../lib/yaml';
import { isMap, LAST_APPLIED, omit } from '../manifest/clean';
import { IN_CLUSTER } from '../model/application';

/** An Application as a person writes it. Fields that the form does not know travel along. */
export interface Draft {
  apiVersion: string;
  kind: string;
  metadata: Metadata;
  spec: Spec;
}

export function editablePart({ metadata, spec }: Pick<Application, 'metadata' | 'spec'>): Draft {
  const { name, namespace, labels, finalizers } = metadata;
  const annotations = omit(metadata.annotations ?? {}, LAST_APPLIED);
  return {
    apiVersion: 'argoproj.io/v1alpha1',
    kind: 'Application',
    metadata: {
      name,
      namespace,
      labels,
      annotations: Object.keys(annotations).length ? annotations : undefined,
      finalizers,
    },
    spec,
  };
}

export const blankDraft = (namespace: string) =>
  editablePart({
    metadata: { name: '', namespace },
    spec: {
      project: 'default',
      source: { repoURL: '', path: '', targetRevision: 'HEAD' },
      destination: { server: IN_CLUSTER },
    },
  });

export function parseDraft(text: string) {
  const value = fromYaml(text);
  if (!isMap(value) || value.kind !== 'Application' || !isMap(value.metadata) || !isMap(value.spec)) {
    throw new Error('This is not an Application: it needs kind: Application, metadata and spec.');
  }
  const { source, sources, destination, syncPolicy } = value.spec;
  const lists = [sources, isMap(syncPolicy) ? syncPolicy.syncOptions : null];
  if (lists.some((it) => it && !Array.isArray(it)))
    throw new Error('spec.sources and spec.syncPolicy.syncOptions must be lists.');
  if (
    [source, destination, syncPolicy].some((it) => it && !isMap(it)) ||
    (Array.isArray(sources) && !sources.every(isMap))
  ) {
    throw new Error('Each source, spec.destination and spec.syncPolicy must be maps.');
  }
  return value as unknown as Draft;
}

/** The JSON merge patch that leads from `before` to `after`, so that what others changed meanwhile stays. */
export function mergePatch(before: unknown, after: unknown): unknown {
  if (!isMap(before) || !isMap(after)) return after ?? null;
  const changed = Object.keys({ ...before, ...after }).filter(
    (key) => JSON.stringify(before[key]) !== JSON.stringify(after[key]),
  );
  // A map that goes whole would take along the keys that the editor does not show.
  const emptied = (key: string) => (key === 'annotations' ? {} : undefined);
  return Object.fromEntries(changed.map((key) => [key, mergePatch(before[key], after[key] ?? emptied(key))]));
}
