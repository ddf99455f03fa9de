import {
  commit,
  configMap,
  declare,
  deploy,
  exists,
  job,
  kubectl,
  read,
  unique,
  untilAt,
  untilSynced,
  valueOf,
} from './support/demo';
import { audit, button, dialog, expect, node, planned, tab, test } from './support/test';

test('a kept leftover is never shown as a removal, and an ignored one is greyed', async ({ page }) => {
  await page.goto('/applications/argocd/shop');
  await expect(node(page, 'order-archive')).toContainText('Kept');
  await expect(node(page, 'old-banner')).toHaveClass(/greyed/);
  await node(page, 'old-banner').hover();
  await expect(page.getByRole('tooltip')).toContainText('IgnoreExtraneous');
  await button(page, 'Kept 1').click();
  await expect(page.getByRole('treeitem')).toHaveText([/^shop/, /^order-archive/]);

  await tab(page, 'Diff').click();
  await expect(page.getByRole('region', { name: 'Service legacy-api' })).toContainText(
    'Deleted by a sync with pruning',
  );
  const settings = page.getByRole('region', { name: 'ConfigMap settings' });
  await expect(settings.locator('.removed:not(.gutter)')).toHaveText(['currency: EUR']);
  await expect(settings.locator('.added:not(.gutter)')).toHaveText(['currency: USD']);
  await expect(page.getByRole('region', { name: /order-archive|old-banner/ })).toHaveCount(0);
  await expect(page.getByRole('region', { name: 'Leftovers' }).locator('strong')).toHaveText([
    'old-banner',
    'order-archive',
  ]);
});

test('a sync does what its plan shows, at the revision of that plan', async ({ page }) => {
  const name = unique('plan');
  const [changed, gone, kept, added, rerun] = [
    `${name}-changed`,
    `${name}-gone`,
    `${name}-kept`,
    `${name}-added`,
    `${name}-rerun`,
  ];
  const recreated = { 'sync-options': 'Recreate=OnImmutableChange' };
  await deploy(name, [
    configMap(changed),
    configMap(gone),
    configMap(kept, 'one', { 'sync-options': 'Prune=false' }),
    job(rerun, 'v1', recreated),
  ]);
  const next = (value: string) =>
    commit(name, [configMap(changed, value), configMap(added), job(rerun, 'v2', recreated)]);
  const shown = next('two');
  await untilAt(name, shown);

  await page.goto(`/applications/${name}`);
  await button(page, 'Sync…').click();
  await expect(planned(page, 'create')).toHaveText([added]);
  await expect(planned(page, 'prune')).toHaveCount(0);
  await page.getByLabel('Prune').check();
  for (const [action, object] of Object.entries({ prune: gone, keep: kept, change: changed, recreate: rerun })) {
    await expect(planned(page, action)).toHaveText([object]);
  }

  await untilAt(name, next('three'));
  await expect(dialog(page)).toContainText('The source is now at');
  await audit(page, 'plan');
  await button(dialog(page), 'Sync').click();
  await expect(page.getByRole('region', { name: 'Operation' })).toContainText('Succeeded');
  expect((await read(name)).status?.operationState?.syncResult?.revision).toBe(shown);
  expect([valueOf(changed), exists('configmap', gone), exists('configmap', kept)]).toEqual(['two', false, true]);
});

test('a plan that the cluster has overtaken is shown again instead of run', async ({ page }) => {
  const name = unique('stale');
  await deploy(name, [configMap(name)]);
  await page.goto(`/applications/${name}`);
  await button(page, 'Sync…').click();
  await expect(dialog(page)).toContainText('Nothing to change');
  kubectl(['delete', 'configmap', name]);
  await expect.poll(async () => (await read(name)).status?.sync?.status).toBe('OutOfSync');

  await button(dialog(page), 'Sync').click();
  await expect(dialog(page).getByRole('alert')).toContainText('The plan has changed');
  await expect(planned(page, 'create')).toHaveText([name]);
  expect(exists('configmap', name)).toBe(false);
  await button(dialog(page), 'Sync').click();
  await expect.poll(() => exists('configmap', name)).toBe(true);
});

test('each of several sources is pinned, and one object can be synced alone', async ({ page }) => {
  const name = unique('multi');
  const other = `${name}-other`;
  commit(other, [configMap(other)]);
  const { source } = (await read('plain')).spec;
  const revision = commit(name, [configMap(name)]);
  const spec = {
    project: 'default',
    sources: [name, other].map((path) => ({ ...source, path })),
    destination: { name: 'in-cluster', namespace: 'default' },
  };
  kubectl(
    ['create', '-n', 'argocd', '-f-'],
    JSON.stringify({ apiVersion: 'argoproj.io/v1alpha1', kind: 'Application', metadata: { name }, spec }),
  );
  await expect
    .poll(async () => (await read(name).catch(() => undefined))?.status?.sync?.revisions)
    .toEqual([revision, revision]);

  await page.goto(`/applications/${name}?view=list`);
  await page.getByLabel(`Select ConfigMap ${other}`).check();
  await button(page, 'Sync 1 selected…').click();
  await expect(planned(page, 'create')).toHaveText([other]);
  const request = page.waitForRequest(/\/sync$/);
  await button(dialog(page), 'Sync').click();
  expect((await request).postDataJSON()).toMatchObject({ revisions: [revision, revision], sourcePositions: [1, 2] });
  await untilSynced(name);
  expect([exists('configmap', name), exists('configmap', other)]).toEqual([false, true]);
});

test('a running sync shows its waves and hooks, and can be terminated', async ({ page }) => {
  const name = unique('waves');
  await declare(name, [
    job(`${name}-migrate`, 'tool', { hook: 'PreSync', 'sync-wave': '-1' }),
    configMap(`${name}-early`),
    job(`${name}-slow`, 'stuck', { hook: 'Sync', 'sync-wave': '1' }),
    configMap(`${name}-late`, 'one', { 'sync-wave': '2' }),
    job(`${name}-verify`, 'tool', { hook: 'PostSync' }),
  ]);
  await page.goto(`/applications/${name}`);
  await button(page, 'Sync…').click();
  await expect(planned(page, 'hook')).toHaveCount(3);
  await button(dialog(page), 'Sync').click();
  await expect(page.locator('.timeline > li')).toHaveText([
    /^SucceededPreSync · wave -1.*migrate/,
    /^SucceededSync · wave 0.*early/,
    /^RunningSync · wave 1.*slow/,
    /^PendingSync · wave 2.*late/,
    /^PendingPostSync · wave 0.*verify/,
  ]);
  await expect(button(page, 'Sync…')).toBeDisabled();
  await audit(page, 'timeline');

  await button(page, 'Terminate…').click();
  await button(page, 'Terminate').click();
  await expect(page.getByRole('region', { name: 'Operation' })).toContainText('Failed');
  expect(exists('configmap', `${name}-late`)).toBe(false);
});

test('a prune that needs approval gets it, and a rollback undoes the sync', async ({ page }) => {
  const name = unique('back');
  const guarded = `${name}-guarded`;
  await deploy(name, [configMap(name), configMap(guarded, 'one', { 'sync-options': 'Prune=confirm' })]);
  await untilAt(name, commit(name, [configMap(name, 'two')], 'Raise the value'));
  await page.goto(`/applications/${name}`);
  await button(page, 'Sync…').click();
  await page.getByLabel('Prune').check();
  await expect(dialog(page)).toContainText('separate approval');
  await button(dialog(page), 'Sync').click();
  await button(page, 'Review…').click();
  await expect(dialog(page)).toContainText(guarded);
  await button(page, 'Approve').click();
  await untilSynced(name);
  expect(exists('configmap', guarded)).toBe(false);

  await tab(page, 'History').click();
  await expect(page.getByRole('row').nth(1)).toContainText('Raise the value');
  await audit(page, 'history');
  await button(page, 'Roll back…').last().click();
  await expect(planned(page, 'change')).toHaveText([name]);
  await button(page, 'Roll back').click();
  await expect.poll(() => valueOf(name)).toBe('one');

  await page.goto('/applications/plain?view=history');
  await expect(button(page, 'Roll back…').first()).toHaveAccessibleDescription(/Automated sync would undo/);
});

test('a deletion lists what goes and what stays, and asks for the name', async ({ page }) => {
  const name = unique('doomed');
  const stays = `${name}-stays`;
  await deploy(name, [configMap(name), configMap(stays, 'one', { 'sync-options': 'Delete=false' })]);
  await page.goto(`/applications/${name}`);
  await button(page, 'Delete…').click();
  await expect(planned(page, 'prune')).toHaveText([name]);
  await expect(planned(page, 'keep')).toHaveText([stays]);
  await page.keyboard.type(name.slice(0, -1));
  await page.keyboard.press('Enter');
  await expect(button(page, 'Delete')).toBeDisabled();
  await audit(page, 'delete');
  await page.keyboard.type(name.slice(-1));
  await page.keyboard.press('Enter');
  await expect(page.getByText(`${name} has been deleted`)).toBeVisible();
  expect([exists('configmap', name), exists('configmap', stays)]).toEqual([false, true]);
});
