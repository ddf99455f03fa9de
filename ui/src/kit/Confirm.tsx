import { useMutation } from '@tanstack/react-query';
import type { ReactNode } from 'react';
import { Button } from './Button';
import { Dialog } from './Dialog';
import { Failure } from './states';
import { toast } from './Toasts';

interface Props {
  title: string;
  /** The text of the button that goes ahead. */
  verb: string;
  danger?: boolean;
  shape?: 'narrow' | 'wide';
  blocked?: string | false;
  /** Stands beside the buttons. */
  aside?: ReactNode;
  action: () => Promise<unknown>;
  /** Announced on success. */
  done: string;
  onDone?: () => void;
  onClose: () => void;
  children: ReactNode;
}

/** A dialog around one write. It stays open, with the server's reason, if the write fails. */
export function Confirm({
  title,
  verb,
  danger,
  shape,
  blocked,
  aside,
  action,
  done,
  onDone,
  onClose,
  children,
}: Props) {
  const write = useMutation({
    mutationFn: action,
    onSuccess() {
      toast(done);
      onClose();
      onDone?.();
    },
  });
  return (
    <Dialog
      title={title}
      shape={shape}
      onClose={onClose}
      onSubmit={() => {
        if (!blocked && !write.isPending) write.mutate();
      }}
      footer={
        <>
          {write.error && <Failure error={write.error} />}
          <div className="grow">{aside}</div>
          <Button onClick={onClose}>Cancel</Button>
          <Button type="submit" look={danger ? 'danger' : 'primary'} blocked={blocked} busy={write.isPending}>
            {verb}
          </Button>
        </>
      }
    >
      {children}
    </Dialog>
  );
}
