import { LoaderCircle, type LucideIcon } from 'lucide-react';
import type { ComponentProps } from 'react';

interface Props extends Omit<ComponentProps<'button'>, 'disabled'> {
  look?: 'primary' | 'danger' | 'quiet';
  icon?: LucideIcon;
  /** The name of a button that shows only its icon. */
  label?: string;
  /** Why it cannot be used. It stays focusable, so that the reason can be read. */
  blocked?: string | false;
  busy?: boolean;
}

export function Button({ look, icon: Icon, label, blocked, busy, onClick, children, ...rest }: Props) {
  const inert = Boolean(blocked) || busy;
  return (
    <button
      type="button"
      className={`button ${look ?? ''} ${children ? '' : 'square'}`}
      aria-label={label}
      aria-disabled={inert || undefined}
      aria-description={blocked || undefined}
      data-tip={blocked || label}
      onClick={inert ? (event) => event.preventDefault() : onClick}
      {...rest}
    >
      {busy ? <LoaderCircle className="spin" /> : Icon && <Icon />}
      {children}
    </button>
  );
}
