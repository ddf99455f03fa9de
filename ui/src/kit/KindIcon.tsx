import {
  Box,
  Boxes,
  Clock,
  Copy,
  Database,
  FileText,
  Folder,
  Globe,
  HardDrive,
  KeyRound,
  Layers,
  Network,
  Play,
  Shapes,
  Shield,
  UserRound,
  type LucideIcon,
} from 'lucide-react';

const KINDS: [LucideIcon, string][] = [
  [Layers, 'Application ApplicationSet'],
  [Boxes, 'Deployment DaemonSet Rollout'],
  [Database, 'StatefulSet'],
  [Copy, 'ReplicaSet ControllerRevision'],
  [Box, 'Pod'],
  [Play, 'Job Workflow'],
  [Clock, 'CronJob'],
  [Network, 'Service Endpoints EndpointSlice'],
  [Globe, 'Ingress Gateway HTTPRoute'],
  [FileText, 'ConfigMap'],
  [KeyRound, 'Secret Certificate'],
  [HardDrive, 'PersistentVolume PersistentVolumeClaim StorageClass'],
  [UserRound, 'ServiceAccount'],
  [Shield, 'Role RoleBinding ClusterRole ClusterRoleBinding NetworkPolicy'],
  [Folder, 'Namespace AppProject'],
];

const ICONS = new Map(KINDS.flatMap(([icon, kinds]) => kinds.split(' ').map((kind) => [kind, icon])));

export function KindIcon({ kind }: { kind: string }) {
  const Icon = ICONS.get(kind) ?? Shapes;
  return <Icon className="kind-icon" />;
}
