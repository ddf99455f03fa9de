import { Hand, Layers } from 'lucide-react';
import { Link } from 'wouter';
import { setList } from '../api/inventory';
import { idOf } from '../api/summaries';
import { HealthMark, look, Mark } from '../kit/marks';
import { Chips } from '../kit/values';
import { number } from '../lib/text';
import { setPath } from '../model/application';
import { Listing } from '../settings/Listing';
import { conditionOf, generatorsOf, policyMeaning } from './facts';

export default function SetsPage() {
  return (
    <Listing
      title="Application sets"
      source={setList}
      keyOf={(set) => idOf(set.metadata)}
      empty={{
        icon: Layers,
        hint: 'A set makes one application for each folder, cluster or pull request. Create one with kubectl or argocd appset create.',
      }}
      columns={{
        Name: ({ metadata }) => <Link href={setPath(metadata)}>{metadata.name}</Link>,
        Health: ({ status }) => <HealthMark code={status?.health?.status} tip={status?.health?.message} />,
        Generators: (set) => <Chips of={generatorsOf(set)} />,
        Applications: ({ status }) => number(status?.resourcesCount ?? 0),
        'Effective policy': ({ status }) => (
          <span data-tip={policyMeaning(status?.effectivePolicy)}>{status?.effectivePolicy}</span>
        ),
        Withheld: (set) =>
          conditionOf(set, 'DeletionWithheld') ? (
            <Mark of={look('warn', Hand, 'Needs approval')} shape="pill" />
          ) : (
            set.status?.withheld && (
              <Mark of={look('plain', Hand, `${number(set.status.withheld.length)} withheld`)} shape="pill" />
            )
          ),
      }}
    />
  );
}
