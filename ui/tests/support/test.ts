import { AxeBuilder } from '@axe-core/playwright';
import { test as base, expect, type BrowserContext, type Locator, type Page } from '@playwright/test';
import { demo } from './demo';

export const logInWith = (context: BrowserContext, token: string) =>
  context.addCookies([{ name: 'argocd.token', value: token, url: demo.url }]);

/** Each test starts logged in as admin, and fails on a script error, a breach of the CSP or a request to another host. */
export const test = base.extend({
  baseURL: demo.url,
  page: async ({ page }, run) => {
    const faults: string[] = [];
    page.on('pageerror', (error) => faults.push(error.message));
    page.on('console', (message) => {
      if (message.type() === 'error' && !message.text().startsWith('Failed to load resource'))
        faults.push(message.text());
    });
    page.on('request', (request) => {
      if (new URL(request.url()).hostname !== '127.0.0.1') faults.push(request.url());
    });
    await logInWith(page.context(), demo.token);
    await run(page);
    expect(faults).toEqual([]);
  },
});

export { expect };

export const button = (within: Page | Locator, name: string | RegExp) =>
  within.getByRole('button', { name, exact: true });

export const tab = (within: Page | Locator, name: string) => within.getByRole('tab', { name });

export const node = (page: Page, name: string, kind = '') =>
  page.getByRole('treeitem', { name: new RegExp(`^${name} ${kind}`) });

export const dialog = (page: Page) => page.getByRole('dialog').last();

/** The names of the objects for which the open plan has this action. */
export const planned = (page: Page, action: string) => dialog(page).locator(`[data-action=${action}] strong`);

/** Checks the page as it stands with axe, in both themes, and that nothing sticks out sideways. */
export async function audit(page: Page, name: string) {
  await expect(page.locator('.loading')).toHaveCount(0);
  for (const colorScheme of ['light', 'dark'] as const) {
    await page.emulateMedia({ colorScheme, reducedMotion: 'reduce' });
    if (process.env.SCREENSHOTS)
      await page.screenshot({ path: `${process.env.SCREENSHOTS}/${name}-${colorScheme}.png` });
    const axe = new AxeBuilder({ page }).setLegacyMode();
    // Only colours differ between the themes.
    const { violations } = await (colorScheme === 'dark' ? axe.withRules('color-contrast') : axe).analyze();
    const found = violations.flatMap((it) => it.nodes.map((at) => `${it.id}: ${at.html} ${at.failureSummary ?? ''}`));
    expect.soft(found, `${name}, ${colorScheme}`).toEqual([]);
  }
  const overflowing = await page
    .locator('html, .top-bar, .page, .rows, .tab-panel, .dialog-body')
    .evaluateAll((all) => all.filter((it) => it.scrollWidth > it.clientWidth).map((it) => it.getAttribute('class')));
  expect.soft(overflowing, name).toEqual([]);
}
