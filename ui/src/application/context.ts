import { createContext, use } from 'react';
import { useDenialOfAll } from '../api/rights';
import { rbacName, useSession } from '../api/session';
import type { Application, Named, Reference } from '../api/types';
import { isBusy } from '../model/application';
import type { Resource } from '../model/resources';

export interface Current {
  app: Application;
  id: Named;
  resources: Resource[];
  /** The start of the key of each query that a change of the application makes stale. */
  derived: string[];
  /** Opens an object's details. */
  inspect: (object: Reference) => void;
  /** Opens the plan for these objects, or for all. */
  planSync: (only?: Reference[]) => void;
}

export const CurrentContext = createContext<Current | undefined>(undefined);

/** The application whose page this is. */
export function useCurrent() {
  const current = use(CurrentContext);
  if (!current) throw new Error('useCurrent needs an application page around it');
  return current;
}

/** Why the user may take none of these actions on the application. */
export function useAppDenial(actions: string[], resource = 'applications') {
  const { app } = useCurrent();
  const subresource = rbacName(useSession().settings, app.metadata, app.spec.project);
  return useDenialOfAll(actions.map((action) => ({ resource, action, subresource })));
}

/** Why no sync or rollback can be started now. */
export function useSyncObstacle() {
  const { app } = useCurrent();
  const denial = useAppDenial(['sync']);
  if (denial) return denial;
  if (app.metadata.deletionTimestamp) return 'The application is being deleted.';
  return isBusy(app) && 'A sync is running.';
}
