import { CircleX, Info, LoaderCircle, TriangleAlert, type LucideIcon } from 'lucide-react';
import type { ReactNode } from 'react';
import { messageOf } from '../api/http';
import { capitalised } from '../lib/text';

interface EmptyProps {
  icon: LucideIcon;
  title: string;
  /** It is all that the page has. */
  alone?: boolean;
  children?: ReactNode;
}

export function Empty({ icon: Icon, title, alone, children }: EmptyProps) {
  return (
    <div className="empty">
      <Icon />
      {alone ? <h1>{title}</h1> : <h2>{title}</h2>}
      {children}
    </div>
  );
}

const NOTICE_ICONS = { info: Info, warn: TriangleAlert, bad: CircleX };

export function Notice({
  tone,
  action,
  children,
}: {
  tone: keyof typeof NOTICE_ICONS;
  action?: ReactNode;
  children: ReactNode;
}) {
  const Icon = NOTICE_ICONS[tone];
  return (
    <div className="notice" data-tone={tone} role={tone === 'bad' ? 'alert' : undefined}>
      <Icon />
      <div className="grow prose">{children}</div>
      {action}
    </div>
  );
}

export const Failure = ({ error }: { error: unknown }) => <Notice tone="bad">{capitalised(messageOf(error))}</Notice>;

export const Loading = ({ what = 'Loading' }: { what?: string }) => (
  <div className="loading" aria-busy>
    <LoaderCircle className="spin" />
    {what}…
  </div>
);

interface LoadedProps<T> {
  query: { data?: T; error?: Error | null };
  children: (data: T) => ReactNode;
}

/** A query's data once there is any, and until then its progress or its failure. */
export function Loaded<T>({ query, children }: LoadedProps<T>) {
  if (query.data !== undefined) return children(query.data);
  return query.error ? <Failure error={query.error} /> : <Loading />;
}
