/** The shapes of the API's JSON, as far as the UI reads them. Empty fields are left out on the wire. */

export type Json = null | boolean | number | string | Json[] | { [key: string]: Json };
export type SyncCode = 'Synced' | 'OutOfSync' | 'Unknown';
export type HealthCode = 'Healthy' | 'Progressing' | 'Suspended' | 'Missing' | 'Degraded' | 'Unknown';
export type Phase = 'Running' | 'Terminating' | 'Succeeded' | 'Failed' | 'Error';

export interface List<T> {
  items?: T[] | null;
}

export interface Named {
  name: string;
  namespace: string;
}

export interface Metadata extends Named {
  uid?: string;
  labels?: Record<string, string>;
  annotations?: Record<string, string>;
  finalizers?: string[];
  creationTimestamp?: string;
  deletionTimestamp?: string;
  ownerReferences?: { kind: string; name: string }[];
}

export interface Reference {
  group?: string;
  version?: string;
  kind: string;
  namespace?: string;
  name: string;
}

export interface Health {
  status?: HealthCode;
  message?: string;
}

export interface Summary extends Named {
  project?: string;
  labels?: Record<string, string>;
  sync?: SyncCode;
  health?: HealthCode;
  repoURL?: string;
  path?: string;
  chart?: string;
  targetRevision?: string;
  revision?: string;
  sources?: number;
  server?: string;
  cluster?: string;
  destNamespace?: string;
  automated?: boolean;
  phase?: Phase;
  syncedAt?: string;
  createdAt?: string;
  kept?: number;
  errors?: number;
  dependsOn?: string[];
  set?: string;
  deleting?: boolean;
}

export interface Source {
  repoURL?: string;
  path?: string;
  chart?: string;
  ref?: string;
  targetRevision?: string;
}

export interface Destination {
  server?: string;
  name?: string;
  namespace?: string;
}

export interface Automated {
  enabled?: boolean;
  prune?: boolean;
  selfHeal?: boolean;
}

export interface Spec {
  project?: string;
  source?: Source;
  sources?: Source[];
  destination?: Destination;
  syncPolicy?: { automated?: Automated | null; syncOptions?: string[] };
  info?: { name: string; value: string }[];
}

export interface Revised {
  revision?: string;
  revisions?: string[];
}

export interface Initiator {
  username?: string;
  automated?: boolean;
}

export interface ResourceStatus extends Reference {
  status?: SyncCode;
  health?: Health;
  hook?: boolean;
  syncWave?: number;
  requiresPruning?: boolean;
  requiresDeletionConfirmation?: boolean;
  extraneous?: boolean;
  pruningDisabled?: boolean;
  ignoreExtraneous?: boolean;
}

export interface ResourceResult extends Reference {
  status?: 'Synced' | 'SyncFailed' | 'Pruned' | 'PruneSkipped';
  message?: string;
  syncPhase?: string;
  hookType?: string;
  hookPhase?: Phase;
}

export interface OperationState {
  operation: {
    initiatedBy?: Initiator;
    sync?: Revised & { dryRun?: boolean; prune?: boolean; resources?: Reference[]; syncStrategy?: Strategy };
  };
  phase: Phase;
  message?: string;
  startedAt: string;
  finishedAt?: string;
  retryCount?: number;
  syncResult?: Revised & { resources?: ResourceResult[] };
}

export interface HistoryEntry extends Revised {
  id?: number;
  deployedAt: string;
  source?: Source;
  sources?: Source[];
  initiatedBy?: Initiator;
}

export interface Condition {
  type: string;
  status?: string;
  message: string;
}

export interface Application {
  metadata: Metadata;
  spec: Spec;
  operation?: Json;
  status?: {
    sync?: Revised & { status?: SyncCode };
    health?: Health;
    resources?: ResourceStatus[];
    history?: HistoryEntry[];
    operationState?: OperationState;
    conditions?: Condition[];
    summary?: { images?: string[]; externalURLs?: string[] };
  };
}

export interface TreeNode extends Reference {
  uid?: string;
  parentRefs?: Reference[];
  health?: Health;
  info?: { name: string; value?: string }[];
  images?: string[];
  createdAt?: string;
  networkingInfo?: { externalURLs?: string[] };
}

export interface Tree {
  nodes?: TreeNode[];
  orphanedNodes?: TreeNode[];
}

/** Each state is a JSON text, which is `null` where there is no object. */
export interface ManagedResource extends Reference {
  modified?: boolean;
  hook?: boolean;
  targetState?: string;
  normalizedLiveState?: string;
  predictedLiveState?: string;
}

export interface Strategy {
  apply?: { force?: boolean };
  hook?: { force?: boolean };
}

export interface SyncRequest extends Revised {
  sourcePositions?: number[];
  prune: boolean;
  dryRun?: boolean;
  resources?: Reference[];
  strategy?: Strategy;
}

export type PlanRequest = Partial<SyncRequest> & { historyId?: number; deletion?: boolean };

export type Verb =
  'create' | 'change' | 'recreate' | 'prune' | 'keep' | 'hook' | 'unchanged' | 'skip' | 'refuse' | 'unknown';

export interface FieldChange {
  path: string;
  before: Json;
  after: Json;
  manager?: string;
}

export interface Step {
  object: Reference;
  action: Verb;
  reason?: string;
  wave: number;
  phases?: string[];
  ignoreExtraneous?: boolean;
  needsApproval?: boolean;
  changes?: FieldChange[];
}

export interface Plan {
  revisions: string[];
  steps: Step[];
  obstacles: string[];
}

export type Topic = 'error' | 'health' | 'drift' | 'waiting' | 'note';

export interface Why {
  well: boolean;
  reasons: { topic: Topic; message: string; object?: Reference }[];
}

export interface KubeEvent {
  metadata: Metadata;
  type?: string;
  reason?: string;
  message?: string;
  count?: number;
  lastTimestamp?: string | null;
  eventTime?: string | null;
}

export interface LogEntry {
  content?: string;
  podName?: string;
  timeStampStr?: string;
  last?: boolean;
}

export interface Action {
  name: string;
  displayName?: string;
  disabled?: boolean;
  params?: { name: string }[];
}

export interface DeepLink {
  title: string;
  url: string;
  description?: string;
}

export interface Commit {
  author?: string;
  message?: string;
}

export interface RolloutStatus {
  application: string;
  status: string;
  message?: string;
  step: string;
}

export interface ApplicationSet {
  metadata: Metadata;
  spec: {
    generators?: Record<string, Json>[];
    template?: { spec?: { project?: string } };
  };
  status?: {
    health?: Health;
    conditions?: Condition[];
    resourcesCount?: number;
    applicationStatus?: RolloutStatus[];
    effectivePolicy?: string;
    withheld?: { application: string; action: string; reason: string }[];
  };
}

export interface GroupKind {
  group?: string;
  kind?: string;
}

export interface Project {
  metadata: Metadata;
  spec: {
    description?: string;
    sourceRepos?: string[];
    sourceNamespaces?: string[];
    destinations?: Destination[];
    clusterResourceWhitelist?: GroupKind[];
    clusterResourceBlacklist?: GroupKind[];
    namespaceResourceWhitelist?: GroupKind[];
    namespaceResourceBlacklist?: GroupKind[];
    roles?: { name: string }[];
    syncWindows?: { kind?: string; schedule?: string; duration?: string; timeZone?: string; manualSync?: boolean }[];
  };
}

export interface ConnectionState {
  status?: string;
  message?: string;
  attemptedAt?: string | null;
}

export interface Repository {
  repo: string;
  type?: string;
  name?: string;
  project?: string;
  connectionState?: ConnectionState;
}

export interface Cluster {
  server: string;
  name?: string;
  namespaces?: string[];
  connectionState?: ConnectionState;
  info?: { serverVersion?: string; connectionState?: ConnectionState };
}

export interface Settings {
  controllerNamespace?: string;
  userLoginsDisabled?: boolean;
  oidcConfig?: { name?: string } | null;
  dexConfig?: { connectors?: { name?: string }[] } | null;
}

export interface User {
  loggedIn?: boolean;
  username?: string;
  iss?: string;
  groups?: string[];
}
