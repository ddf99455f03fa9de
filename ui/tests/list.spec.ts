import { api, configMap, declare, exists, read, repositoryUrl, commit, unique, untilSynced } from './support/demo';
import { audit, button, dialog, expect, node, test } from './support/test';

test('filters, search and the view live in the address', async ({ page }) => {
  const names = page.locator('.item-name');
  await page.goto('/');
  await page
    .getByRole('checkbox', { name: /^store \d+$/ })
    .first()
    .check();
  await page.getByRole('checkbox', { name: 'Kept leftovers 1' }).check();
  await expect(names).toHaveText(['shop']);
  await button(page, 'Tiles').click();
  await expect(page).toHaveURL('/applications?proj=store&flag=kept&view=tiles');
  await page.reload();
  await expect(page.getByRole('listitem')).toContainText('1 kept');

  await button(page, 'Clear filters').click();
  await page.keyboard.press('/');
  await page.keyboard.type('REGION- s');
  await expect(names).toHaveText(['region-asia', 'region-eu', 'region-us']);
  await page.keyboard.type('zz');
  await expect(page.getByText('No application matches')).toBeVisible();

  await page.goto('/applications?proj=store&health=Degraded,Missing&autoSync=Enabled');
  await expect(names).toHaveText(['payments', 'reports']);
});

test('the list follows changes, and syncs and refreshes a selection', async ({ page }) => {
  const team = unique('bulk');
  const [first, second, other] = [`${team}-a`, `${team}-b`, `${team}-c`];
  await page.goto(`/applications?labels=team%3D${team},!left-out`);
  await expect(page.getByText('No application matches')).toBeVisible();
  for (const name of [first, second]) await declare(name, [configMap(name)], { metadata: { labels: { team } } });
  await declare(other, [configMap(other)], { metadata: { labels: { team, 'left-out': '' } } });
  await expect(page.getByRole('cell', { name: 'OutOfSync' })).toHaveCount(2);

  await page.getByLabel('Select all').check();
  await button(page, 'Sync…').click();
  await expect(dialog(page).getByText('Create 1')).toHaveCount(2);
  await button(page, `Plan of ${first}`).click();
  await audit(page, 'bulk-sync');
  await button(page, 'Sync 2').click();
  await expect(dialog(page).getByText('Started')).toHaveCount(2);
  await button(page, 'Done').click();
  await expect(page.getByRole('cell', { name: 'Synced', exact: true })).toHaveCount(2);
  expect([first, second, other].map((name) => exists('configmap', name))).toEqual([true, true, false]);

  await button(page, 'Refresh').click();
  await expect(dialog(page)).toContainText('2 of 2 refreshed');
  await button(page, 'Done').click();
  await api('DELETE', `applications/${first}`);
  await expect(page.locator('.item-name')).toHaveText([second]);
});

test('an application is created by form and edited as YAML', async ({ page }) => {
  const name = unique('made');
  commit(name, [configMap(name)]);
  await page.goto('/applications');
  await button(page, 'New application').click();
  const field = (label: string) => dialog(page).getByLabel(label, { exact: true });
  await field('Name').fill(name);
  await field('Repository URL').fill(await repositoryUrl());
  await field('Path').fill(name);
  await field('Namespace').fill('default');
  await field('Project').fill('missing');
  await button(page, 'Create').click();
  await expect(dialog(page).getByRole('alert')).toContainText('missing');
  await audit(page, 'create');
  await field('Project').fill('default');
  await field('Sync automatically').check();
  await button(page, 'Create').click();
  await expect(node(page, name, 'ConfigMap')).toContainText('Synced');
  await untilSynced(name);

  await button(page, 'Edit').click();
  await field('Sync automatically').uncheck();
  await button(page, 'YAML').click();
  const text = await field('Manifest').inputValue();
  await field('Manifest').fill(`${text}\tbroken: [`);
  await button(page, 'Save').click();
  await expect(dialog(page).getByRole('alert')).toContainText('line');
  await field('Manifest').fill(text.replace('metadata:\n', 'metadata:\n  labels: {since: 2024-01-31}\n'));
  await audit(page, 'edit-yaml');
  // What somebody else changes meanwhile stays.
  const patch = JSON.stringify({ spec: { info: [{ name: 'owner', value: 'ops' }] } });
  await api('PATCH', `applications/${name}`, { patch, patchType: 'merge' });
  await button(page, 'Save').click();
  await expect(page.getByText('manual', { exact: true })).toBeVisible();
  expect(await read(name)).toMatchObject({
    metadata: { labels: { since: '2024-01-31' } },
    spec: { info: [{ name: 'owner' }] },
  });
});
