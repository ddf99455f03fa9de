import { Workflow } from 'lucide-react';
import { Link as Anchor } from 'wouter';
import { NodeFace } from '../graph/GraphNode';
import { HealthMark, SyncMark } from '../kit/marks';
import { Empty } from '../kit/states';
import { applicationPath } from '../model/application';
import type { Link } from './chains';

const BOX = { width: 230, height: 46 };
const left = (link: Link) => 16 + link.column * (BOX.width + 72);
const top = (link: Link) => 16 + link.row * (BOX.height + 16);
const nameOf = (link: Link) => link.id.slice(link.id.indexOf('/') + 1);

/** An arrow from what must be ready to what waits for it. A curve that skips columns sags, to pass between their cards. */
function arrow(from: Link, to: Link) {
  const [x1, y1, x2, y2] = [left(from) + BOX.width, top(from) + BOX.height / 2, left(to), top(to) + BOX.height / 2];
  const sag = to.column - from.column === 1 ? 0 : 44;
  return `M${x1} ${y1}C${x1 + 40} ${y1 + sag} ${x2 - 40} ${y2 + sag} ${x2 - 2} ${y2}m-6 -4l6 4l-6 4`;
}

export function Chain({ links, current }: { links: Link[]; current?: string }) {
  const width = Math.max(...links.map(left)) + BOX.width + 16;
  const height = Math.max(...links.map(top)) + BOX.height + 24;
  return (
    <div className="card canvas">
      <svg className="edges" aria-hidden width={width} height={height}>
        <path d={links.flatMap((link) => link.needs.map((need) => arrow(need, link))).join('')} />
      </svg>
      {links.map((link) => {
        const { app, id, needs } = link;
        const style = { ...BOX, left: left(link), top: top(link) };
        const note = needs.length ? `After ${needs.map(nameOf).join(', ')}` : undefined;
        return app ? (
          <Anchor
            key={id}
            className="node"
            style={style}
            href={applicationPath(app)}
            aria-current={id === current || undefined}
            aria-description={note}
            data-tip={note}
          >
            <NodeFace kind="Application" name={app.name}>
              <HealthMark code={app.health} shape="icon" />
              <SyncMark code={app.sync} shape="icon" />
            </NodeFace>
          </Anchor>
        ) : (
          <div key={id} className="node absent" style={style} data-tip="It does not exist, or you may not see it.">
            <NodeFace kind="Application" name={nameOf(link)} note="not found" />
          </div>
        );
      })}
    </div>
  );
}

export const Legend = () => (
  <p className="muted">An automated sync waits until the applications to its left are synced and healthy.</p>
);

export const NoDependencies = () => (
  <Empty icon={Workflow} title="No dependencies">
    <p>
      To make an application's automated sync wait for others, annotate it with{' '}
      <code>tiphys.dev/depends-on: database,queue</code>
    </p>
  </Empty>
);
