import { useMutation } from '@tanstack/react-query';
import { GitBranch, Plus, RefreshCw, Trash2 } from 'lucide-react';
import { useState } from 'react';
import { addRepository, recheckRepositories, removeRepository, repositoryList } from '../api/inventory';
import { queries } from '../api/queries';
import { useDenial } from '../api/rights';
import type { Repository } from '../api/types';
import { Button } from '../kit/Button';
import { Confirm } from '../kit/Confirm';
import { Field, Segments } from '../kit/fields';
import { toastFailure } from '../kit/Toasts';
import { Ago } from '../kit/values';
import { Connection } from './Connection';
import { Listing } from './Listing';

const TYPES = [
  { value: 'git', label: 'Git' },
  { value: 'helm', label: 'Helm' },
  { value: 'oci', label: 'OCI' },
];

const reload = () => void queries.invalidateQueries(repositoryList);

function AddDialog({ onClose }: { onClose: () => void }) {
  const [values, setValues] = useState({
    type: 'git',
    repo: '',
    name: '',
    username: '',
    password: '',
    sshPrivateKey: '',
  });
  const bind = (key: keyof typeof values) => ({
    value: values[key],
    onChange: (value: string) => setValues({ ...values, [key]: value }),
  });
  const { type, name, username, password, sshPrivateKey } = values;
  const repo = values.repo.trim();
  const ssh = /^(ssh:\/\/|[^/:]+@)/.test(repo);
  const add = () => addRepository({ type, repo, name, ...(ssh ? { sshPrivateKey } : { username, password }) });
  return (
    <Confirm
      title="Connect a repository"
      verb="Connect"
      action={add}
      done="The repository is connected."
      onDone={reload}
      onClose={onClose}
    >
      <Segments label="Type" options={TYPES} {...bind('type')} />
      <Field label="URL" required data-autofocus placeholder="https://… or git@…" {...bind('repo')} />
      {type === 'helm' && <Field label="Name" required {...bind('name')} />}
      {ssh ? (
        <label className="field">
          SSH private key
          <textarea
            className="code"
            rows={5}
            spellCheck={false}
            value={sshPrivateKey}
            onChange={(event) => bind('sshPrivateKey').onChange(event.target.value)}
          />
        </label>
      ) : (
        <>
          <Field label="Username" {...bind('username')} />
          <Field
            label="Password or token"
            type="password"
            autoComplete="new-password"
            hint="A public repository needs neither."
            {...bind('password')}
          />
        </>
      )}
    </Confirm>
  );
}

function Remove({ repository }: { repository: Repository }) {
  const [open, setOpen] = useState(false);
  const { repo, project } = repository;
  return (
    <>
      <Button
        look="quiet"
        icon={Trash2}
        label={`Disconnect ${repo}`}
        blocked={useDenial('repositories', 'delete', project ? `${project}/${repo}` : repo)}
        onClick={() => setOpen(true)}
      />
      {open && (
        <Confirm
          title="Disconnect the repository"
          verb="Disconnect"
          danger
          action={() => removeRepository(repository)}
          done="The repository is disconnected."
          onDone={reload}
          onClose={() => setOpen(false)}
        >
          <p className="prose">
            This deletes the stored login for {repo}. Applications that need it can no longer be compared or synced.
          </p>
        </Confirm>
      )}
    </>
  );
}

export default function RepositoriesPage() {
  const [adding, setAdding] = useState(false);
  const recheck = useMutation({ mutationFn: recheckRepositories, onSuccess: reload, onError: toastFailure });
  return (
    <Listing
      title="Repositories"
      source={repositoryList}
      keyOf={(it) => `${it.repo} ${it.project ?? ''}`}
      empty={{
        icon: GitBranch,
        hint: 'A public repository works without being listed here. Connect one that needs a login.',
      }}
      columns={{
        Repository: ({ repo, name }) => (
          <span className="two-lines">
            <strong className="prose">{repo}</strong>
            <small>{name}</small>
          </span>
        ),
        Type: ({ type }) => type ?? 'git',
        Project: ({ project }) => project ?? 'any',
        Connection: (it) => <Connection state={it.connectionState} />,
        Checked: (it) => <Ago time={it.connectionState?.attemptedAt} />,
        Actions: (it) => <Remove repository={it} />,
      }}
    >
      <Button icon={RefreshCw} busy={recheck.isPending} onClick={() => recheck.mutate()}>
        Check again
      </Button>
      <Button
        look="primary"
        icon={Plus}
        blocked={useDenial('repositories', 'create', '*')}
        onClick={() => setAdding(true)}
      >
        Connect…
      </Button>
      {adding && <AddDialog onClose={() => setAdding(false)} />}
    </Listing>
  );
}
