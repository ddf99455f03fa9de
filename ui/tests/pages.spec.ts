import { audit, button, dialog, expect, test } from './support/test';

test.use({ viewport: { width: 1024, height: 768 } });

/** Each address, and a text that is there once it has loaded. */
const PAGES = {
  list: ['/applications?proj=store', 'region-eu'],
  tiles: ['/applications?proj=store&view=tiles', 'region-eu'],
  graph: ['/applications/argocd/shop', 'ReplicaSet'],
  table: ['/applications/argocd/shop?view=list', 'ReplicaSet'],
  diff: ['/applications/argocd/shop?view=diff', 'After a sync'],
  'last-sync': ['/applications/argocd/shop?operation=true', 'PostSync'],
  events: ['/applications/argocd/shop?view=events', 'OperationCompleted'],
  details: ['/applications/argocd/shop?view=details', 'tiphys.dev/depends-on'],
  object: ['/applications/argocd/shop?node=apps/Deployment/store/storefront', 'Restart'],
  manifest: ['/applications/argocd/shop?node=/Secret/store/session-key&tab=manifest', '++++'],
  dependencies: ['/dependencies', 'database'],
  projects: ['/settings/projects', 'The online store'],
  project: ['/settings/projects/store', 'Cluster-wide kinds'],
  missing: ['/settings/nothing', 'no such page'],
} as const;

test('every page is accessible and fits 1024 px', async ({ page }) => {
  for (const [name, [address, text]] of Object.entries(PAGES)) {
    await page.goto(address);
    await expect(page.getByRole('main')).toContainText(text);
    await audit(page, name);
  }
  await page.keyboard.press('g');
  await expect(dialog(page).getByRole('option').first()).toBeVisible();
  await audit(page, 'jump');
});

test('a chosen theme outranks the system and is remembered', async ({ page }) => {
  await page.emulateMedia({ colorScheme: 'dark' });
  await page.goto('/applications');
  await button(page, /^Theme: system/).click();
  await page.reload();
  await expect(page.locator('body')).toHaveCSS('background-color', 'rgb(246, 247, 249)');
});

test('the first load is under 300 KB, under a strict policy, and holds one stream', async ({ page }) => {
  const streams: string[] = [];
  page.on('request', (request) => {
    if (request.url().includes('/stream/')) streams.push(request.url());
  });
  const response = await page.goto('/applications');
  expect(response?.headers()['content-security-policy']).toContain("script-src 'self';");
  await expect(page.locator('.item-name').first()).toBeVisible();
  expect(streams).toHaveLength(1);
  const bytes = await page.evaluate(() =>
    performance
      .getEntries()
      .reduce((sum, it) => sum + (it instanceof PerformanceResourceTiming ? it.transferSize : 0), 0),
  );
  expect(bytes).toBeGreaterThan(50_000);
  expect(bytes).toBeLessThan(300_000);
});
