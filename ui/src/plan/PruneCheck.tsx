import { Check } from '../kit/fields';

export const PruneCheck = (props: { checked: boolean; onChange: (checked: boolean) => void }) => (
  <Check {...props} tip="Deletes objects that Git no longer declares, except those that are kept">
    Prune
  </Check>
);
