import { useVirtualizer } from '@tanstack/react-virtual';
import { useRef, type KeyboardEvent } from 'react';
import { idOf } from '../api/summaries';
import type { Summary } from '../api/types';
import { toggled } from '../lib/collections';
import { useSize } from '../lib/page';
import { Cells, COLUMNS, Tile } from './items';

const ROW_HEIGHT = 48;
const TILE = { width: 290, height: 186 };

interface Props {
  apps: Summary[];
  tiles: boolean;
  selection: Set<string>;
  onSelection: (selection: Set<string>) => void;
}

/** Up and down move between the applications' links. */
function moveFocus(event: KeyboardEvent<HTMLElement>, across: number) {
  const step = { ArrowDown: across, ArrowUp: -across, ArrowRight: 1, ArrowLeft: -1 }[event.key];
  const links = [...event.currentTarget.querySelectorAll<HTMLElement>('.item-name')];
  const index = links.findIndex((link) => link === event.target);
  if (!step || index < 0) return;
  event.preventDefault();
  links[index + step]?.focus();
}

/** Rows or tiles, of which only those in view exist. */
export function VirtualList({ apps, tiles, selection, onSelection }: Props) {
  const scroller = useRef<HTMLDivElement>(null);
  const { width } = useSize(scroller);
  const across = tiles ? Math.max(1, Math.floor(width / TILE.width)) : 1;
  const virtual = useVirtualizer({
    count: Math.ceil(apps.length / across),
    getScrollElement: () => scroller.current,
    estimateSize: () => (tiles ? TILE.height : ROW_HEIGHT),
    overscan: tiles ? 2 : 6,
  });
  const propsOf = (app: Summary) => ({
    app,
    selected: selection.has(idOf(app)),
    onSelect: () => onSelection(toggled(selection, idOf(app))),
  });
  const all = selection.size > 0 && apps.every((app) => selection.has(idOf(app)));
  const height = virtual.getTotalSize();

  if (tiles) {
    return (
      <div ref={scroller} className="tiles" onKeyDown={(event) => moveFocus(event, across)}>
        <div role="list" aria-label="Applications" className="virtual" style={{ height }}>
          {virtual.getVirtualItems().map(({ index, start, size }) => (
            <div
              key={index}
              className="tile-row"
              style={{ top: start, height: size, gridTemplateColumns: `repeat(${across}, minmax(0, 1fr))` }}
            >
              {apps.slice(index * across, (index + 1) * across).map((app) => (
                <Tile key={idOf(app)} {...propsOf(app)} />
              ))}
            </div>
          ))}
        </div>
      </div>
    );
  }
  return (
    <div
      ref={scroller}
      role="table"
      aria-label="Applications"
      aria-rowcount={apps.length + 1}
      className="rows card"
      onKeyDown={(event) => moveFocus(event, 1)}
    >
      <div role="row" aria-rowindex={1} className="app-row heading">
        <div role="columnheader">
          <label className="selector">
            <span className="unseen">Select all</span>
            <input type="checkbox" checked={all} onChange={() => onSelection(new Set(all ? [] : apps.map(idOf)))} />
          </label>
        </div>
        {COLUMNS.map((name) => (
          <div key={name} role="columnheader">
            {name}
          </div>
        ))}
      </div>
      <div role="rowgroup" className="virtual" style={{ height }}>
        {virtual.getVirtualItems().map(({ index, start, size }) => {
          const app = apps[index];
          return (
            app && (
              <div
                key={idOf(app)}
                role="row"
                aria-rowindex={index + 2}
                className="app-row"
                data-selected={selection.has(idOf(app))}
                style={{ top: start, height: size }}
              >
                <Cells {...propsOf(app)} />
              </div>
            )
          );
        })}
      </div>
    </div>
  );
}
