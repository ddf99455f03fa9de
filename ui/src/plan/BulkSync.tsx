import { useEffect, useRef, useState } from 'react';
import { getPlan, sync } from '../api/applications';
import { messageOf } from '../api/http';
import { askRights, lacking } from '../api/rights';
import { syncQuestion, useSession } from '../api/session';
import { idOf } from '../api/summaries';
import type { Plan, Summary } from '../api/types';
import { Button } from '../kit/Button';
import { Dialog } from '../kit/Dialog';
import { Mark, PHASE } from '../kit/marks';
import { Revisions } from '../kit/values';
import { inTurns } from '../lib/collections';
import { capitalised, plural } from '../lib/text';
import { confirmPlan, destroys, pinned, PlanChanged } from '../model/plans';
import { PlanView, Tally } from './PlanView';
import { PruneCheck } from './PruneCheck';

interface Entry {
  plan?: Plan;
  started?: boolean;
  failure?: string;
}

function Line({ app, entry: { plan, started, failure } = {} }: { app: Summary; entry?: Entry }) {
  const [open, setOpen] = useState(false);
  return (
    <li className="stack">
      <div className="toolbar">
        <strong>{app.name}</strong>
        {plan && <Revisions of={plan.revisions} />}
        <span className="push" />
        {plan ? <Tally plan={plan} /> : !failure && <span className="muted">Planning…</span>}
        {started && <Mark of={PHASE.Succeeded} label="Started" />}
        {plan && (
          <button
            type="button"
            className="link"
            aria-expanded={open}
            aria-label={`Plan of ${app.name}`}
            onClick={() => setOpen(!open)}
          >
            Plan
          </button>
        )}
      </div>
      {failure && <div className="bad prose">{capitalised(failure)}</div>}
      {open && plan && <PlanView plan={plan} />}
    </li>
  );
}

/** Plans each application, and syncs each to the revisions of its own plan. */
export default function BulkSync({ apps, onClose }: { apps: Summary[]; onClose: () => void }) {
  const { settings } = useSession();
  const [prune, setPrune] = useState(false);
  const [entries, setEntries] = useState<Record<string, Entry>>({});
  const [sending, setSending] = useState(false);
  const signal = useRef(AbortSignal.abort());
  const note = (app: Summary, entry: Entry) => setEntries((known) => ({ ...known, [idOf(app)]: entry }));

  useEffect(() => {
    const open = new AbortController();
    signal.current = open.signal;
    const questionOf = (app: Summary) => syncQuestion(settings, app);
    const rights = askRights(apps.map(questionOf));
    const plan = async (app: Summary): Promise<Entry> =>
      (await rights)[apps.indexOf(app)]
        ? { plan: await getPlan(app, { prune }) }
        : { failure: lacking(questionOf(app)) };
    const work = async (app: Summary) => {
      const entry = await plan(app).catch((error: unknown) => ({ failure: messageOf(error) }));
      if (!open.signal.aborted) note(app, entry);
    };
    void inTurns(apps, work, open.signal);
    return () => open.abort();
  }, [apps, prune, settings]);

  const ready = apps.flatMap((app) => {
    const { plan, started } = entries[idOf(app)] ?? {};
    return plan && !started ? [{ app, plan }] : [];
  });
  const planning = apps.some((app) => !entries[idOf(app)]);
  const touched = sending || Object.values(entries).some((entry) => entry.started);

  async function start({ app, plan }: (typeof ready)[number]) {
    const request = { prune, ...pinned(plan.revisions, (app.sources ?? 1) > 1) };
    try {
      await confirmPlan(app, request, plan);
      await sync(app, request);
      note(app, { plan, started: true });
    } catch (error) {
      note(app, { plan: error instanceof PlanChanged ? error.plan : plan, failure: messageOf(error) });
    }
  }
  const startAll = () => {
    setSending(true);
    void inTurns(ready, start, signal.current).then(() => setSending(false));
  };

  return (
    <Dialog
      shape="wide"
      title={`Sync ${plural(apps.length, 'application')}`}
      onClose={onClose}
      footer={
        <>
          <Button onClick={onClose}>{touched ? 'Done' : 'Cancel'}</Button>
          <Button
            look={ready.some(({ plan }) => plan.steps.some(destroys)) ? 'danger' : 'primary'}
            busy={sending}
            blocked={planning ? 'Not every plan is there yet.' : !ready.length && 'Nothing is left to sync.'}
            onClick={startAll}
          >
            Sync {ready.length || ''}
          </Button>
        </>
      }
    >
      {!touched && (
        <PruneCheck
          checked={prune}
          onChange={(checked) => {
            setEntries({});
            setPrune(checked);
          }}
        />
      )}
      <ul className="card lines">
        {apps.map((app) => (
          <Line key={idOf(app)} app={app} entry={entries[idOf(app)]} />
        ))}
      </ul>
    </Dialog>
  );
}
