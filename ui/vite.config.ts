import { defineConfig } from 'vite';

const server = process.env.TIPHYS_URL ?? 'http://127.0.0.1:8080';
// The server refuses a write whose Origin is not its Host.
const upstream = { target: server, changeOrigin: false };

export default defineConfig({
  // Relative to <base>, which the server sets.
  base: './',
  build: {
    assetsInlineLimit: 0,
    modulePreload: { polyfill: false },
    license: { fileName: 'licenses.txt' },
    rolldownOptions: {
      checks: { moduleLevelDirective: false },
      output: { codeSplitting: { groups: [{ name: 'main', tags: ['$initial'] }] } },
    },
  },
  server: { proxy: { '/api/': upstream, '/auth/': upstream } },
});
