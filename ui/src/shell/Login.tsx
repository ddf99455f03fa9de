import { useMutation } from '@tanstack/react-query';
import { useState } from 'react';
import { useLocation } from 'wouter';
import { basePath } from '../api/http';
import { logIn, singleSignOnUrl, useSession } from '../api/session';
import { Button } from '../kit/Button';
import { Field } from '../kit/fields';
import { Failure, Notice } from '../kit/states';
import { useTitle } from '../lib/page';
import logo from '../logo.svg';

/** Stands in for whichever page was asked for, and leads back to it. */
export function Login() {
  useTitle('Log in');
  const { oidcConfig, dexConfig, userLoginsDisabled } = useSession().settings;
  const [path] = useLocation();
  const [username, setUsername] = useState('');
  const [password, setPassword] = useState('');
  // A fresh page holds nothing that the last user was shown.
  const login = useMutation({ mutationFn: () => logIn(username.trim(), password), onSuccess: () => location.reload() });
  const provider = oidcConfig ?? dexConfig?.connectors?.[0];
  const returnTo = path === '/login' ? `${basePath}/applications` : location.pathname + location.search;
  return (
    <main className="login">
      <div className="card stack">
        <img src={logo} alt="" />
        <h1>Log in to Tiphys</h1>
        {provider && (
          <a className="button primary" href={singleSignOnUrl(returnTo)}>
            Log in with {provider.name || 'single sign-on'}
          </a>
        )}
        {provider && !userLoginsDisabled && <p className="or">or</p>}
        {!provider && userLoginsDisabled && (
          <Notice tone="warn">No way to log in is set up. Enable an account, or set oidc.config, in argocd-cm.</Notice>
        )}
        {!userLoginsDisabled && (
          <form
            className="stack"
            onSubmit={(event) => {
              event.preventDefault();
              login.mutate();
            }}
          >
            <Field
              label="Username"
              autoFocus
              required
              autoComplete="username"
              autoCapitalize="none"
              value={username}
              onChange={setUsername}
            />
            <Field
              label="Password"
              type="password"
              required
              autoComplete="current-password"
              value={password}
              onChange={setPassword}
            />
            {login.error && <Failure error={login.error} />}
            <Button type="submit" look={provider ? undefined : 'primary'} busy={login.isPending || login.isSuccess}>
              Log in
            </Button>
          </form>
        )}
      </div>
    </main>
  );
}
