import { TriangleAlert } from 'lucide-react';
import type { Summary } from '../api/types';
import { HEALTH, look, PHASE, STANDING, SYNC, type Look } from '../kit/marks';
import { compare, matcher } from '../lib/text';
import { clusterOf, isRunning } from '../model/application';

export interface Facet {
  /** Its key in the address. Where Argo CD has the filter, this is its name. */
  key: string;
  label: string;
  valuesOf: (app: Summary) => string[];
  /** The values in order, if they are fixed. */
  looks?: Record<string, Look>;
}

export const FLAGS = {
  syncing: { ...PHASE.Running, label: 'Syncing' },
  failed: { ...PHASE.Failed, label: 'Last sync failed' },
  errors: look('bad', TriangleAlert, 'Errors'),
  kept: { ...STANDING.kept, label: 'Kept leftovers' },
};

export function flagsOf(app: Summary) {
  const flags: (keyof typeof FLAGS)[] = [];
  if (isRunning(app.phase)) flags.push('syncing');
  if (app.phase === 'Failed' || app.phase === 'Error') flags.push('failed');
  if (app.errors) flags.push('errors');
  if (app.kept) flags.push('kept');
  return flags;
}

const some = (value?: string) => (value ? [value] : []);

const FACETS: Facet[] = [
  { key: 'health', label: 'Health', valuesOf: (app) => [app.health ?? 'Unknown'], looks: HEALTH },
  { key: 'sync', label: 'Sync', valuesOf: (app) => [app.sync ?? 'Unknown'], looks: SYNC },
  { key: 'flag', label: 'Attention', valuesOf: flagsOf, looks: FLAGS },
  { key: 'proj', label: 'Project', valuesOf: (app) => some(app.project) },
  { key: 'cluster', label: 'Cluster', valuesOf: (app) => some(clusterOf(app)) },
  { key: 'namespace', label: 'Namespace', valuesOf: (app) => some(app.destNamespace) },
  { key: 'set', label: 'Set', valuesOf: (app) => some(app.set) },
  { key: 'autoSync', label: 'Automated sync', valuesOf: (app) => [app.automated ? 'Enabled' : 'Disabled'] },
];

export const FILTER_KEYS = ['search', 'labels', ...FACETS.map((facet) => facet.key)];

const chosen = (params: URLSearchParams, key: string) =>
  (params.get(key) ?? '')
    .split(',')
    .map((value) => value.trim())
    .filter(Boolean);

/** `key`, `!key`, `key=value` or `key!=value`. */
function labelTest(term: string) {
  const [, not, key = '', operator, value] = /^(!?)\s*(.*?)\s*(?:(!=|==?)\s*(.*))?$/s.exec(term) ?? [];
  return ({ labels = {} }: Summary) =>
    operator ? (labels[key] === value) !== (operator === '!=') : Object.hasOwn(labels, key) !== Boolean(not);
}

const gravity = (app: Summary) =>
  Number(app.health === 'Degraded' || Boolean(app.errors)) * 4 +
  Number(app.health !== 'Healthy') * 2 +
  Number(app.sync !== 'Synced');

export const ORDERS: { value: string; label: string; by?: (a: Summary, b: Summary) => number }[] = [
  { value: '', label: 'By name' },
  { value: 'trouble', label: 'Trouble first', by: (a, b) => gravity(b) - gravity(a) },
  { value: 'synced', label: 'Last synced', by: (a, b) => compare(b.syncedAt ?? '', a.syncedAt ?? '') },
  { value: 'created', label: 'Newest', by: (a, b) => compare(b.createdAt ?? '', a.createdAt ?? '') },
];

/** The applications that pass, and for each facet's values how many would pass if that one were chosen. */
export function applyFilters(all: Summary[], params: URLSearchParams) {
  const matches = matcher(params.get('search') ?? '');
  const labelTests = chosen(params, 'labels').map(labelTest);
  const facets = FACETS.map((facet) => ({
    ...facet,
    wanted: chosen(params, facet.key),
    counts: new Map<string, number>(),
  }));
  const narrowing = facets.filter((facet) => facet.wanted.length);
  const shown: Summary[] = [];
  for (const app of all) {
    if (
      !matches(app.name, app.destNamespace, app.repoURL, app.path, app.chart) ||
      !labelTests.every((test) => test(app))
    )
      continue;
    const failed = narrowing.filter((facet) => !facet.valuesOf(app).some((value) => facet.wanted.includes(value)));
    if (failed.length > 1) continue;
    if (!failed.length) shown.push(app);
    for (const { valuesOf, counts } of failed.length ? failed : facets) {
      for (const value of valuesOf(app)) counts.set(value, (counts.get(value) ?? 0) + 1);
    }
  }
  const order = ORDERS.find((it) => it.value === params.get('sort'))?.by;
  return { shown: order ? shown.sort(order) : shown, facets };
}

export type CountedFacet = ReturnType<typeof applyFilters>['facets'][number];
