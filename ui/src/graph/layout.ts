import { isDrifted, isUnhealthy, type Resource } from '../model/resources';

/** A graph with more objects than this starts folded. */
const LARGE = 60;
/** So many siblings of one kind become one node in a large graph. */
const CROWD = 6;
/** So many troubled siblings stay in view beside their group. */
const MOST_STANDING_OUT = 10;

interface Branch {
  key: string;
  resource?: Resource;
  /** The siblings that this node stands for. */
  group?: { label: string; kind: string; members: Resource[] };
  children: Branch[];
  /** It or something below it needs a look. */
  troubled: boolean;
  openAtFirst: boolean;
}

export interface Placed extends Branch {
  column: number;
  row: number;
  open: boolean;
  parent?: Placed;
  position: number;
}

function gather(siblings: Branch[], parentKey: string, large: boolean): Branch[] {
  return [...Map.groupBy(siblings, (it) => it.resource?.ref.kind ?? '')].flatMap(([kind, same]) => {
    const old =
      kind === 'ReplicaSet' ? same.filter((it) => !it.children.length && !it.troubled && !it.resource?.status) : [];
    const crowded = large && same.length >= CROWD;
    const standingOut = new Set(same.filter((it) => it.troubled).slice(0, MOST_STANDING_OUT));
    const children = crowded ? same.filter((it) => !standingOut.has(it)) : old;
    if (children.length < 2) return same;
    const members = children.flatMap((it) => it.resource ?? []);
    const grouped = new Set(children);
    const rest = same.filter((it) => !grouped.has(it));
    const label = crowded ? (rest.length ? 'more' : 'objects') : 'without pods';
    const troubled = children.some((it) => it.troubled);
    return [
      ...rest,
      { key: `${parentKey}>${kind}`, group: { label, kind, members }, children, troubled, openAtFirst: false },
    ];
  });
}

/** The tree of `shown` and their owners among `all`, under one root for the application. */
export function grow(all: Resource[], shown: Resource[]): Branch {
  const byKey = new Map(all.map((it) => [it.key, it]));
  const matching = new Set(shown);
  const included = new Set<Resource>();
  for (const start of shown) {
    for (let it: Resource | undefined = start; it && !included.has(it); it = byKey.get(it.parent ?? ''))
      included.add(it);
  }
  const ordered = all.filter((it) => included.has(it));
  const owned = Map.groupBy(ordered, (it) => it.parent);
  const large = included.size > LARGE;
  const branchOf = (resource: Resource): Branch => {
    included.delete(resource);
    const below = (owned.get(resource.key) ?? []).filter((it) => included.has(it)).map(branchOf);
    const remarkable =
      isUnhealthy(resource) || isDrifted(resource) || resource.standing === 'kept' || resource.standing === 'ignored';
    const troubled = remarkable || below.some((it) => it.troubled);
    const openAtFirst = !large || troubled || !matching.has(resource) || resource.parent !== undefined;
    return { key: resource.key, resource, children: gather(below, resource.key, large), troubled, openAtFirst };
  };
  const tops = (owned.get(undefined) ?? []).map(branchOf);
  // Objects that own each other in a circle have no top.
  for (const resource of included) tops.push(branchOf(resource));
  return { key: '', children: gather(tops, '', large), troubled: false, openAtFirst: true };
}

/** Gives each visible node a cell, in reading order. A first child shares its parent's row. */
export function place(root: Branch, isOpen: (key: string, atFirst: boolean) => boolean) {
  const nodes: Placed[] = [];
  let row = 0;
  const visit = (branch: Branch, position: number, parent?: Placed) => {
    const open = branch.children.length > 0 && isOpen(branch.key, branch.openAtFirst);
    const node = { ...branch, column: parent ? parent.column + 1 : 0, row, open, parent, position };
    nodes.push(node);
    if (open) branch.children.forEach((child, index) => visit(child, index, node));
    else row += 1;
  };
  visit(root, 0);
  return { nodes, rows: row, columns: nodes.reduce((most, node) => Math.max(most, node.column + 1), 0) };
}
