import { useState } from 'react';
import { approveSet, oneSet } from '../api/inventory';
import { queries } from '../api/queries';
import { useDenial } from '../api/rights';
import { rbacName, useSession } from '../api/session';
import type { ApplicationSet } from '../api/types';
import { Button } from '../kit/Button';
import { Confirm } from '../kit/Confirm';
import { Notice } from '../kit/states';
import { Table } from '../kit/Table';
import { Chips } from '../kit/values';
import { capitalised, plural } from '../lib/text';
import { conditionOf } from './facts';

const MOST_LISTED = 1000;

const doomedOf = (set: ApplicationSet) =>
  set.status?.withheld?.filter((it) => it.action === 'delete').map((it) => it.application) ?? [];

/** The status may hold a cut list, or under Argo CD's CRD none; then only the condition has the number. */
function summaryOf(set: ApplicationSet) {
  const listed = set.status?.withheld?.length ?? 0;
  return listed && listed < MOST_LISTED
    ? `Deleting ${plural(doomedOf(set).length, 'application')} needs an approval.`
    : conditionOf(set, 'DeletionWithheld')?.message;
}

/** What a set would do and does not, and the approval of a large deletion. */
export function Withheld({ set }: { set: ApplicationSet }) {
  const denial = useDenial(
    'applicationsets',
    'update',
    rbacName(useSession().settings, set.metadata, set.spec.template?.spec?.project),
  );
  // The dialog keeps the set as it was when it opened: only that is approved.
  const [reviewed, setReviewed] = useState<ApplicationSet>();
  const waiting = conditionOf(set, 'DeletionWithheld');
  const withheld = set.status?.withheld;
  return (
    <>
      {waiting && (
        <Notice
          tone="warn"
          action={
            <Button blocked={denial} onClick={() => setReviewed(set)}>
              Review…
            </Button>
          }
        >
          {summaryOf(set)}
        </Notice>
      )}
      {withheld && (
        <>
          <h2>Withheld actions</h2>
          <Table
            label="Withheld actions"
            rows={withheld}
            keyOf={(it) => it.action + it.application}
            columns={{
              Application: (it) => it.application,
              Action: (it) => capitalised(it.action),
              'Why not': (it) => <span className="prose">{capitalised(it.reason)}</span>,
            }}
          />
        </>
      )}
      {reviewed && (
        <Confirm
          title="Approve the deletion"
          verb="Approve"
          danger
          action={() => approveSet(reviewed.metadata, conditionOf(reviewed, 'DeletionWithheld')?.message ?? '')}
          done="The deletion is approved."
          onDone={() => void queries.invalidateQueries(oneSet(set.metadata))}
          onClose={() => setReviewed(undefined)}
        >
          <p>{summaryOf(reviewed)} Their objects go too, unless the set preserves resources on deletion.</p>
          <Chips of={doomedOf(reviewed)} />
          <p className="muted">If what the set generates has changed by then, the approval does not count.</p>
        </Confirm>
      )}
    </>
  );
}
