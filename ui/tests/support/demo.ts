import { expect } from '@playwright/test';
import { execFileSync } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { mkdirSync, writeFileSync } from 'node:fs';
import type { Application } from '../../src/api/types';

/** The running demo, as setup.ts found it. */
export const demo = JSON.parse(process.env.DEMO ?? '{}') as Record<
  'program' | 'url' | 'password' | 'token' | 'kubeconfig' | 'tools' | 'repository',
  string
>;

export const unique = (stem: string) => `${stem}-${randomBytes(3).toString('hex')}`;

export const kubectl = (args: string[], input?: string) =>
  execFileSync(`${demo.tools}/kubectl`, args, {
    input,
    encoding: 'utf8',
    env: { KUBECONFIG: demo.kubeconfig, KUBECACHEDIR: `${demo.kubeconfig}.cache` },
  });

export const apply = (object: object, manager = 'tests') =>
  kubectl(
    [
      'apply',
      '--server-side',
      '--validate=false',
      '--force-conflicts',
      `--field-manager=${manager}`,
      '-n',
      'argocd',
      '-f-',
    ],
    JSON.stringify(object),
  );

/** Sets keys of one of the settings' ConfigMaps. Each `manager` has its own keys, and an empty `data` removes them. */
export const configure = (name: string, manager: string, data: Record<string, string>) =>
  apply(
    {
      apiVersion: 'v1',
      kind: 'ConfigMap',
      metadata: { name, labels: { 'app.kubernetes.io/part-of': 'argocd' } },
      data,
    },
    manager,
  );

export const exists = (kind: string, name: string, namespace = 'default') =>
  kubectl(['get', kind, name, '-n', namespace, '--ignore-not-found', '-oname']) !== '';

export const valueOf = (configMap: string) => kubectl(['get', 'configmap', configMap, '-ojsonpath={.data.value}']);

export async function api<T>(method: string, path: string, body?: object) {
  const headers = { Authorization: `Bearer ${demo.token}`, 'Content-Type': 'application/json' };
  const response = await fetch(`${demo.url}/api/v1/${path}`, { method, headers, body: JSON.stringify(body) });
  if (!response.ok) throw new Error(`${method} ${path}: ${await response.text()}`);
  return (await response.json()) as T;
}

export const read = (name: string) => api<Application>('GET', `applications/${name}`);

export const repositoryUrl = async () => (await read('plain')).spec.source?.repoURL ?? '';

/** Makes `objects` all that the folder declares, and returns the commit. */
export function commit(folder: string, objects: object[], message = `Change ${folder}`) {
  mkdirSync(`${demo.repository}/${folder}`, { recursive: true });
  writeFileSync(`${demo.repository}/${folder}/all.yaml`, objects.map((it) => JSON.stringify(it)).join('\n---\n'));
  const git = (...args: string[]) =>
    execFileSync('git', args, { cwd: demo.repository, encoding: 'utf8', env: { PATH: process.env.PATH } });
  git('add', '.');
  git('commit', '-m', message);
  return git('rev-parse', 'HEAD').trim();
}

export const specOf = async (path: string) => ({
  project: 'default',
  source: { repoURL: await repositoryUrl(), path, targetRevision: 'main' },
  destination: { name: 'in-cluster', namespace: 'default' },
});

export const untilAt = (name: string, revision: string) =>
  expect.poll(async () => (await read(name)).status?.sync?.revision).toBe(revision);

export const untilSynced = (name: string) =>
  expect
    .poll(async () => {
      const { operation, status } = await read(name);
      return operation ? 'asked' : status?.operationState?.phase;
    })
    .toBe('Succeeded');

/** An application with manual sync, for a folder of its own. */
export async function declare(name: string, objects: object[], extra: { metadata?: object; spec?: object } = {}) {
  const revision = commit(name, objects);
  await api('POST', 'applications?validate=false', {
    metadata: { name, ...extra.metadata },
    spec: { ...(await specOf(name)), ...extra.spec },
  });
  await untilAt(name, revision);
  return revision;
}

export async function deploy(name: string, objects: object[], extra?: Parameters<typeof declare>[2]) {
  const revision = await declare(name, objects, extra);
  await api('POST', `applications/${name}/sync`, {});
  await untilSynced(name);
  return revision;
}

const argo = (annotations: Record<string, string>) =>
  Object.fromEntries(Object.entries(annotations).map(([key, value]) => [`argocd.argoproj.io/${key}`, value]));

export const configMap = (name: string, value = 'one', annotations = {}) => ({
  apiVersion: 'v1',
  kind: 'ConfigMap',
  metadata: { name, annotations: argo(annotations) },
  data: { value },
});

export const deployment = (name: string, image: string) => ({
  apiVersion: 'apps/v1',
  kind: 'Deployment',
  metadata: { name },
  spec: {
    selector: { matchLabels: { app: name } },
    template: { metadata: { labels: { app: name } }, spec: { containers: [{ name: 'main', image }] } },
  },
});

export const job = (name: string, image: string, annotations = {}) => ({
  apiVersion: 'batch/v1',
  kind: 'Job',
  metadata: { name, annotations: argo(annotations) },
  spec: { template: { spec: { restartPolicy: 'Never', containers: [{ name: 'main', image }] } } },
});
