import { idOf } from '../api/summaries';
import type { Summary } from '../api/types';

export interface Link {
  id: string;
  /** Absent if there is no such application, or the user may not see it. */
  app?: Summary;
  needs: Link[];
  column: number;
  row: number;
}

/** The groups of applications that depend on each other. Each stands to the right of all that it needs. */
export function chainsOf(apps: Summary[]): Link[][] {
  const byId = new Map(apps.map((app) => [idOf(app), app]));
  const links = new Map<string, Link>();
  const neighbours = new Map<Link, Link[]>();
  const linkOf = (id: string) => {
    const link = links.get(id) ?? { id, app: byId.get(id), needs: [], column: 0, row: 0 };
    links.set(id, link);
    if (!neighbours.has(link)) neighbours.set(link, []);
    return link;
  };
  for (const app of apps) {
    for (const id of new Set(app.dependsOn)) {
      const [from, to] = [linkOf(idOf(app)), linkOf(id)];
      from.needs.push(to);
      neighbours.get(from)?.push(to);
      neighbours.get(to)?.push(from);
    }
  }

  const visited = new Set<Link>();
  const rank = (link: Link): number => {
    // In a cycle, the link that closes it counts as it stands.
    if (!visited.has(link)) {
      visited.add(link);
      link.column = Math.max(0, ...link.needs.map((it) => rank(it) + 1));
    }
    return link.column;
  };

  const chains: Link[][] = [];
  for (const start of links.values()) {
    if (visited.has(start)) continue;
    const members = new Set([start]);
    for (const link of members) neighbours.get(link)?.forEach((it) => members.add(it));
    const filled = new Map<number, number>();
    for (const link of members) {
      link.row = filled.get(rank(link)) ?? 0;
      filled.set(link.column, link.row + 1);
    }
    chains.push([...members].sort((a, b) => a.column - b.column));
  }
  return chains;
}
