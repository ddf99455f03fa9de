import { Minus, Plus } from 'lucide-react';
import type { CSSProperties, ReactNode } from 'react';
import { useCurrent } from '../application/context';
import { KindIcon } from '../kit/KindIcon';
import { HEALTH, HealthMark, Mark, STANDING, SyncMark } from '../kit/marks';
import { number } from '../lib/text';
import { isIgnored, isUnhealthy, leftoverReason, type Resource } from '../model/resources';
import { StandingMark } from '../resource/StandingMark';
import type { Placed } from './layout';

interface Props {
  node: Placed;
  box: CSSProperties;
  focused: boolean;
  onFocus: () => void;
  onActivate: () => void;
  onFold: () => void;
}

interface FaceProps {
  kind: string;
  name: string;
  note?: string;
  /** The name starts with its owner's. */
  generated?: boolean;
  children?: ReactNode;
}

export function NodeFace({ kind, name, note, generated, children }: FaceProps) {
  return (
    <>
      <KindIcon kind={kind} />
      <span className="two-lines grow">
        <strong className={generated ? 'clip clip-start' : 'clip'}>
          <bdi>{name}</bdi>
        </strong>{' '}
        <small className="clip">{note ? `${kind} · ${note}` : kind}</small>
      </span>
      {children}
    </>
  );
}

function noteOf({ live }: Resource) {
  const info = (name: string) => live?.info?.find((it) => it.name === name)?.value;
  const reason = info('Status Reason');
  return (reason === 'Running' ? undefined : reason) ?? info('Containers') ?? info('Revision');
}

/** One mark for each state that occurs among a group's members. */
function GroupMarks({ members }: { members: Resource[] }) {
  const looks = members.flatMap(({ health, standing }) => [
    health?.status && HEALTH[health.status],
    standing && STANDING[standing],
  ]);
  return [...Map.groupBy(looks, (it) => it)].map(
    ([of, { length }], index) =>
      of && <Mark key={index} of={of} shape="icon" label={`${number(length)} ${of.label}`} />,
  );
}

export function GraphNode({ node, box, focused, onFocus, onActivate, onFold }: Props) {
  const { app } = useCurrent();
  const { resource, group } = node;
  const health = resource?.health;
  const wordy = resource?.standing === 'kept' || resource?.standing === 'ignored';
  const tip =
    resource &&
    [resource.ref.name, leftoverReason(resource.status), isUnhealthy(resource) && health?.message]
      .filter(Boolean)
      .join('\n');
  return (
    <div
      role="treeitem"
      className={`node ${group ? 'group' : ''} ${isIgnored(resource?.status) ? 'greyed' : ''} ${resource && !resource.live ? 'absent' : ''}`}
      style={box}
      tabIndex={focused ? 0 : -1}
      aria-level={node.column + 1}
      aria-posinset={node.position + 1}
      aria-setsize={node.parent?.children.length ?? 1}
      aria-expanded={node.children.length ? node.open : undefined}
      aria-description={leftoverReason(resource?.status)}
      data-degraded={health?.status === 'Degraded'}
      data-tip={tip}
      onFocus={onFocus}
      onClick={onActivate}
    >
      {resource ? (
        <NodeFace
          kind={resource.ref.kind}
          name={resource.ref.name}
          note={noteOf(resource)}
          generated={resource.parent !== undefined}
        >
          {health?.status && <HealthMark code={health.status} shape="icon" />}
          <StandingMark of={resource} shape={wordy ? 'pill' : 'icon'} />
        </NodeFace>
      ) : group ? (
        <NodeFace kind={group.kind} name={`${number(group.members.length)} ${group.label}`}>
          <GroupMarks members={group.members} />
        </NodeFace>
      ) : (
        <NodeFace kind="Application" name={app.metadata.name}>
          <HealthMark code={app.status?.health?.status} shape="icon" />
          <SyncMark code={app.status?.sync?.status} shape="icon" />
        </NodeFace>
      )}
      {node.parent && node.children.length > 0 && (
        <span
          className="fold"
          aria-hidden
          onClick={(event) => {
            event.stopPropagation();
            onFold();
          }}
        >
          {node.open ? <Minus /> : <Plus />}
        </span>
      )}
    </div>
  );
}
