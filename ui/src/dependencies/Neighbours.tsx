import { idOf, useSummaries } from '../api/summaries';
import type { Named } from '../api/types';
import { Loaded } from '../kit/states';
import { Chain, Legend, NoDependencies } from './Chain';
import { chainsOf } from './chains';

export default function Neighbours({ of }: { of: Named }) {
  return (
    <Loaded query={useSummaries()}>
      {(apps) => {
        const links = chainsOf(apps).find((chain) => chain.some((link) => link.id === idOf(of)));
        if (!links) return <NoDependencies />;
        return (
          <>
            <Legend />
            <Chain links={links} current={idOf(of)} />
          </>
        );
      }}
    </Loaded>
  );
}
