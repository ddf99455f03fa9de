import { useQuery } from '@tanstack/react-query';
import { History as HistoryIcon, Undo2 } from 'lucide-react';
import { useState } from 'react';
import { getCommit } from '../api/applications';
import type { HistoryEntry } from '../api/types';
import { Button } from '../kit/Button';
import { Empty } from '../kit/states';
import { Table } from '../kit/Table';
import { Ago, Revisions } from '../kit/values';
import { automationOf, initiatorName, revisionsOf, sourcesOf } from '../model/application';
import { RollbackDialog } from '../plan/RollbackDialog';
import { useCurrent, useSyncObstacle } from './context';

function CommitLine({ entry }: { entry: HistoryEntry }) {
  const { id } = useCurrent();
  const [source] = sourcesOf(entry);
  const [revision = ''] = revisionsOf(entry);
  const { data } = useQuery({
    queryKey: ['commit', source?.repoURL, revision],
    queryFn: () => getCommit(id, revision, entry.id ?? 0),
    enabled: /^[0-9a-f]{40,}$/.test(revision),
    staleTime: Infinity,
  });
  return (
    <span className="two-lines">
      <span className="prose">{data?.message?.split('\n', 1)[0] ?? source?.chart}</span>
      <small>{data?.author}</small>
    </span>
  );
}

export function History({ onStarted }: { onStarted: () => void }) {
  const { app } = useCurrent();
  const [chosen, setChosen] = useState<HistoryEntry>();
  const entries = app.status?.history?.toReversed() ?? [];
  const obstacle =
    useSyncObstacle() ||
    (automationOf(app) &&
      'Automated sync would undo a rollback. Revert the commit in Git, or turn automated sync off.');
  if (!entries.length) {
    return (
      <Empty icon={HistoryIcon} title="No history yet">
        <p>Each complete sync that succeeds is listed here, and can be rolled back to.</p>
      </Empty>
    );
  }
  return (
    <>
      <Table
        label="History"
        rows={entries}
        keyOf={(entry) => String(entry.id ?? 0)}
        unnamed={['Actions']}
        columns={{
          Id: (entry) => entry.id ?? 0,
          Revision: (entry) => <Revisions of={revisionsOf(entry)} />,
          Commit: (entry) => <CommitLine entry={entry} />,
          Deployed: (entry) => <Ago time={entry.deployedAt} />,
          By: (entry) => initiatorName(entry.initiatedBy),
          Actions: (entry) => (
            <Button icon={Undo2} blocked={obstacle} onClick={() => setChosen(entry)}>
              Roll back…
            </Button>
          ),
        }}
      />
      {chosen && <RollbackDialog entry={chosen} onClose={() => setChosen(undefined)} onStarted={onStarted} />}
    </>
  );
}
