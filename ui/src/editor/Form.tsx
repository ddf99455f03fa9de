import { useQuery } from '@tanstack/react-query';
import { clusterList, projectList, repositoryList } from '../api/inventory';
import { useSummaries } from '../api/summaries';
import type { Automated, Source, Spec } from '../api/types';
import { Check, Field, Segments } from '../kit/fields';
import { toggled } from '../lib/collections';
import { automationOf, sourcesOf } from '../model/application';
import type { Draft } from './draft';

const CREATE_NAMESPACE = 'CreateNamespace=true';

const KINDS = [
  { value: 'path', label: 'Folder' },
  { value: 'chart', label: 'Helm chart' },
];

function SourceFields({
  legend,
  source,
  onChange,
}: {
  legend: string;
  source: Source;
  onChange: (source: Source) => void;
}) {
  const registered = useQuery(repositoryList).data?.map((it) => it.repo) ?? [];
  const used = useSummaries().data?.flatMap((it) => it.repoURL ?? []) ?? [];
  const kind = source.chart === undefined ? 'path' : 'chart';
  const set = (key: keyof Source) => (value: string) => onChange({ ...source, [key]: value.trim() });
  return (
    <fieldset className="form-grid">
      <legend>{legend}</legend>
      <Field
        label="Repository URL"
        required
        choices={[...registered, ...used]}
        value={source.repoURL}
        onChange={set('repoURL')}
      />
      <Field
        label={kind === 'chart' ? 'Chart version' : 'Revision'}
        placeholder={kind === 'chart' ? '1.2.*' : 'A branch, a tag or a commit'}
        value={source.targetRevision}
        onChange={set('targetRevision')}
      />
      <Field
        label={kind === 'chart' ? 'Chart' : 'Path'}
        placeholder={kind === 'chart' ? '' : 'Such as apps/web, or . for the top'}
        value={source[kind]}
        onChange={(value) => onChange({ ...source, [kind]: value })}
      />
      <Segments
        label="Kind of source"
        options={KINDS}
        value={kind}
        onChange={(to) => onChange({ ...source, path: undefined, chart: undefined, [to]: source[kind] ?? '' })}
      />
    </fieldset>
  );
}

export function Form({
  draft,
  existing,
  onChange,
}: {
  draft: Draft;
  existing: boolean;
  onChange: (draft: Draft) => void;
}) {
  const projects = useQuery(projectList).data?.map((it) => it.metadata.name);
  const clusters = useQuery(clusterList).data?.map((it) => it.name || it.server);
  const { spec } = draft;
  const { destination = {}, syncPolicy = {} } = spec;
  const automated = automationOf(draft);
  const sources = sourcesOf(spec);
  const setSpec = (changes: Spec) => onChange({ ...draft, spec: { ...spec, ...changes } });
  const setAutomated = (next?: Automated) => setSpec({ syncPolicy: { ...syncPolicy, automated: next } });
  const setCluster = (value: string) => {
    const [server, name] = value.includes('://') ? [value, undefined] : [undefined, value];
    setSpec({ destination: { ...destination, server, name } });
  };
  return (
    <>
      <div className="form-grid">
        <Field
          label="Name"
          required
          data-autofocus={existing ? undefined : true}
          readOnly={existing}
          value={draft.metadata.name}
          onChange={(name) => onChange({ ...draft, metadata: { ...draft.metadata, name: name.trim() } })}
        />
        <Field
          label="Project"
          required
          choices={projects}
          value={spec.project}
          onChange={(project) => setSpec({ project: project.trim() })}
        />
      </div>
      {(sources.length ? sources : [{}]).map((source, index) => (
        <SourceFields
          key={index}
          legend={sources.length > 1 ? `Source ${index + 1}` : 'Source'}
          source={source}
          onChange={(next) => setSpec(spec.sources?.length ? { sources: sources.with(index, next) } : { source: next })}
        />
      ))}
      <fieldset className="form-grid">
        <legend>Destination</legend>
        <Field
          label="Cluster"
          required
          choices={clusters}
          value={destination.name ?? destination.server}
          onChange={setCluster}
        />
        <Field
          label="Namespace"
          value={destination.namespace}
          onChange={(value) => setSpec({ destination: { ...destination, namespace: value.trim() || undefined } })}
        />
      </fieldset>
      <fieldset className="toolbar spaced">
        <legend>Sync policy</legend>
        <Check
          checked={syncPolicy.syncOptions?.includes(CREATE_NAMESPACE)}
          onChange={() =>
            setSpec({
              syncPolicy: { ...syncPolicy, syncOptions: [...toggled(syncPolicy.syncOptions ?? [], CREATE_NAMESPACE)] },
            })
          }
        >
          Create the namespace
        </Check>
        <Check
          checked={Boolean(automated)}
          onChange={(on) => setAutomated(on ? { ...syncPolicy.automated, enabled: undefined } : undefined)}
        >
          Sync automatically
        </Check>
        {automated && (
          <>
            <Check
              checked={automated.prune}
              onChange={(prune) => setAutomated({ ...automated, prune })}
              tip="Deletes objects that leave Git"
            >
              Prune
            </Check>
            <Check
              checked={automated.selfHeal}
              onChange={(selfHeal) => setAutomated({ ...automated, selfHeal })}
              tip="Reverts changes made by hand"
            >
              Self-heal
            </Check>
          </>
        )}
      </fieldset>
    </>
  );
}
