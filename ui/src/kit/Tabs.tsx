import { useId, type KeyboardEvent, type ReactNode } from 'react';

export interface Tab {
  id: string;
  label: string;
  badge?: ReactNode;
  content: ReactNode;
}

interface Props {
  label: string;
  tabs: (Tab | false | undefined)[];
  /** The first tab is shown if none has this id. */
  current: string | null;
  onChange: (id: string) => void;
}

export function Tabs({ label, tabs: offered, current, onChange }: Props) {
  const prefix = useId();
  const tabs = offered.filter((tab) => tab !== false && tab !== undefined);
  const index = Math.max(
    0,
    tabs.findIndex((tab) => tab.id === current),
  );
  const onKeyDown = (event: KeyboardEvent) => {
    const to = { ArrowLeft: index - 1, ArrowRight: (index + 1) % tabs.length, Home: 0, End: -1 }[event.key];
    const tab = to === undefined ? undefined : tabs.at(to);
    if (!tab) return;
    event.preventDefault();
    onChange(tab.id);
    document.getElementById(prefix + tab.id)?.focus();
  };
  const shown = tabs[index];
  return (
    <>
      <div className="tabs" role="tablist" aria-label={label} onKeyDown={onKeyDown}>
        {tabs.map((tab) => (
          <button
            key={tab.id}
            id={prefix + tab.id}
            type="button"
            role="tab"
            aria-selected={tab === shown}
            tabIndex={tab === shown ? 0 : -1}
            onClick={() => onChange(tab.id)}
          >
            {tab.label}
            {tab.badge ? <span className="count">{tab.badge}</span> : null}
          </button>
        ))}
      </div>
      {shown && (
        <div key={shown.id} className="tab-panel" role="tabpanel" aria-labelledby={prefix + shown.id} tabIndex={0}>
          {shown.content}
        </div>
      )}
    </>
  );
}
