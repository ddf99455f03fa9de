// Times the list and a large graph in Chromium, against a running server. See docs/ui.md.
import { chromium } from '@playwright/test';
import { setTimeout as sleep } from 'node:timers/promises';
import { parseArgs } from 'node:util';
import { launchOptions } from '../tests/support/chromium.js';
import { fill } from './fill.js';

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    fill: { type: 'string' },
    count: { type: 'string', default: '10000' },
    application: { type: 'string', default: 'large' },
    username: { type: 'string', default: 'admin' },
    runs: { type: 'string', default: '5' },
  },
});
const url = positionals[0]?.replace(/\/$/, '');
if (!url || !process.env.PASSWORD) {
  console.error('usage: PASSWORD=… npm run bench -- URL [--fill DEMO_REPOSITORY] [--application NAME] [--runs N]');
  process.exit(2);
}

async function call(context, path, data) {
  const response = await context.request.fetch(`${url}/api/v1/${path}`, {
    method: data ? 'POST' : 'GET',
    data,
    timeout: 0,
  });
  if (!response.ok()) throw new Error(`${path}: ${await response.text()}`);
  return response.json();
}

async function settle(context, count) {
  for (;;) {
    const { items } = await call(context, 'applications');
    const isDone = ({ metadata, status }) =>
      status?.sync?.revision && (metadata.name !== values.application || status.health.status === 'Healthy');
    const waiting = items.filter((item) => !isDone(item)).length;
    if (!waiting && items.length >= count) return;
    console.error(`waiting for ${waiting} of ${items.length} applications`);
    await sleep(15_000);
  }
}

/** Runs in the page: the milliseconds since `action`, or else since navigation began, until `selector` is painted. */
async function untilPainted([selector, text, action]) {
  const { document, requestAnimationFrame, setTimeout } = globalThis;
  const frame = () => new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)));
  const start = action ? performance.now() : 0;
  if (action?.click) document.querySelector(action.click).click();
  if (action?.type) {
    document.querySelector('.toolbar input').focus();
    document.execCommand('insertText', false, action.type);
  }
  do await frame();
  while (!document.querySelector(selector)?.textContent.includes(text));
  return performance.now() - start;
}

const browser = await chromium.launch(launchOptions);
try {
  const admin = await browser.newContext();
  await call(admin, 'session', { username: values.username, password: process.env.PASSWORD });
  if (values.fill) {
    await fill(values.fill, values.application, Number(values.count));
    await settle(admin, Number(values.count));
  }
  const objects = (await call(admin, `applications/${values.application}/resource-tree`)).nodes.length;

  const times = {};
  let applications;
  for (let run = 0; run < Number(values.runs); run++) {
    // Each page starts with an empty cache.
    const open = async (path) => {
      const context = await browser.newContext({
        storageState: await admin.storageState(),
        viewport: { width: 1440, height: 900 },
      });
      const page = await context.newPage();
      await page.goto(url + path, { waitUntil: 'commit' });
      return page;
    };
    const time = async (page, name, ...goal) => (times[name] ??= []).push(await page.evaluate(untilPainted, goal));

    const list = await open('/applications');
    await time(list, 'list, from navigation to rows', '.item-name', '');
    applications = await list.locator('.page-head .count').textContent();
    await time(list, 'list, from typing to the result', '.item-name', values.application, { type: values.application });
    await list.context().close();

    const graph = await open(`/applications/${values.application}`);
    await time(graph, 'graph, from navigation to nodes', '[role=treeitem][aria-level="2"]', '');
    await time(graph, 'graph, expanding everything', '[role=treeitem][aria-level="3"]', '', {
      click: '[aria-label="Expand all"]',
    });
    await graph.context().close();
  }

  console.log(`${applications} applications, and ${objects} objects in ${values.application}`);
  for (const [name, all] of Object.entries(times)) {
    const sorted = all.map(Math.round).sort((a, b) => a - b);
    console.log(`${name}: median ${sorted[sorted.length >> 1]} ms (${sorted.join(', ')})`);
  }
} finally {
  await browser.close();
}
