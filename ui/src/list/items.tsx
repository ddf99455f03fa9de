import { Link } from 'wouter';
import type { Summary } from '../api/types';
import { DELETING, HealthMark, Mark, SyncMark } from '../kit/marks';
import { Ago, Facts } from '../kit/values';
import { plural, shortRepository } from '../lib/text';
import { applicationPath, clusterOf, placeName } from '../model/application';
import { FLAGS, flagsOf } from './filters';

export interface ItemProps {
  app: Summary;
  selected: boolean;
  onSelect: () => void;
}

const Selector = ({ app, selected, onSelect }: ItemProps) => (
  <label className="selector">
    <input type="checkbox" aria-label={`Select ${app.name}`} checked={selected} onChange={onSelect} />
  </label>
);

const Name = ({ app }: { app: Summary }) => (
  <Link className="item-name clip" href={applicationPath(app)}>
    {app.name}
  </Link>
);

const Flags = ({ app }: { app: Summary }) => (
  <>
    {app.deleting && <Mark of={DELETING} shape="pill" />}
    {flagsOf(app).map((flag) =>
      flag === 'kept' ? (
        <Mark
          key={flag}
          of={FLAGS.kept}
          shape="pill"
          label={`${app.kept ?? 0} kept`}
          tip={`${plural(app.kept ?? 0, 'object')} not in Git, which no sync deletes`}
        />
      ) : (
        <Mark key={flag} of={FLAGS[flag]} shape="icon" />
      ),
    )}
  </>
);

const folderOf = (app: Summary) =>
  (app.chart ?? app.path ?? '.') + ((app.sources ?? 1) > 1 ? ` +${(app.sources ?? 1) - 1}` : '');

const originOf = (app: Summary) => `${shortRepository(app.repoURL ?? '')} · ${app.targetRevision ?? 'HEAD'}`;

export const COLUMNS = ['Name', 'Health', 'Sync', 'Source', 'Destination', 'Last sync'];

const TwoLines = ({ first, second }: { first: React.ReactNode; second?: string }) => (
  <div role="cell" className="two-lines">
    <span className="clip">{first}</span>
    <small className="clip">{second}</small>
  </div>
);

export function Cells(props: ItemProps) {
  const { app } = props;
  return (
    <>
      <div role="cell">
        <Selector {...props} />
      </div>
      <div role="cell" className="two-lines">
        <span className="row">
          <Name app={app} />
          <Flags app={app} />
        </span>
        <small className="clip">{app.set ? `${app.project ?? ''} · set ${app.set}` : app.project}</small>
      </div>
      <div role="cell">
        <HealthMark code={app.health} />
      </div>
      <div role="cell">
        <SyncMark code={app.sync} />
      </div>
      <TwoLines first={folderOf(app)} second={originOf(app)} />
      <TwoLines first={app.destNamespace} second={clusterOf(app)} />
      <TwoLines first={<Ago time={app.syncedAt} otherwise="never" />} second={app.automated ? 'automated' : 'manual'} />
    </>
  );
}

export function Tile(props: ItemProps) {
  const { app } = props;
  return (
    <div role="listitem" className="tile card" data-selected={props.selected}>
      <div className="row">
        <Name app={app} />
        <Flags app={app} />
        <span className="push" />
        <Selector {...props} />
      </div>
      <div className="row">
        <HealthMark code={app.health} shape="pill" />
        <SyncMark code={app.sync} shape="pill" />
      </div>
      <Facts
        of={[
          ['Project', app.project],
          ['Source', `${folderOf(app)} · ${originOf(app)}`],
          ['Target', placeName(clusterOf(app), app.destNamespace)],
          ['Last sync', <Ago time={app.syncedAt} otherwise="never" />],
        ]}
      />
    </div>
  );
}
