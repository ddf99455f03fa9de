import { Chips, Facts, OuterLink } from '../kit/values';
import { editablePart } from '../editor/draft';
import { Manifest } from '../manifest/Manifest';
import { sourcesOf } from '../model/application';
import { useCurrent } from './context';
import { Links } from './Links';

export default function Details() {
  const { app } = useCurrent();
  const { labels = {} } = app.metadata;
  const images = app.status?.summary?.images;
  const lines = (values: React.ReactNode[]) =>
    values.length > 0 && values.map((value, index) => <div key={index}>{value}</div>);
  return (
    <div className="columns">
      <div className="card padded stack">
        <Facts
          of={[
            ['Namespace', app.metadata.namespace],
            ['Repositories', lines(sourcesOf(app.spec).map((it) => it.repoURL))],
            ['Images', images && <Chips of={images} />],
            ['Sync options', app.spec.syncPolicy?.syncOptions && <Chips of={app.spec.syncPolicy.syncOptions} />],
            [
              'Labels',
              Object.keys(labels).length > 0 && <Chips of={Object.entries(labels).map((it) => it.join('='))} />,
            ],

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
