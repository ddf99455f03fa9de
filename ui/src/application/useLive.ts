import { useQuery } from '@tanstack/react-query';
import { useEffect, useMemo, useState } from 'react';
import { getApplication, watchApplication, watchTree } from '../api/applications';
import { isDenied } from '../api/http';
import { queries } from '../api/queries';
import type { Application, Named, Tree } from '../api/types';

/** Follows an application and its tree, and has the queries under `derived` run again when either changes. */
export function useLive(id: Named) {
  const derived = useMemo(() => ['derived', id.namespace, id.name], [id]);
  // A watch is silent about what is missing; this says so, also after a lost connection.
  const fetched = useQuery({ queryKey: ['application', id], queryFn: () => getApplication(id), gcTime: 0 });
  const [event, setEvent] = useState<{ type: string; application: Application; at: number }>();
  const [tree, setTree] = useState<{ data?: Tree; error?: Error }>({});
  const [deletions, setDeletions] = useState(0);
  const deleted = event?.type === 'DELETED';
  const gone = deleted || (isDenied(fetched.error) && fetched.errorUpdatedAt > (event?.at ?? 0));

  useEffect(
    () =>
      watchApplication(id, (news) => {
        setEvent({ ...news, at: Date.now() });
        if (news.type === 'DELETED') setDeletions((count) => count + 1);
      }),
    [id],
  );
  // The tree's stream ends with its application, and a set may make another of that name at once.
  useEffect(
    () =>
      gone
        ? undefined
        : watchTree(
            id,
            (data) => setTree({ data }),
            (error) => setTree({ error }),
          ),
    [id, gone, deletions],
  );
  useEffect(() => {
    const timer = setTimeout(
      () => void queries.invalidateQueries({ queryKey: derived }, { cancelRefetch: false }),
      200,
    );
    return () => clearTimeout(timer);
  }, [derived, event, tree]);

  return { data: event?.application ?? fetched.data, error: fetched.error, gone, deleted, tree, derived };
}
