import { defineConfig } from '@playwright/test';
import { launchOptions } from './tests/support/chromium.js';

export default defineConfig({
  testDir: 'tests',
  globalSetup: './tests/support/setup.ts',
  // The tests share one cluster, its settings and one Git work tree.
  workers: 1,
  forbidOnly: true,
  timeout: 120_000,
  expect: { timeout: 30_000 },
  reporter: 'list',
  use: { launchOptions, viewport: { width: 1280, height: 800 }, actionTimeout: 30_000, screenshot: 'only-on-failure' },
});
