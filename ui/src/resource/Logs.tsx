import { Download, Lock, RefreshCw } from 'lucide-react';
import { useEffect, useLayoutEffect, useRef, useState } from 'react';
import { readLogs } from '../api/applications';
import type { Json, Reference } from '../api/types';
import { useAppDenial, useCurrent } from '../application/context';
import { Button } from '../kit/Button';
import { Check, SearchBox, Select } from '../kit/fields';
import { Empty, Failure } from '../kit/states';
import { visible } from '../lib/page';
import { useStore } from '../lib/store';
import { matcher } from '../lib/text';

const MOST_LINES = 2000;
// eslint-disable-next-line no-control-regex -- a terminal's colour codes
const COLOURS = /\u001b\[[0-9;]*m/g;

interface Line {
  number: number;
  pod: string;
  time: string;
  text: string;
}

interface PodSpec {
  containers?: { name: string }[];
  initContainers?: { name: string }[];
  template?: { spec?: PodSpec };
}

function containersOf(manifest: Json) {
  const { spec } = manifest as { spec?: PodSpec };
  const pod = spec?.template?.spec ?? spec;
  return [...(pod?.containers ?? []), ...(pod?.initContainers ?? [])].map((it) => it.name);
}

function useLines(object: Reference, container: string, previous: boolean, attempt: number) {
  const { id } = useCurrent();
  const inView = useStore(visible);
  const [state, setState] = useState<{ lines: Line[]; ended?: boolean; error?: unknown }>({ lines: [] });
  const { group, kind, namespace, name } = object;
  useEffect(() => {
    if (!inView) return undefined;
    const reading = new AbortController();
    let lines: Line[] = [];
    let number = 0;
    async function run() {
      setState({ lines });
      const options = { container, previous, follow: !previous, tailLines: 1000 };
      for await (const entries of readLogs(id, { group, kind, namespace, name }, options, reading.signal)) {
        const fresh = entries
          .filter((it) => !it.last)
          .map((it) => ({
            number: number++,
            pod: it.podName ?? '',
            time: it.timeStampStr ?? '',
            text: (it.content ?? '').replace(COLOURS, ''),
          }));
        lines = [...lines, ...fresh].slice(-MOST_LINES);
        setState({ lines });
      }
    }
    const end = (error?: unknown) => {
      if (!reading.signal.aborted) setState({ lines, ended: true, error });
    };
    run().then(end, end);
    return () => reading.abort();
  }, [id, group, kind, namespace, name, container, previous, attempt, inView]);
  return state;
}

function download(name: string, lines: Line[]) {
  const link = document.createElement('a');
  link.href = URL.createObjectURL(
    new Blob(
      lines.map((it) => `${it.text}\n`),
      { type: 'text/plain' },
    ),
  );
  link.download = `${name}.log`;
  link.click();
  URL.revokeObjectURL(link.href);
}

function Follower({ object, containers }: { object: Reference; containers: string[] }) {
  const [container, setContainer] = useState(containers[0] ?? '');
  const [previous, setPrevious] = useState(false);
  const [times, setTimes] = useState(false);
  const [search, setSearch] = useState('');
  const [attempt, setAttempt] = useState(0);
  const { lines, ended, error } = useLines(object, container, previous, attempt);
  const matches = matcher(search);
  const view = useRef<HTMLDivElement>(null);
  const atEnd = useRef(true);
  useLayoutEffect(() => {
    if (atEnd.current) view.current?.scrollTo({ top: view.current.scrollHeight });
  }, [lines, search]);
  return (
    <>
      <div className="toolbar">
        {containers.length > 1 && (
          <Select
            label="Container"
            options={containers.map((value) => ({ value, label: value }))}
            value={container}
            onChange={setContainer}
          />
        )}
        <SearchBox label="Filter the lines" value={search} onChange={setSearch} />
        <Check checked={times} onChange={setTimes}>
          Times
        </Check>
        <Check checked={previous} onChange={setPrevious} tip="The log from before the container's last restart">
          Previous
        </Check>
        <span className="push muted">{ended ? 'Ended' : 'Following'}</span>
        {ended && <Button icon={RefreshCw} label="Read again" onClick={() => setAttempt(attempt + 1)} />}
        <Button icon={Download} label="Download" onClick={() => download(object.name, lines)} />
      </div>
      {error !== undefined && <Failure error={error} />}
      <div
        ref={view}
        className="card code logs"
        role="log"
        aria-label="Log"
        aria-live="off"
        tabIndex={0}
        onScroll={({ currentTarget: it }) => (atEnd.current = it.scrollHeight - it.scrollTop - it.clientHeight < 24)}
      >
        {lines
          .filter((line) => matches(line.text))
          .map((line) => (
            <div key={line.number}>
              {times && <span className="muted">{line.time.slice(0, 23)} </span>}
              {object.kind !== 'Pod' && <span className="yaml-key">{line.pod} </span>}
              {line.text}
            </div>
          ))}
        {!lines.length && <span className="muted">No lines{ended ? '' : ' yet'}.</span>}
      </div>
    </>
  );
}

export function Logs({ object, manifest }: { object: Reference; manifest: Json }) {
  const denial = useAppDenial(['get'], 'logs');
  return denial ? (
    <Empty icon={Lock} title="You may not read these logs">
      <p>{denial}</p>
    </Empty>
  ) : (
    <Follower object={object} containers={containersOf(manifest)} />
  );
}
