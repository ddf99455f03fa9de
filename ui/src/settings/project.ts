import type { Project } from '../api/types';
import { clusterName, placeName } from '../model/application';

export const destinationsOf = ({ spec }: Project) =>
  (spec.destinations ?? []).map((it) => placeName(clusterName(it), it.namespace));
