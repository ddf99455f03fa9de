import { Anchor, Ban, CircleHelp, Equal, Pencil, Plus, Repeat2, SkipForward, Trash2, Webhook } from 'lucide-react';
import type { Verb } from '../api/types';
import { look, type Look } from '../kit/marks';

/** In the order in which a plan lists them: the gravest first. */
export const VERBS: Record<Verb, Look> = {
  refuse: look('bad', Ban, 'Refused'),
  prune: look('bad', Trash2, 'Delete'),
  recreate: look('warn', Repeat2, 'Recreate'),
  unknown: look('warn', CircleHelp, 'Unknown'),
  create: look('good', Plus, 'Create'),
  change: look('info', Pencil, 'Change'),
  hook: look('plain', Webhook, 'Run hook'),
  keep: look('kept', Anchor, 'Keep'),
  skip: look('plain', SkipForward, 'Skip'),
  unchanged: look('plain', Equal, 'Unchanged'),
};
