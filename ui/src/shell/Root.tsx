import { useQuery } from '@tanstack/react-query';
import { Compass } from 'lucide-react';
import { lazy, Suspense } from 'react';
import { Link, Redirect, Route, Switch, useLocation } from 'wouter';
import { fetchSession, SessionContext } from '../api/session';
import { ApplicationPage } from '../application/ApplicationPage';
import { Empty, Loaded, Loading } from '../kit/states';
import { ListPage } from '../list/ListPage';
import { Boundary } from './Boundary';
import { ConnectionNotice } from './ConnectionNotice';
import { Login } from './Login';
import { TopBar } from './TopBar';

const SetsPage = lazy(() => import('../sets/SetsPage'));
const SetPage = lazy(() => import('../sets/SetPage'));
const DependenciesPage = lazy(() => import('../dependencies/DependenciesPage'));
const ProjectsPage = lazy(() => import('../settings/ProjectsPage'));
const ProjectPage = lazy(() => import('../settings/ProjectPage'));
const RepositoriesPage = lazy(() => import('../settings/RepositoriesPage'));
const ClustersPage = lazy(() => import('../settings/ClustersPage'));
const UserPage = lazy(() => import('../settings/UserPage'));

export function Root() {
  const session = useQuery({
    queryKey: ['session'],
    queryFn: fetchSession,
    refetchInterval: (query) => (query.state.error ? 2000 : false),
  });
  const [path] = useLocation();
  return (
    <Loaded query={session}>
      {(data) => (
        <SessionContext value={data}>
          {!data.admitted || (path === '/login' && !data.user.loggedIn) ? (
            <Login />
          ) : (
            <>
              <TopBar />
              <main id="main" tabIndex={-1}>
                <ConnectionNotice />
                <Boundary key={path}>
                  <Suspense fallback={<Loading />}>
                    <Pages home={data.settings.controllerNamespace ?? ''} />
                  </Suspense>
                </Boundary>
              </main>
            </>
          )}
        </SessionContext>
      )}
    </Loaded>
  );
}

/** The addresses are Argo CD's, so that old links keep working. */
function Pages({ home }: { home: string }) {
  return (
    <Switch>
      <Route path="/applications" component={ListPage} />
      <Route path="/applications/:namespace/:name">{(it) => <ApplicationPage {...it} />}</Route>
      <Route path="/applications/:name">{(it) => <ApplicationPage namespace={home} name={it.name} />}</Route>
      <Route path="/applicationsets" component={SetsPage} />
      <Route path="/applicationsets/:namespace/:name">{(it) => <SetPage {...it} />}</Route>
      <Route path="/applicationsets/:name">{(it) => <SetPage namespace={home} name={it.name} />}</Route>
      <Route path="/dependencies" component={DependenciesPage} />
      <Route path="/settings/projects" component={ProjectsPage} />
      <Route path="/settings/projects/:name">{(it) => <ProjectPage name={it.name} />}</Route>
      <Route path="/settings/repos" component={RepositoriesPage} />
      <Route path="/settings/clusters" component={ClustersPage} />
      <Route path="/user-info" component={UserPage} />
      <Route path="/settings">
        <Redirect to="/settings/projects" replace />
      </Route>
      <Route path={/^\/(login)?$/}>
        <Redirect to="/applications" replace />
      </Route>
      <Route>
        <Empty alone icon={Compass} title="There is no such page">
          <Link href="/applications">Go to the applications</Link>
        </Empty>
      </Route>
    </Switch>
  );
}
