import { useSummaries } from '../api/summaries';
import { PageHead } from '../kit/PageHead';
import { Loaded } from '../kit/states';
import { useFirst } from '../kit/values';
import { Chain, Legend, NoDependencies } from './Chain';
import { chainsOf } from './chains';

export default function DependenciesPage() {
  const summaries = useSummaries();
  const [chains, more] = useFirst(chainsOf(summaries.data ?? []), 20);
  return (
    <div className="page">
      <PageHead title="Dependencies" />
      <Loaded query={summaries}>{() => (chains.length ? <Legend /> : <NoDependencies />)}</Loaded>
      {chains.map((links) => (
        <Chain key={links[0]?.id} links={links} />
      ))}
      {more}
    </div>
  );
}
