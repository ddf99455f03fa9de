import { useQuery } from '@tanstack/react-query';
import { Info, ScrollText, TriangleAlert } from 'lucide-react';
import { getEvents } from '../api/applications';
import type { KubeEvent, TreeNode } from '../api/types';
import { look, Mark } from '../kit/marks';
import { Empty, Loaded } from '../kit/states';
import { Table } from '../kit/Table';
import { Ago } from '../kit/values';
import { compare } from '../lib/text';
import { useCurrent } from './context';

const timeOf = (event: KubeEvent) => event.lastTimestamp ?? event.eventTime ?? event.metadata.creationTimestamp ?? '';

/** The events of one object, or else of the application. */
export function Events({ of }: { of?: TreeNode }) {
  const { id, derived } = useCurrent();
  const query = useQuery({
    queryKey: [...derived, 'events', of?.uid],
    queryFn: () => getEvents(id, of),
    refetchInterval: 5000,
  });
  return (
    <Loaded query={query}>
      {(events) =>
        events.length ? (
          <Table
            label="Events"
            rows={events.toReversed().sort((a, b) => compare(timeOf(b), timeOf(a)))}
            keyOf={(event) => event.metadata.name}
            columns={{
              Reason: ({ type, reason }) => (
                <Mark
                  of={type === 'Warning' ? look('warn', TriangleAlert, 'Warning') : look('plain', Info, 'Normal')}
                  label={reason}
                  tip={type}
                />
              ),
              Message: ({ message }) => <span className="prose">{message}</span>,
              Times: ({ count }) => count ?? 1,
              Last: (event) => <Ago time={timeOf(event)} />,
            }}
          />
        ) : (
          <Empty icon={ScrollText} title="No events">
            <p>Kubernetes usually forgets them after an hour.</p>
          </Empty>
        )
      }
    </Loaded>
  );
}
