import { useQuery } from '@tanstack/react-query';
import { Rocket, Trash2 } from 'lucide-react';
import { useState } from 'react';
import { deleteResource, getActions, runAction } from '../api/applications';
import type { Action, Reference } from '../api/types';
import { useAppDenial, useCurrent, useSyncObstacle } from '../application/context';
import { Button } from '../kit/Button';
import { Confirm } from '../kit/Confirm';
import { Field } from '../kit/fields';
import { Notice } from '../kit/states';
import { ObjectName } from '../kit/values';
import { capitalised } from '../lib/text';
import type { Resource } from '../model/resources';
import { TypeName } from '../plan/TypeName';

function ActionButton({ object, action }: { object: Reference; action: Action }) {
  const { id } = useCurrent();
  const [values, setValues] = useState<Record<string, string>>();
  const denial = useAppDenial([`action/${object.group ?? ''}/${object.kind}/${action.name}`]);
  const label = action.displayName || capitalised(action.name);
  return (
    <>
      <Button
        blocked={denial ?? (action.disabled && 'It does not apply to the object as it is now.')}
        onClick={() => setValues({})}
      >
        {label}…
      </Button>
      {values && (
        <Confirm
          title={`${label} ${object.name}`}
          verb={label}
          action={() => runAction(id, object, action.name, values)}
          done={`${label}: done.`}
          onClose={() => setValues(undefined)}
        >
          <p>
            This changes <ObjectName of={object} /> directly, and not in Git.
          </p>
          {action.params?.map(({ name }) => (
            <Field
              key={name}
              label={name}
              data-autofocus
              required
              value={values[name]}
              onChange={(value) => setValues({ ...values, [name]: value })}
            />
          ))}
        </Confirm>
      )}
    </>
  );
}

function DeleteButton({ resource: { ref, key, standing, parent } }: { resource: Resource }) {
  const { id, resources } = useCurrent();
  const [typed, setTyped] = useState<string>();
  const denial = useAppDenial([`delete/${key}`]);
  // A controller makes another of what it owns.
  const guarded = parent === undefined;
  const owns = resources.some((it) => it.parent === key);
  return (
    <>
      <Button icon={Trash2} blocked={denial} onClick={() => setTyped('')}>
        Delete…
      </Button>
      {typed !== undefined && (
        <Confirm
          title={`Delete ${ref.name}`}
          verb="Delete"
          danger
          blocked={guarded && typed.trim() !== ref.name && 'Type the name first.'}
          action={() => deleteResource(id, ref)}
          done={`${ref.kind} ${ref.name} is being deleted.`}
          onClose={() => setTyped(undefined)}
        >
          <p>
            This deletes <ObjectName of={ref} /> from the cluster{owns && ', with everything that it owns'}.
          </p>
          {standing === 'kept' && (
            <Notice tone="warn">It is kept on purpose and is not in Git, so no sync brings it back.</Notice>
          )}
          {guarded && <TypeName name={ref.name} value={typed} onChange={setTyped} />}
        </Confirm>
      )}
    </>
  );
}

export function Actions({ resource }: { resource: Resource }) {
  const { id, derived, planSync } = useCurrent();
  const { key, ref, live, status } = resource;
  const obstacle = useSyncObstacle();
  const { data: actions } = useQuery({
    queryKey: [...derived, 'actions', key],
    queryFn: () => getActions(id, ref),
    enabled: Boolean(live),
  });
  return (
    <>
      {status && !status.hook && !status.pruningDisabled && (
        <Button icon={Rocket} blocked={obstacle} onClick={() => planSync([ref])}>
          Sync…
        </Button>
      )}
      {actions?.map((action) => (
        <ActionButton key={action.name} object={ref} action={action} />
      ))}
      {live && <DeleteButton resource={resource} />}
    </>
  );
}
