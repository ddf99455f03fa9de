import { useId, useState } from 'react';
import { useLocation } from 'wouter';
import { idOf, useSummaries } from '../api/summaries';
import type { Summary } from '../api/types';
import { Dialog } from '../kit/Dialog';
import { SearchBox } from '../kit/fields';
import { HealthMark, SyncMark } from '../kit/marks';
import { matcher } from '../lib/text';
import { applicationPath } from '../model/application';

/** Opens an application by a part of its name. */
export function Jump({ onClose }: { onClose: () => void }) {
  const all = useSummaries().data;
  const [search, setSearch] = useState('');
  const [index, setIndex] = useState(0);
  const [, navigate] = useLocation();
  const id = useId();
  const matches = matcher(search);
  const found = (all ?? [])
    .filter((it) => matches(it.name))
    .sort((a, b) => (search ? a.name.length - b.name.length : 0))
    .slice(0, 8);
  const open = (app?: Summary) => {
    if (!app) return;
    onClose();
    navigate(applicationPath(app));
  };
  return (
    <Dialog title="Go to an application" onClose={onClose}>
      <SearchBox
        label="Name"
        data-autofocus
        role="combobox"
        aria-expanded={found.length > 0}
        aria-controls={id}
        aria-activedescendant={found[index] && `${id}${index}`}
        value={search}
        onChange={(value) => {
          setSearch(value);
          setIndex(0);
        }}
        onKeyDown={(event) => {
          const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
          if (step && found.length) setIndex((index + step + found.length) % found.length);
          else if (event.key === 'Enter') open(found[index]);
          else return;
          event.preventDefault();
        }}
      />
      <div id={id} className="options" role="listbox" aria-label="Applications" hidden={!found.length}>
        {found.map((app, at) => (
          <div key={idOf(app)} id={`${id}${at}`} role="option" aria-selected={at === index} onClick={() => open(app)}>
            <strong className="clip">{app.name}</strong>
            <span className="muted grow">{app.project}</span>
            <HealthMark code={app.health} shape="icon" />
            <SyncMark code={app.sync} shape="icon" />
          </div>
        ))}
      </div>
      {all && !found.length && <p className="muted">No application has such a name.</p>}
    </Dialog>
  );
}
