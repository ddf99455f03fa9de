import { ChevronsDownUp, ChevronsUpDown } from 'lucide-react';
import { useLayoutEffect, useMemo, useRef, useState, type KeyboardEvent } from 'react';
import { useCurrent } from '../application/context';
import { Button } from '../kit/Button';
import { useSize } from '../lib/page';
import type { Resource } from '../model/resources';
import { elbow } from './edges';
import { GraphNode } from './GraphNode';
import { grow, place, type Placed } from './layout';

const HEIGHT = 46;
const PITCH = 54;
const GAP = 36;
const MARGIN = 16;

/** The application's objects as a tree from left to right. Only what is in view is drawn. */
export function Graph({ shown }: { shown: Resource[] }) {
  const { resources, inspect } = useCurrent();
  const scroller = useRef<HTMLDivElement>(null);
  const size = useSize(scroller);
  const [firstRow, setFirstRow] = useState(0);
  const [folding, setFolding] = useState<{ all?: boolean; each: Map<string, boolean> }>({ each: new Map() });
  const [focusKey, setFocusKey] = useState('');
  const moved = useRef(false);

  const root = useMemo(() => grow(resources, shown), [resources, shown]);
  const { nodes, rows, columns } = useMemo(
    () => place(root, (key, atFirst) => !key || (folding.each.get(key) ?? folding.all ?? atFirst)),
    [root, folding],
  );
  const focused = nodes.find((node) => node.key === focusKey) ?? nodes[0];
  useLayoutEffect(() => {
    if (moved.current) scroller.current?.querySelector<HTMLElement>('[tabindex="0"]')?.focus();
    moved.current = false;
  });

  const width = Math.round(Math.max(200, Math.min(310, (size.width - 2 * MARGIN + GAP) / columns - GAP)));
  const left = (node: Placed) => MARGIN + node.column * (width + GAP);
  const top = (node: Placed) => MARGIN + node.row * PITCH;
  const [from, to] = [firstRow - 6, firstRow + size.height / PITCH + 6];
  const drawn = nodes.filter((node) => (node.row >= from && node.row <= to) || node === focused);
  // Below the view, one edge of each parent is enough to draw its trunk.
  const trunks = new Map(
    nodes.filter((node) => node.row > to && node.parent && node.parent.row <= to).map((node) => [node.parent, node]),
  );
  const edges = [...drawn, ...trunks.values()].map((node) =>
    node.parent
      ? elbow(left(node.parent) + width, top(node.parent) + HEIGHT / 2, left(node), top(node) + HEIGHT / 2)
      : '',
  );

  const fold = (node: Placed) => setFolding({ ...folding, each: new Map(folding.each).set(node.key, !node.open) });
  const activate = (node: Placed) => (node.resource ? inspect(node.resource.ref) : fold(node));
  const onKeyDown = (event: KeyboardEvent) => {
    if (!focused) return;
    const index = nodes.indexOf(focused);
    const go = (node?: Placed) => {
      moved.current = node !== undefined && node !== focused;
      if (node) setFocusKey(node.key);
    };
    const action = {
      ArrowDown: () => go(nodes.find((node) => node.row > focused.row && node.column <= focused.column)),
      ArrowUp: () => go(nodes.findLast((node) => node.row < focused.row && node.column <= focused.column)),
      ArrowRight: () => (focused.open ? go(nodes[index + 1]) : fold(focused)),
      ArrowLeft: () => (focused.open && focused.parent ? fold(focused) : go(focused.parent)),
      Home: () => go(nodes[0]),
      End: () => go(nodes.at(-1)),
      Enter: () => activate(focused),
      ' ': () => activate(focused),
    }[event.key];
    if (!action) return;
    event.preventDefault();
    action();
  };

  const extent = { width: 2 * MARGIN + columns * (width + GAP) - GAP, height: 2 * MARGIN + rows * PITCH };
  return (
    <div className="graph card">
      <div
        ref={scroller}
        className="canvas"
        onScroll={(event) => setFirstRow(Math.floor(event.currentTarget.scrollTop / PITCH))}
      >
        <svg className="edges" aria-hidden {...extent}>
          <path d={edges.join('')} />
        </svg>
        <div role="tree" aria-label="Resource graph" onKeyDown={onKeyDown}>
          {drawn.map((node) => (
            <GraphNode
              key={node.key}
              node={node}
              box={{ left: left(node), top: top(node), width, height: HEIGHT }}
              focused={node === focused}
              onFocus={() => setFocusKey(node.key)}
              onActivate={() => activate(node)}
              onFold={() => fold(node)}
            />
          ))}
        </div>
      </div>
      <div className="graph-tools row">
        <Button icon={ChevronsUpDown} label="Expand all" onClick={() => setFolding({ all: true, each: new Map() })} />
        <Button
          icon={ChevronsDownUp}
          label="Collapse all"
          onClick={() => setFolding({ all: false, each: new Map() })}
        />
      </div>
    </div>
  );
}
