import { visible } from '../lib/page';
import { createStore } from '../lib/store';
import { ApiError, refusal, send, type Query } from './http';

/** How many streams have broken and are being opened again. */
export const brokenStreams = createStore(0);

interface Line<T> {
  result?: T;
  error?: { message?: string; http_code?: number };
}

/** The server writes something every 15 s, so a longer silence is a dead connection. */
const LONGEST_SILENCE = 40_000;

/** Yields a stream's messages, as many at a time as have arrived. */
export async function* read<T>(path: string, query: Query, signal: AbortSignal) {
  const response = await send('GET', path, { query, signal, accept: 'text/event-stream' });
  const reader = response.body?.pipeThrough(new TextDecoderStream()).getReader();
  let unfinished = '';
  while (reader) {
    const watchdog = setTimeout(() => void reader.cancel(), LONGEST_SILENCE);
    const chunk = await reader.read().finally(() => clearTimeout(watchdog));
    if (chunk.done) return;
    const [first = '', ...rest] = chunk.value.split('\n');
    const texts = [unfinished + first, ...rest];
    unfinished = texts.pop() ?? '';
    const lines = texts.filter((text) => text.startsWith('data: ')).map((text) => JSON.parse(text.slice(6)) as Line<T>);
    const results = lines.flatMap((line) => (line.result === undefined ? [] : [line.result]));
    if (results.length) yield results;
    const error = lines.find((line) => line.error)?.error;
    if (error) throw refusal(error.message ?? 'The stream failed.', error.http_code ?? 500);
  }
}

/**
 * Keeps a stream open until the returned function is called, or the server refuses it.
 * A hidden tab holds none: over HTTP/1.1 all tabs share six connections.
 */
// eslint-disable-next-line @typescript-eslint/no-unnecessary-type-parameters -- it names the stream's message
export function follow<T>(
  path: string,
  query: Query,
  onMessage: (message: T) => void,
  onRefusal?: (error: ApiError) => void,
) {
  let current: AbortController | undefined;
  let broken = false;
  const setBroken = (now: boolean) => {
    brokenStreams.set(brokenStreams.get() + Number(now) - Number(broken));
    broken = now;
  };

  async function run(signal: AbortSignal) {
    for (let pause = 250; ; pause = Math.min(pause * 2, 5000)) {
      try {
        for await (const messages of read<T>(path, query, signal)) {
          setBroken(false);
          pause = 250;
          messages.forEach(onMessage);
        }
      } catch (error) {
        if (error instanceof ApiError && !error.passing && !signal.aborted) {
          setBroken(false);
          onRefusal?.(error);
          return;
        }
      }
      if (signal.aborted) return;
      // Proxies end idle streams, which is worth no notice if the next attempt works.
      if (pause > 250) setBroken(true);
      await new Promise((resolve) => setTimeout(resolve, pause));
    }
  }

  const stop = () => {
    current?.abort();
    setBroken(false);
  };
  const adjust = () => {
    stop();
    if (!visible.get()) return;
    current = new AbortController();
    void run(current.signal);
  };
  const unsubscribe = visible.subscribe(adjust);
  adjust();
  return () => {
    unsubscribe();
    stop();
  };
}
