import type { ReactNode } from 'react';
import { useFirst } from './values';

interface Props<T> {
  label: string;
  rows: T[];
  keyOf: (row: T) => string;
  columns: Record<string, (row: T) => ReactNode>;
  /** Columns whose heading only a screen reader needs. */
  unnamed?: string[];
}

export function Table<T>({ label, rows, keyOf, columns, unnamed }: Props<T>) {
  const [shown, more] = useFirst(rows, 100);
  return (
    <div className="card">
      <table className="table" aria-label={label}>
        <thead>
          <tr>
            {Object.keys(columns).map((name) => (
              <th key={name} className={unnamed?.includes(name) ? 'tight' : undefined}>
                {unnamed?.includes(name) ? <span className="unseen">{name}</span> : name}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {shown.map((row) => (
            <tr key={keyOf(row)}>
              {Object.entries(columns).map(([name, cell]) => (
                <td key={name}>{cell(row)}</td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
      {more}
    </div>
  );
}
