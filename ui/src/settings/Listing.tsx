import { useQuery, type UseQueryOptions } from '@tanstack/react-query';
import { SearchX, type LucideIcon } from 'lucide-react';
import type { ReactNode } from 'react';
import { SearchBox } from '../kit/fields';
import { PageHead } from '../kit/PageHead';
import { Empty, Loaded } from '../kit/states';
import { Table } from '../kit/Table';
import { useQueryString } from '../lib/page';
import { compare, matcher, number } from '../lib/text';

interface Props<T> {
  title: string;
  source: UseQueryOptions<T[], Error, T[], string[]>;
  /** Also what is searched and sorted by. */
  keyOf: (row: T) => string;
  columns: Record<string, (row: T) => ReactNode>;
  empty: { icon: LucideIcon; hint: string };
  children?: ReactNode;
}

/** A page that is one searchable table. */
export function Listing<T>({ title, source, keyOf, columns, empty, children }: Props<T>) {
  const query = useQuery(source);
  const [params, change] = useQueryString();
  const search = params.get('search') ?? '';
  const matches = matcher(search);
  return (
    <div className="page">
      <PageHead title={title} marks={query.data && <span className="count">{number(query.data.length)}</span>}>
        <SearchBox label="Search" value={search} onChange={(value) => change({ search: value })} />
        {children}
      </PageHead>
      <Loaded query={query}>
        {(all) => {
          const rows = all.filter((row) => matches(keyOf(row))).sort((a, b) => compare(keyOf(a), keyOf(b)));
          if (rows.length)
            return <Table label={title} rows={rows} keyOf={keyOf} columns={columns} unnamed={['Actions']} />;
          return all.length ? (
            <Empty icon={SearchX} title="Nothing matches" />
          ) : (
            <Empty icon={empty.icon} title={`No ${title.toLowerCase()} to show`}>
              <p>{empty.hint}</p>
            </Empty>
          );
        }}
      </Loaded>
    </div>
  );
}
