import { apply, commit, configMap, repositoryUrl, specOf, unique } from './support/demo';
import { audit, button, dialog, expect, test } from './support/test';

test('a set shows its policy and what that withholds', async ({ page }) => {
  await page.goto('/applicationsets');
  await expect(page.getByRole('row', { name: /^regions/ })).toContainText('1 withheld');
  await audit(page, 'sets');
  await page.getByRole('link', { name: 'regions' }).click();
  await expect(page.getByText('create-update: creates and updates, never deletes')).toBeVisible();
  await expect(page.getByRole('table', { name: 'Withheld actions' })).toContainText('region-asiaDelete');
  await expect(page.getByRole('table', { name: 'Applications' }).getByRole('link')).toHaveCount(3);
  await audit(page, 'set');
});

test('a rollout shows its steps, and a large deletion waits for an approval', async ({ page }) => {
  const name = unique('fleet');
  commit(name, [configMap(name, 'one', { hook: 'Skip' })]);
  const template = { metadata: { name: `${name}-{{n}}`, labels: { stage: '{{stage}}' } }, spec: await specOf(name) };
  const steps = ['test', 'live'].map((stage) => ({
    matchExpressions: [{ key: 'stage', operator: 'In', values: [stage] }],
  }));
  const generate = (count: number) => {
    const elements = Array.from({ length: count }, (_, n) => ({ n: String(n), stage: n < 2 ? 'test' : 'live' }));
    const spec = {
      generators: [{ list: { elements } }],
      template,
      strategy: { type: 'RollingSync', rollingSync: { steps } },
    };
    apply({ apiVersion: 'argoproj.io/v1alpha1', kind: 'ApplicationSet', metadata: { name }, spec });
  };
  generate(7);
  await page.goto(`/applicationsets/argocd/${name}`);
  const members = page.getByRole('table', { name: 'Applications' }).getByRole('link');
  await expect(members).toHaveCount(7);
  await expect(page.getByRole('list', { name: 'Rollout steps' }).locator('.card-head')).toHaveText([
    'Step 12 of 2 done',
    'Step 25 of 5 done',
  ]);
  await audit(page, 'rollout');

  generate(1);
  await button(page, 'Review…').click();
  await expect(dialog(page).locator('.chip')).toHaveCount(6);
  await audit(page, 'approval');
  await expect(members).toHaveCount(7);
  await button(page, 'Approve').click();
  await expect(members).toHaveText([`${name}-0`]);
});

test('repositories and clusters show their connection', async ({ page }) => {
  const url = await repositoryUrl();
  const missing = url.replace('example.git', `${unique('missing')}.git`);
  apply({
    apiVersion: 'v1',
    kind: 'Secret',
    metadata: { name: unique('repository'), labels: { 'argocd.argoproj.io/secret-type': 'repository' } },
    stringData: { url: missing },
  });
  await page.goto('/settings/repos');
  await expect(page.getByRole('row', { name: missing })).toContainText('Failed');
  await expect(page.getByRole('row', { name: url })).toContainText('Connected');
  await audit(page, 'repositories');
  for (const repository of [missing, url]) {
    await button(page, `Disconnect ${repository}`).click();
    await button(page, 'Disconnect').click();
    await expect(page.getByRole('row', { name: repository })).toHaveCount(0);
  }
  await button(page, 'Connect…').click();
  await page.getByLabel('URL').fill(url);
  await button(page, 'Connect').click();
  await expect(page.getByRole('row', { name: url })).toContainText('Connected');

  await page.getByRole('link', { name: 'Clusters' }).click();
  await expect(page.getByRole('row', { name: /^in-cluster/ })).toContainText('Connected');
  await audit(page, 'clusters');
});
