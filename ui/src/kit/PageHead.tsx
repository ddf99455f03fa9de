import { ChevronRight } from 'lucide-react';
import type { ReactNode } from 'react';
import { Link } from 'wouter';
import { useTitle } from '../lib/page';

interface Props {
  title: string;
  parent?: { label: string; href: string };
  /** Stands beside the title. */
  marks?: ReactNode;
  children?: ReactNode;
}

export function PageHead({ title, parent, marks, children }: Props) {
  useTitle(title);
  return (
    <div className="page-head">
      {parent && (
        <>
          <Link className="crumb" href={parent.href}>
            {parent.label}
          </Link>
          <ChevronRight className="muted" />
        </>
      )}
      <h1 className="clip">{title}</h1>
      {marks}
      <div className="row push">{children}</div>
    </div>
  );
}
