import { Mark, STANDING } from '../kit/marks';
import { leftoverReason, type Resource } from '../model/resources';

export function StandingMark({ of: { standing, status }, shape }: { of: Resource; shape?: 'pill' | 'icon' }) {
  return standing && <Mark of={STANDING[standing]} shape={shape} tip={leftoverReason(status)} />;
}
