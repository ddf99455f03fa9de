import type { Project } from '../api/types';
import { clusterName } from '../model/application';

export const destinationsOf = ({ spec }: Project) =>
  (spec.destinations ?? []).map((it) => `${clusterName(it)} · ${it.namespace ?? ''}`);
