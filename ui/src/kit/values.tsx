import { ExternalLink } from 'lucide-react';
import { useState, type ReactNode } from 'react';
import type { Reference } from '../api/types';
import { createStore, useStore } from '../lib/store';
import { duration, number, shortRevision } from '../lib/text';
import { Button } from './Button';
import { KindIcon } from './KindIcon';

const clock = createStore(Date.now());
setInterval(() => clock.set(Date.now()), 10_000);

export function Ago({ time, otherwise }: { time?: string | null; otherwise?: string }) {
  const now = useStore(clock);
  if (!time) return otherwise;
  const elapsed = now - Date.parse(time);
  return (
    <time dateTime={time} data-tip={new Date(time).toString()}>
      {elapsed < 60_000 ? 'just now' : `${duration(elapsed)} ago`}
    </time>
  );
}

export const Revisions = ({ of }: { of: string[] }) => (
  <code className="revision" data-tip={of.join('\n')}>
    {of.filter(Boolean).map(shortRevision).join(', ') || 'none'}
  </code>
);

/** A link if the address is http(s), and otherwise plain text: others write these addresses. */
export function OuterLink({ url, children = url }: { url: string; children?: ReactNode }) {
  if (!/^https?:\/\/\S+$/i.test(url)) return <span>{children}</span>;
  return (
    <a className="outer" href={url} target="_blank" rel="noreferrer">
      {children}
      <ExternalLink />
    </a>
  );
}

export const ObjectName = ({ of }: { of: Reference }) => (
  <span className="object-name">
    <KindIcon kind={of.kind} />
    <span className="muted">{of.kind}</span> <strong>{of.name}</strong>{' '}
    {of.namespace && <span className="muted">in {of.namespace}</span>}
  </span>
);

export const Chips = ({ of }: { of: string[] }) => (
  <span className="chips">
    {of.map((text, index) => (
      <span key={index} className="chip">
        {text}
      </span>
    ))}
  </span>
);

/** Chips as a value of `Facts`, which leaves out an empty one. */
export const chips = (texts?: string[]) => (texts?.length ? <Chips of={texts} /> : undefined);

export const labelChips = (labels: Record<string, string> = {}) =>
  chips(Object.entries(labels).map((it) => it.join('=')));

/** Labelled values. Those that are empty are left out. */
export function Facts({ of, layout = 'rows' }: { of: [string, ReactNode][]; layout?: 'rows' | 'strip' }) {
  return (
    <dl className={`facts-${layout}`}>
      {of.map(([label, value], index) =>
        value ? (
          <div key={index}>
            <dt>{label}</dt>
            <dd>{value}</dd>
          </div>
        ) : null,
      )}
    </dl>
  );
}

/** The first `step` of a list that may be very long, and a button for more. */
export function useFirst<T>(items: T[], step: number) {
  const [limit, setLimit] = useState(step);
  const more = items.length > limit && (
    <div className="more">
      <Button look="quiet" onClick={() => setLimit(limit * 4)}>
        Show more ({number(items.length - limit)} left)
      </Button>
    </div>
  );
  return [items.slice(0, limit), more] as const;
}
