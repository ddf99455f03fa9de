import { execFile, execFileSync } from 'node:child_process';
import { mkdirSync, realpathSync, writeFileSync } from 'node:fs';
import { basename, dirname } from 'node:path';
import { promisify } from 'node:util';

const DEPLOYMENTS = 100;
const REPLICAS = 7;

const range = (count) => Array.from({ length: count }, (_, index) => index);

function kubectl(args, objects) {
  const run = promisify(execFile)('kubectl', ['--namespace=argocd', ...args], { maxBuffer: 1 << 28 });
  run.child.stdin.end(objects?.map((object) => JSON.stringify(object)).join('\n'));
  return run;
}

/** A Deployment, its ReplicaSet, its pods and a ConfigMap are ten objects. */
function service(index) {
  const name = `service-${index}`;
  const template = { metadata: { labels: { name } }, spec: { containers: [{ name: 'main', image: 'nginx' }] } };
  return [
    { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name }, data: { name } },
    {
      apiVersion: 'apps/v1',
      kind: 'Deployment',
      metadata: { name },
      spec: { replicas: REPLICAS, selector: { matchLabels: { name } }, template },
    },
  ];
}

/** Adds `count` applications to the demo whose repository is in `folder`. The one named `large` has 1,000 objects. */
export async function fill(folder, large, count) {
  const { source, destination } = JSON.parse((await kubectl(['get', 'application', 'plain', '-ojson'])).stdout).spec;
  const isDemo = basename(dirname(realpathSync(process.env.KUBECONFIG ?? '.'))).startsWith('tiphys-');
  if (!isDemo || new URL(source.repoURL).hostname !== '127.0.0.1') throw new Error("KUBECONFIG is not a demo's");

  mkdirSync(`${folder}/${large}`);
  const manifests = range(DEPLOYMENTS).flatMap(service);
  writeFileSync(`${folder}/${large}/all.yaml`, manifests.map((object) => JSON.stringify(object)).join('\n---\n'));
  execFileSync('git', ['add', '.'], { cwd: folder });
  execFileSync('git', ['commit', '-m', 'Add a large application'], { cwd: folder });

  const application = (name, path, labels, syncPolicy) => ({
    apiVersion: 'argoproj.io/v1alpha1',
    kind: 'Application',
    metadata: { name, labels },
    spec: {
      project: 'default',
      source: { ...source, path },
      destination: { ...destination, namespace: name },
      syncPolicy,
    },
  });
  const create = (objects) => kubectl(['create', '--validate=false', '-f-'], objects);
  await create([application(large, large, {}, { automated: {}, syncOptions: ['CreateNamespace=true'] })]);
  const small = range(count - 1).map((index) => application(`app-${index}`, 'plain', { team: `team-${index % 40}` }));
  await Promise.all(range(4).map((part) => create(small.filter((_, index) => index % 4 === part))));
}
