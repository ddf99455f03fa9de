import { QueryClient } from '@tanstack/react-query';
import { ApiError, rejections, unreachable } from './http';

export const queries = new QueryClient({
  defaultOptions: {
    // The browser's idea of being offline says nothing about a server on loopback.
    queries: {
      networkMode: 'always',
      retry: (count, error) => error instanceof ApiError && error.passing && count < 2,
    },
    mutations: { networkMode: 'always' },
  },
});

unreachable.subscribe(() => {
  if (!unreachable.get()) void queries.invalidateQueries(undefined, { cancelRefetch: false });
});

rejections.subscribe(() => void queries.invalidateQueries({ queryKey: ['session'] }, { cancelRefetch: false }));
