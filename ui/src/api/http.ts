import { createStore } from '../lib/store';

/** Where the UI is mounted, without a final slash. */
export const basePath = new URL(document.baseURI).pathname.replace(/\/$/, '');

/** Whether the last attempt to reach the server failed. */
export const unreachable = createStore(false);

/** How often the server has said that nobody is logged in. */
export const rejections = createStore(0);

export class ApiError extends Error {
  constructor(
    message: string,
    /** The HTTP status, or 0 if there was no answer. */
    readonly status: number,
  ) {
    super(message);
  }

  /** Asking again may help. */
  get passing() {
    return this.status === 0 || this.status === 429 || this.status > 501;
  }
}

/** The API gives one answer for what is forbidden and what is missing. */
export const isDenied = (error: unknown) => error instanceof ApiError && [403, 404].includes(error.status);

export const messageOf = (error: unknown) => (error instanceof Error ? error.message : String(error));

export type Query = Record<string, string | number | boolean | undefined>;

interface Options {
  query?: Query;
  body?: unknown;
  signal?: AbortSignal;
  accept?: string;
}

/** A template tag for paths under /api/v1, in which each value stays one segment. */
export const v1 = (parts: TemplateStringsArray, ...values: string[]) =>
  `/api/v1/${String.raw(parts, ...values.map(encodeURIComponent))}`;

export function refusal(message: string, status: number) {
  if (status === 401) rejections.set(rejections.get() + 1);
  return new ApiError(message, status);
}

export async function send(
  method: string,
  path: string,
  { query = {}, body, signal, accept = 'application/json' }: Options,
) {
  const url = new URL(basePath + path, location.origin);
  for (const [key, value] of Object.entries(query)) {
    if (value !== undefined && value !== '') url.searchParams.set(key, String(value));
  }
  const headers = { Accept: accept, ...(method !== 'GET' && { 'Content-Type': 'application/json' }) };
  const response = await fetch(url, { method, headers, signal, cache: 'no-store', body: JSON.stringify(body) }).catch(
    (error: unknown) => {
      if (signal?.aborted) throw error;
      unreachable.set(true);
      throw new ApiError('The server cannot be reached.', 0);
    },
  );
  if (response.ok) {
    unreachable.set(false);
    return response;
  }
  // A stream is refused with an event, and a proxy's error page is no JSON at all.
  const said = (await response
    .text()
    .then((text): unknown => JSON.parse(text.replace(/^data: /, '')))
    .catch(() => ({}))) as { message?: string; error?: { message?: string } };
  throw refusal(
    said.message ?? said.error?.message ?? `The server answered with status ${response.status}.`,
    response.status,
  );
}

export async function call<T>(method: string, path: string, options: Options = {}) {
  return (await (await send(method, path, options)).json()) as T;
}

export const get = <T>(path: string, query?: Query) => call<T>('GET', path, { query });
