import { useMemo, useState } from 'react';
import type { Json } from '../api/types';
import { useFirst } from '../kit/values';
import { plural } from '../lib/text';
import { toYaml } from '../lib/yaml';
import { YamlLine } from './Manifest';
import { foldPairs, pairLines, type Side } from './pairs';

function Half({ side, sign }: { side?: Side; sign?: '−' | '+' }) {
  const style = !side ? 'void' : sign === '+' ? 'added' : sign ? 'removed' : '';
  return (
    <>
      <td className={`gutter ${style}`}>{side && `${side.number} ${sign ?? ' '}`}</td>
      <td className={style}>{side && <YamlLine text={side.text} />}</td>
    </>
  );
}

export function SideBySide({ before, after }: { before: Json; after: Json }) {
  const [left, right] = [toYaml(before), toYaml(after)];
  const pairs = useMemo(() => pairLines(left, right), [left, right]);
  const [whole, setWhole] = useState(false);
  const [rows, more] = useFirst(whole ? pairs : foldPairs(pairs), 400);
  return (
    <>
      <table className="diff code">
        <colgroup>
          <col className="gutter" />
          <col />
          <col className="gutter" />
          <col />
        </colgroup>
        <thead>
          <tr>
            <th colSpan={2}>In the cluster</th>
            <th colSpan={2}>After a sync</th>
          </tr>
        </thead>
        <tbody>
          {rows.map((row, index) => (
            <tr key={index}>
              {typeof row === 'number' ? (
                <td colSpan={4} className="folded">
                  <button type="button" className="link" onClick={() => setWhole(true)}>
                    {plural(row, 'unchanged line')}
                  </button>
                </td>
              ) : (
                <>
                  <Half side={row.left} sign={row.changed ? '−' : undefined} />
                  <Half side={row.right} sign={row.changed ? '+' : undefined} />
                </>
              )}
            </tr>
          ))}
        </tbody>
      </table>
      {more}
    </>
  );
}
