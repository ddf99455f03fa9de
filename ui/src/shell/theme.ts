import { createStore } from '../lib/store';

const KEY = 'tiphys.theme';

/** `light`, `dark`, or `system`. */
export const theme = createStore(localStorage.getItem(KEY) ?? 'system');

document.documentElement.dataset.theme = theme.get();
theme.subscribe(() => {
  document.documentElement.dataset.theme = theme.get();
  localStorage.setItem(KEY, theme.get());
});
