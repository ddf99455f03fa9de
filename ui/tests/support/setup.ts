import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { resolve } from 'node:path';

const program = resolve(process.env.TIPHYS ?? '../target/debug/tiphys');

/** Starts `tiphys demo`, and gives what it prints up to its login. */
async function startDemo() {
  const demo = spawn(program, ['demo', '--no-browser'], { stdio: ['ignore', 'pipe', 'inherit'] });
  const ended = once(demo, 'exit');
  let printed = '';
  await new Promise((ready, fail) => {
    demo.stdout.on('data', (chunk: Buffer) => {
      printed += chunk.toString();
      if (/^Password: .*\n/m.test(printed)) ready(undefined);
    });
    ended.then(() => fail(new Error(`the demo has ended:\n${printed}`)), fail);
  });
  const stop = async () => {
    demo.kill('SIGINT');
    await ended;
  };
  return { printed, stop };
}

export default async function setup() {
  const saved = process.env.DEMO_OUTPUT;
  const { printed, stop } = saved ? { printed: readFileSync(saved, 'utf8'), stop: undefined } : await startDemo();
  const read = (pattern: RegExp) => pattern.exec(printed)?.[1] ?? '';
  const url = process.env.UI_URL ?? read(/^The UI: +(.*)/m);
  const password = read(/^Password: (.*)/m);
  const session = await fetch(`${url}/api/v1/session`, {
    method: 'POST',
    headers: { 'Content-Type': 'application/json' },
    body: JSON.stringify({ username: 'admin', password }),
  });
  const { token } = (await session.json()) as { token: string };
  process.env.DEMO = JSON.stringify({
    program,
    url,
    password,
    token,
    kubeconfig: read(/^export KUBECONFIG='(.*)'/m),
    tools: read(/^export PATH='(.*)':/m),
    repository: read(/^cd '(.*)'/m),
  });
  return stop;
}
