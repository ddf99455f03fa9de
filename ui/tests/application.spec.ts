import { api, commit, configMap, declare, demo, deploy, deployment, kubectl, unique, untilAt } from './support/demo';
import { startRelay } from './support/servers';
import { audit, button, dialog, expect, node, tab, test } from './support/test';

test('the cause of trouble stands at the top and leads to the logs', async ({ page }) => {
  await page.goto('/applications/argocd/payments');
  await expect(page.getByRole('group', { name: 'State' })).toContainText('Degraded');
  await expect(page.getByRole('region', { name: 'Why' })).toContainText('payments');
  await audit(page, 'unhealthy');
  await node(page, 'payments-.*', 'Pod').first().click();
  await tab(page, 'Logs').click();
  await expect(page.getByRole('log')).toContainText('cannot start');
  await page.goBack();
  await expect(page.getByRole('dialog')).toHaveCount(0);

  await page.goto('/applications/argocd/reports?view=dependencies');
  await expect(page.getByRole('region', { name: 'Why' })).toContainText('payments');
  await expect(page.getByRole('link', { name: /^reports/ })).toHaveAccessibleDescription('After payments');
});

test('a workload has followed logs, events and actions', async ({ page }) => {
  const name = unique('work');
  await deploy(name, [deployment(name, 'nginx')]);
  await page.goto(`/applications/argocd/${name}?node=apps/Deployment/default/${name}/0&tab=events`);
  await expect(dialog(page)).toContainText('ScalingReplicaSet');
  await button(page, 'Scale…').click();
  await page.getByLabel('replicas').fill('2');
  await button(page, 'Scale').click();
  await expect(page.getByRole('dialog')).toHaveCount(1);
  await button(page, 'Close').click();
  await expect(node(page, `${name}-.*`, 'Pod')).toHaveText([/Healthy/, /Healthy/]);

  await node(page, `${name}-.*`, 'Pod').first().click();
  await tab(page, 'Logs').click();
  await expect(page.getByRole('log')).toContainText('served request 2');
  await audit(page, 'logs');
  await page.getByLabel('Filter the lines').fill('listening');
  await expect(page.getByRole('log')).toHaveText('listening on :8080');
  await button(dialog(page), 'Delete…').click();
  await button(page, 'Delete').click();
  await expect(page.getByRole('dialog')).toHaveCount(0);
});

test('markup from a repository or a cluster stays text, and a Secret stays masked', async ({ page }) => {
  const name = unique('text');
  const markup = '<img src=x onerror=alert(1)><b id=bold>';
  const secret = (value: string) => ({
    apiVersion: 'v1',
    kind: 'Secret',
    metadata: { name },
    stringData: { key: value },
  });
  const info = ['javascript:alert(1)', 'https://example.com/runbook'].map((value) => ({ name: markup, value }));
  await deploy(name, [configMap(name, markup), deployment(name, markup), secret('hunter-one')], {
    metadata: { annotations: { note: markup } },
    spec: { info },
  });
  await untilAt(name, commit(name, [configMap(name, `${markup}!`), deployment(name, markup), secret('hunter-two')]));
  const isText = async (within = page.getByRole('main')) => {
    await expect(within).toContainText(markup);
    await expect(page.locator('#bold, img[src=x], a[href^=javascript]')).toHaveCount(0);
    await expect(page.locator('body')).not.toContainText(/hunter|aHVudGVy/);
  };

  await page.goto(`/applications/${name}?view=diff`);
  await expect(page.getByRole('region', { name: `Secret ${name}` }).locator('.added:not(.gutter)')).toHaveText(
    /key: "?\++"?$/,
  );
  await isText();
  await tab(page, 'Details').click();
  await expect(page.getByRole('link', { name: 'https://example.com/runbook' })).toHaveAttribute('rel', 'noreferrer');
  await isText();
  await button(page, 'Sync…').click();
  await isText(dialog(page));
  await page.keyboard.press('Escape');

  await tab(page, 'Resources').click();
  await node(page, name, 'Deployment').click();
  for (const aspect of ['Summary', 'Live', 'Desired', 'Logs']) {
    await tab(dialog(page), aspect).click();
    await isText(dialog(page).getByRole('tabpanel'));
  }
});

test('a large graph folds, keeps trouble in view and draws only what is seen', async ({ page }) => {
  const name = unique('large');
  const many = Array.from({ length: 120 }, (_, index) => configMap(`${name}-${1000 + index}`));
  await deploy(name, many);
  kubectl(['delete', 'configmap', `${name}-1077`]);
  await page.goto(`/applications/${name}`);
  await expect(page.getByRole('treeitem')).toHaveText([/Application/, /1077.*OutOfSync/, /^119 more/]);
  await audit(page, 'large-graph');
  await node(page, '119 more').click();
  await expect(node(page, `${name}-1000`)).toBeVisible();
  expect(await page.getByRole('treeitem').count()).toBeLessThan(40);
  await page.keyboard.press('End');
  await expect(node(page, `${name}-1119`)).toBeInViewport();
});

test('the keyboard reaches an object and a plan, and focus returns', async ({ page }) => {
  const press = async (...keys: string[]) => {
    for (const key of keys) await page.keyboard.press(key);
  };
  await page.goto('/applications?search=region');
  await expect(page.locator('.item-name')).toHaveCount(3);
  await press('/', 'ArrowDown', 'ArrowDown');
  await expect(page.getByRole('link', { name: 'region-eu' })).toBeFocused();

  await press('g');
  await page.keyboard.type('shop');
  await press('Enter');
  await node(page, 'shop', 'Application').focus();
  await press('ArrowRight', 'ArrowDown', 'Enter');
  await expect(dialog(page)).toHaveAccessibleName(/ConfigMap order-archive/);
  await tab(dialog(page), 'Summary').focus();
  await press('ArrowRight');
  await expect(dialog(page)).toContainText('orders-2024');
  await press('Escape');
  await expect(node(page, 'order-archive')).toBeFocused();

  await button(page, 'Sync…').press('Enter');
  await expect(page.getByRole('region', { name: 'Plan' })).toBeVisible();
  await press('Escape');
  await expect(button(page, 'Sync…')).toBeFocused();
});

test('a dropped connection is announced, and what was missed arrives afterwards', async ({ page }) => {
  const stem = unique('line');
  await declare(`${stem}-old`, [configMap(stem)]);
  const relay = await startRelay(demo.url);
  await page.goto(`${relay.url}/applications?search=${stem}`);
  await expect(page.locator('.item-name')).toHaveText([`${stem}-old`]);

  relay.setUp(false);
  await expect(page.getByText('Connection lost')).toBeVisible();
  await api('DELETE', `applications/${stem}-old?cascade=false`);
  await declare(`${stem}-new`, [configMap(stem)]);
  await audit(page, 'connection-lost');
  relay.setUp(true);
  await expect(page.locator('.item-name')).toHaveText([`${stem}-new`]);
  await expect(page.getByText('Connection lost')).toHaveCount(0);
  relay.stop();
});
