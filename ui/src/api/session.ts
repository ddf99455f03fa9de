import { createContext, use } from 'react';
import { ApiError, basePath, call, get, v1 } from './http';
import { askRights, type Question } from './rights';
import type { Named, Settings, Summary, User } from './types';

export interface Session {
  user: User;
  settings: Settings;
  /** Somebody is logged in, or anonymous use is allowed. */
  admitted: boolean;
}

const ifRejected =
  <T>(fallback: T) =>
  (error: unknown) => {
    if (error instanceof ApiError && error.status === 401) return fallback;
    throw error;
  };

export async function fetchSession(): Promise<Session> {
  const [user, settings] = await Promise.all([
    get<User>(v1`session/userinfo`).catch(ifRejected<User>({})),
    get<Settings>(v1`settings`),
  ]);
  const admitted = user.loggedIn || (await askRights([]).then(() => true, ifRejected(false)));
  return { user, settings, admitted };
}

export const logIn = (username: string, password: string) =>
  call('POST', v1`session`, { body: { username, password } });

export const singleSignOnUrl = (returnTo: string) =>
  `${basePath}/auth/login?return_url=${encodeURIComponent(returnTo)}`;

export const logOutUrl = `${basePath}/auth/logout`;

export const SessionContext = createContext<Session>({ user: {}, settings: {}, admitted: false });

export const useSession = () => use(SessionContext);

/** What the policy calls an application or a set. */
export function rbacName(settings: Settings, { name, namespace }: Named, project = 'default') {
  return namespace === settings.controllerNamespace ? `${project}/${name}` : `${project}/${namespace}/${name}`;
}

export const syncQuestion = (settings: Settings, app: Summary): Question => ({
  resource: 'applications',
  action: 'sync',
  subresource: rbacName(settings, app, app.project),
});
