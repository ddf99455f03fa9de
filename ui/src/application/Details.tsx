import { chips, Facts, labelChips, OuterLink } from '../kit/values';
import { editablePart } from '../editor/draft';
import { Manifest } from '../manifest/Manifest';
import { sourcesOf } from '../model/application';
import { useCurrent } from './context';
import { Links } from './Links';

export default function Details() {
  const { app } = useCurrent();
  const lines = (values: React.ReactNode[]) =>
    values.length > 0 && values.map((value, index) => <div key={index}>{value}</div>);
  return (
    <div className="columns">
      <div className="card padded stack">
        <Facts
          of={[
            ['Namespace', app.metadata.namespace],
            ['Repositories', lines(sourcesOf(app.spec).map((it) => it.repoURL))],
            ['Images', chips(app.status?.summary?.images)],
            ['Sync options', chips(app.spec.syncPolicy?.syncOptions)],
            ['Labels', labelChips(app.metadata.labels)],
            ...(app.spec.info ?? []).map((it): [string, React.ReactNode] => [it.name, <OuterLink url={it.value} />]),
            ['Conditions', lines((app.status?.conditions ?? []).map((it) => `${it.type}: ${it.message}`))],
          ]}
        />
        <Links addresses={app.status?.summary?.externalURLs} />
      </div>
      <Manifest value={editablePart(app)} />
    </div>
  );
}
