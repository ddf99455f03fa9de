import { spawn } from 'node:child_process';
import { dirname } from 'node:path';
import { api, configure, demo, exists, kubectl, unique } from './support/demo';
import { freePort, startProvider } from './support/servers';
import { audit, button, dialog, expect, logInWith, node, tab, test } from './support/test';

test('a local login leads to the page that was asked for, and a logout back', async ({ page }) => {
  await page.context().clearCookies();
  await page.goto('/applications/argocd/shop?view=history');
  await page.getByLabel('Username').fill('admin');
  await page.getByLabel('Password').fill('wrong');
  await page.keyboard.press('Enter');
  await expect(page.getByRole('alert')).toContainText(/password/i);
  await audit(page, 'login');

  await page.getByLabel('Password').fill(demo.password);
  await page.keyboard.press('Enter');
  await expect(page.getByRole('table', { name: 'History' })).toBeVisible();
  await button(page, 'Log out').click();
  await expect(page.getByLabel('Password')).toBeVisible();
});

test('single sign-on gives the rights of the groups', async ({ page }) => {
  const provider = await startProvider({ sub: 'u-17', email: 'ada@example.com', groups: ['readers'] });
  const oidc = { name: 'Example', issuer: provider.url, clientID: 'tiphys', clientSecret: 'shared' };
  configure('argocd-rbac-cm', 'sso', { 'policy.sso.csv': 'g, readers, role:readonly' });
  configure('argocd-cm', 'sso', { url: demo.url, 'oidc.config': JSON.stringify(oidc) });
  await expect.poll(() => api('GET', 'settings')).toHaveProperty('oidcConfig');

  await page.context().clearCookies();
  await page.goto('/applications?proj=store');
  await page.getByRole('link', { name: 'Log in with Example' }).click();
  await expect(page.getByRole('link', { name: 'shop', exact: true })).toBeVisible();
  await expect(page).toHaveURL('/applications?proj=store');
  await page.getByRole('link', { name: 'ada@example.com' }).click();
  await expect(page.getByRole('main')).toContainText('readers');
  await audit(page, 'user');
  configure('argocd-cm', 'sso', {});
  provider.stop();
});

test('what a user may not do is disabled, with the reason', async ({ page }) => {
  const user = unique('viewer');
  configure('argocd-rbac-cm', 'viewer', { 'policy.viewer.csv': `p, ${user}, applications, get, store/*, allow` });
  configure('argocd-cm', 'viewer', { [`accounts.${user}`]: 'apiKey' });
  await expect(async () => {
    await logInWith(page.context(), (await api<{ token: string }>('POST', `account/${user}/token`, {})).token);
  }).toPass();

  await page.goto('/applications');
  await expect(page.getByRole('link', { name: 'shop', exact: true })).toBeVisible();
  await expect(page.getByRole('link', { name: 'plain', exact: true })).toHaveCount(0);
  await expect(button(page, 'New application')).toBeDisabled();
  await page.getByLabel('Select shop').check();
  await expect(button(page, 'Sync…')).toBeDisabled();

  await page.goto('/applications/argocd/shop');
  for (const [name, action] of Object.entries({ 'Sync…': 'sync', Edit: 'update', 'Delete…': 'delete' })) {
    await expect(button(page, name)).toBeDisabled();
    await button(page, name).hover();
    await expect(page.getByRole('tooltip')).toHaveText(
      `You lack the permission “applications, ${action}” on store/shop.`,
    );
  }
  await button(page, 'Sync…').press('Enter');
  await expect(page.getByRole('dialog')).toHaveCount(0);

  await node(page, 'storefront', 'Deployment').click();
  await expect(button(dialog(page), 'Restart…')).toBeDisabled();
  await expect(button(dialog(page), 'Delete…')).toBeDisabled();
  await tab(page, 'Logs').click();
  await expect(dialog(page)).toContainText('“logs, get”');

  await page.goto('/applications/argocd/plain');
  await expect(page.getByText('or you may not see it')).toBeVisible();

  // The account goes while its page is open.
  await page.goto('/applications/argocd/shop');
  await expect(node(page, 'settings')).toBeVisible();
  configure('argocd-cm', 'viewer', {});
  await expect(page.getByLabel('Password')).toBeVisible();
});

test('a new installation works over TLS below a root path', async ({ browser }) => {
  const [home, port, secret] = [unique('second'), await freePort(), 'argocd-initial-admin-secret'];
  kubectl(['create', 'namespace', home]);
  const flags = [
    `--namespace=${home}`,
    `--listen=127.0.0.1:${port}`,
    '--metrics-listen=127.0.0.1:0',
    '--root-path=/cd',
  ];
  const server = spawn(demo.program, ['serve', ...flags, `--data-dir=${dirname(demo.kubeconfig)}/${home}`], {
    env: { KUBECONFIG: demo.kubeconfig, PATH: process.env.PATH },
    stdio: 'ignore',
  });
  try {
    await expect.poll(() => exists('secret', secret, home)).toBe(true);
    // Its certificate is its own.
    const page = await (await browser.newContext({ ignoreHTTPSErrors: true })).newPage();
    await expect(() => page.goto(`https://127.0.0.1:${port}/`)).toPass();
    await page.getByLabel('Username').fill('admin');
    await page
      .getByLabel('Password')
      .fill(kubectl(['get', 'secret', secret, '-n', home, '--template={{.data.password | base64decode}}']));
    await page.keyboard.press('Enter');
    await expect(page.getByText('No applications to show')).toBeVisible();
    await audit(page, 'empty');
    await page.getByRole('link', { name: 'Projects' }).click();
    await page.getByRole('link', { name: 'default' }).click();
    await page.reload();
    await expect(page).toHaveURL(/\/cd\/settings\/projects\/default$/);
    await expect(page.getByText('Cluster-wide kinds')).toBeVisible();
    await page.context().close();
  } finally {
    server.kill();
  }
});
