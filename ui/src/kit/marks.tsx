import {
  Anchor,
  CircleArrowUp,
  CircleCheck,
  CircleDashed,
  CircleHelp,
  CircleMinus,
  CirclePause,
  CircleX,
  EyeOff,
  Heart,
  HeartCrack,
  LoaderCircle,
  Trash2,
  Unlink,
  Webhook,
  type LucideIcon,
} from 'lucide-react';
import type { HealthCode, Phase, SyncCode } from '../api/types';
import type { Standing } from '../model/resources';

export type Tone = 'good' | 'warn' | 'bad' | 'info' | 'kept' | 'plain';

/** A state's look. Each has a shape and a word of its own, so that colour never carries it alone. */
export interface Look {
  tone: Tone;
  icon: LucideIcon;
  label: string;
}

export const look = (tone: Tone, icon: LucideIcon, label: string): Look => ({ tone, icon, label });

export const UNKNOWN = look('plain', CircleHelp, 'Unknown');

export const DELETING = look('bad', Trash2, 'Deleting');

export const HEALTH: Record<HealthCode, Look> = {
  Healthy: look('good', Heart, 'Healthy'),
  Progressing: look('info', LoaderCircle, 'Progressing'),
  Suspended: look('plain', CirclePause, 'Suspended'),
  Missing: look('warn', CircleDashed, 'Missing'),
  Degraded: look('bad', HeartCrack, 'Degraded'),
  Unknown: UNKNOWN,
};

export const SYNC: Record<SyncCode, Look> = {
  Synced: look('good', CircleCheck, 'Synced'),
  OutOfSync: look('warn', CircleArrowUp, 'OutOfSync'),
  Unknown: UNKNOWN,
};

export const PHASE: Record<Phase, Look> = {
  Running: look('info', LoaderCircle, 'Running'),
  Terminating: look('warn', LoaderCircle, 'Terminating'),
  Succeeded: look('good', CircleCheck, 'Succeeded'),
  Failed: look('bad', CircleX, 'Failed'),
  Error: look('bad', CircleX, 'Error'),
};

export const STANDING: Record<Standing, Look> = {
  synced: SYNC.Synced,
  outOfSync: SYNC.OutOfSync,
  unknown: UNKNOWN,
  prunable: look('warn', CircleMinus, 'Not in Git'),
  kept: look('kept', Anchor, 'Kept'),
  ignored: look('plain', EyeOff, 'Ignored'),
  hook: look('plain', Webhook, 'Hook'),
  orphaned: look('plain', Unlink, 'Orphaned'),
};

interface Props {
  /** Anybody may write a status, so a word may have no look. */
  of: Look | undefined;
  shape?: 'text' | 'pill' | 'icon';
  label?: string;
  tip?: string;
}

export function Mark({ of: { tone, icon: Icon, label: word } = UNKNOWN, shape = 'text', label = word, tip }: Props) {
  const bare = shape === 'icon';
  return (
    <span className={`mark mark-${shape}`} data-tone={tone} data-tip={tip || (bare ? label : undefined)}>
      <Icon className={Icon === LoaderCircle ? 'spin' : undefined} />
      <span className={bare ? 'unseen' : undefined}>{label}</span>
    </span>
  );
}

type Rest = Omit<Props, 'of'>;

export const HealthMark = ({ code = 'Unknown', ...rest }: Rest & { code?: HealthCode }) => (
  <Mark of={HEALTH[code]} {...rest} />
);

export const SyncMark = ({ code = 'Unknown', ...rest }: Rest & { code?: SyncCode }) => (
  <Mark of={SYNC[code]} {...rest} />
);
