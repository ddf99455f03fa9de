import { QueryClientProvider } from '@tanstack/react-query';
import { createRoot } from 'react-dom/client';
import { Router } from 'wouter';
import { basePath } from './api/http';
import { queries } from './api/queries';
import { Toasts } from './kit/Toasts';
import { Tooltip } from './kit/Tooltip';
import { Root } from './shell/Root';
import './styles/index.css';

const root = document.getElementById('root');
if (root) {
  createRoot(root).render(
    <QueryClientProvider client={queries}>
      <Router base={basePath}>
        <Root />
      </Router>
      <Toasts />
      <Tooltip />
    </QueryClientProvider>,
  );
}
