import { useRef, useState } from 'react';
import { useLocation } from 'wouter';
import { createApplication, patchApplication } from '../api/applications';
import { useSession } from '../api/session';
import type { Application } from '../api/types';
import { Confirm } from '../kit/Confirm';
import { Segments } from '../kit/fields';
import { Failure, Notice } from '../kit/states';
import { toYaml } from '../lib/yaml';
import { applicationPath, owningSet } from '../model/application';
import { blankDraft, editablePart, mergePatch, parseDraft } from './draft';
import { Form } from './Form';

const MODES = [
  { value: 'form', label: 'Form' },
  { value: 'yaml', label: 'YAML' },
];

/** Edits `app`, or creates an application. The form and the YAML are two views of one draft. */
export default function Editor({ app, onClose }: { app?: Application; onClose: () => void }) {
  const home = useSession().settings.controllerNamespace ?? '';
  const [original] = useState(() => (app ? editablePart(app) : blankDraft(home)));
  const [draft, setDraft] = useState(original);
  const [text, setText] = useState<string>();
  const [fault, setFault] = useState<unknown>();
  const created = useRef<Application>(undefined);
  const [, navigate] = useLocation();
  const set = app && owningSet(app);

  const switchTo = (mode: string) => {
    try {
      const current = text === undefined ? draft : parseDraft(text);
      setDraft(current);
      setText(mode === 'yaml' ? (text ?? toYaml(current)) : undefined);
      setFault(undefined);
    } catch (error) {
      setFault(error);
    }
  };
  const save = async () => {
    setFault(undefined);
    const edited = text === undefined ? draft : parseDraft(text);
    if (!app) {
      created.current = await createApplication(edited);
    } else if (
      edited.metadata.name !== original.metadata.name ||
      edited.metadata.namespace !== original.metadata.namespace
    ) {
      throw new Error('An application cannot change its name or namespace. Create a new one instead.');
    } else {
      await patchApplication(app.metadata, mergePatch(original, edited));
    }
  };

  return (
    <Confirm
      shape="wide"
      title={app ? `Edit ${app.metadata.name}` : 'New application'}
      verb={app ? 'Save' : 'Create'}
      aside={
        <Segments label="Editor" options={MODES} value={text === undefined ? 'form' : 'yaml'} onChange={switchTo} />
      }
      action={save}
      done={app ? 'The application is saved.' : 'The application is created.'}
      onDone={() => {
        if (created.current) navigate(applicationPath(created.current.metadata));
      }}
      onClose={onClose}
    >
      {set && <Notice tone="warn">The set {set} owns this application, and may undo your changes.</Notice>}
      {fault !== undefined && <Failure error={fault} />}
      {text === undefined ? (
        <Form draft={draft} existing={Boolean(app)} onChange={setDraft} />
      ) : (
        <textarea
          className="code"
          aria-label="Manifest"
          rows={22}
          wrap="off"
          spellCheck={false}
          value={text}
          onChange={(event) => setText(event.target.value)}
        />
      )}
    </Confirm>
  );
}
