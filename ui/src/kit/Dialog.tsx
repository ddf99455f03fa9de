import { X } from 'lucide-react';
import { useId, useLayoutEffect, useRef, type ReactNode } from 'react';
import { Button } from './Button';

interface Props {
  title: ReactNode;
  shape?: 'narrow' | 'wide' | 'sheet';
  onClose: () => void;
  /** With it, the dialog is a form. */
  onSubmit?: () => void;
  footer?: ReactNode;
  children: ReactNode;
}

/** A modal dialog, open for as long as it is mounted. Focus starts on `data-autofocus` and returns to the opener. */
export function Dialog({ title, shape = 'narrow', onClose, onSubmit, footer, children }: Props) {
  const element = useRef<HTMLDialogElement>(null);
  const id = useId();
  useLayoutEffect(() => {
    const dialog = element.current;
    dialog?.showModal();
    (dialog?.querySelector<HTMLElement>('[data-autofocus]') ?? dialog)?.focus();
    return () => dialog?.close();
  }, []);
  const Frame = onSubmit ? 'form' : 'div';
  return (
    <dialog
      ref={element}
      className={shape}
      aria-labelledby={id}
      tabIndex={-1}
      onClose={(event) => {
        if (event.target === event.currentTarget) onClose();
      }}
      onMouseDown={(event) => {
        // A click beside a form must not throw away what was typed.
        if (event.target === event.currentTarget && !onSubmit) onClose();
      }}
    >
      <Frame
        className="dialog-frame"
        onSubmit={(event) => {
          event.preventDefault();
          event.stopPropagation();
          onSubmit?.();
        }}
      >
        <div className="dialog-head">
          <h2 id={id}>{title}</h2>
          <Button look="quiet" icon={X} aria-label="Close" onClick={onClose} />
        </div>
        <div className="dialog-body" tabIndex={shape === 'sheet' ? undefined : 0}>
          {children}
        </div>
        {footer && <div className="dialog-foot">{footer}</div>}
      </Frame>
    </dialog>
  );
}
