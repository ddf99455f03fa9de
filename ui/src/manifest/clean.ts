import type { Json, ManagedResource } from '../api/types';

export const LAST_APPLIED = 'kubectl.kubernetes.io/last-applied-configuration';

export const isMap = (value: unknown): value is Record<string, Json> =>
  typeof value === 'object' && value !== null && !Array.isArray(value);

export const omit = <T>(map: Record<string, T>, ...keys: string[]) =>
  Object.fromEntries(Object.entries(map).filter(([key]) => !keys.includes(key)));

/** An object without the records that only programs read. */
export function readable(object: Json): Json {
  if (!isMap(object) || !isMap(object.metadata)) return object;
  const annotations = isMap(object.metadata.annotations) ? omit(object.metadata.annotations, LAST_APPLIED) : {};
  const empty = Object.keys(annotations).length ? [] : ['annotations'];
  return { ...object, metadata: omit({ ...object.metadata, annotations }, 'managedFields', ...empty) };
}

export const parseState = (text?: string) => JSON.parse(text || 'null') as Json;

/** An object as it is and as a sync would leave it. */
export function statesOf(item: ManagedResource) {
  const comparable = (text?: string) => {
    const object = readable(parseState(text));
    return isMap(object) ? omit(object, 'status') : null;
  };
  return [comparable(item.normalizedLiveState), comparable(item.predictedLiveState)] as const;
}
