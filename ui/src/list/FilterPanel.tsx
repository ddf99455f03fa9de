import { useState } from 'react';
import { Check, Field, SearchBox } from '../kit/fields';
import { Mark } from '../kit/marks';
import { toggled } from '../lib/collections';
import { compare, matcher, number } from '../lib/text';
import type { CountedFacet } from './filters';

const MOST_VALUES = 6;

type Change = (changes: Record<string, string>) => void;

function FacetGroup({ facet: { key, label, looks, wanted, counts }, change }: { facet: CountedFacet; change: Change }) {
  const [search, setSearch] = useState('');
  const matches = matcher(search);
  const commonest = () =>
    [...counts]
      .filter(([value]) => matches(value))
      .sort(([a, x], [b, y]) => y - x || compare(a, b))
      .slice(0, MOST_VALUES)
      .map(([value]) => value);
  const offered = looks ? Object.keys(looks).filter((value) => counts.has(value)) : commonest();
  const values = [...new Set([...offered, ...wanted])];
  if (!values.length && !search) return null;
  return (
    <fieldset>
      <legend>{label}</legend>
      {(search || (!looks && counts.size > MOST_VALUES)) && (
        <SearchBox label={`Find a ${label.toLowerCase()}`} value={search} onChange={setSearch} />
      )}
      {values.map((value) => (
        <Check
          key={value}
          checked={wanted.includes(value)}
          onChange={() => change({ [key]: [...toggled(wanted, value)].join(',') })}
        >
          <span className="clip grow">{looks?.[value] ? <Mark of={looks[value]} /> : value}</span>
          <span className="muted figure">{number(counts.get(value) ?? 0)}</span>
        </Check>
      ))}
    </fieldset>
  );
}

export function FilterPanel({ facets, labels, change }: { facets: CountedFacet[]; labels: string; change: Change }) {
  return (
    <aside className="filters" aria-label="Filters">
      {facets.map((facet) => (
        <FacetGroup key={facet.key} facet={facet} change={change} />
      ))}
      <Field
        label="Labels"
        placeholder="team=shop, tier!=db"
        value={labels}
        onChange={(value) => change({ labels: value })}
      />
    </aside>
  );
}
