import { LogIn, LogOut, Moon, Search, Sun, SunMoon, UserRound } from 'lucide-react';
import { useState } from 'react';
import { Link, useLocation } from 'wouter';
import { logOutUrl, useSession } from '../api/session';
import { Button } from '../kit/Button';
import { useShortcut } from '../lib/page';
import { useStore } from '../lib/store';
import logo from '../logo.svg';
import { Jump } from './Jump';
import { theme } from './theme';

const SECTIONS = {
  '/applications': 'Applications',
  '/applicationsets': 'Sets',
  '/dependencies': 'Dependencies',
  '/settings/projects': 'Projects',
  '/settings/repos': 'Repositories',
  '/settings/clusters': 'Clusters',
};

function ThemeButton() {
  const current = useStore(theme);
  const [icon, next] = current === 'light' ? [Sun, 'dark'] : current === 'dark' ? [Moon, 'system'] : [SunMoon, 'light'];
  return (
    <Button look="quiet" icon={icon} label={`Theme: ${current}. Switch to ${next}`} onClick={() => theme.set(next)} />
  );
}

export function TopBar() {
  const { user } = useSession();
  const [path, navigate] = useLocation();
  const [jumping, setJumping] = useState(false);
  useShortcut('g', () => setJumping(true));
  return (
    <header className="top-bar">
      <button type="button" className="skip button" onClick={() => document.getElementById('main')?.focus()}>
        Skip to the content
      </button>
      <Link className="brand" href="/applications">
        <img src={logo} alt="" />
        Tiphys
      </Link>
      <nav aria-label="Sections">
        {Object.entries(SECTIONS).map(([href, label]) => (
          <Link key={href} href={href} aria-current={`${path}/`.startsWith(`${href}/`) ? 'page' : undefined}>
            {label}
          </Link>
        ))}
      </nav>
      <div className="row push">
        <Button icon={Search} aria-keyshortcuts="g" onClick={() => setJumping(true)}>
          Go to <kbd aria-hidden>g</kbd>
        </Button>
        <ThemeButton />
        {user.loggedIn ? (
          <>
            <Link className="button quiet user" href="/user-info">
              <UserRound />
              <span className="clip">{user.username}</span>
            </Link>
            <Button look="quiet" icon={LogOut} label="Log out" onClick={() => location.assign(logOutUrl)} />
          </>
        ) : (
          <Button icon={LogIn} onClick={() => navigate('/login')}>
            Log in
          </Button>
        )}
      </div>
      {jumping && <Jump onClose={() => setJumping(false)} />}
    </header>
  );
}
