import { execSync } from 'node:child_process';

/** The system's Chromium, without its calls home. */
export const launchOptions = {
  executablePath: process.env.CHROMIUM ?? execSync('command -v chromium', { encoding: 'utf8' }).trim(),
  args: ['--disable-gpu', '--disable-quic', '--disable-background-networking', '--disable-component-update'],
};
