import { useSession } from '../api/session';
import { basePath } from '../api/http';
import { PageHead } from '../kit/PageHead';
import { chips, Facts } from '../kit/values';

export default function UserPage() {
  const { username = 'anonymous', iss, groups } = useSession().user;
  return (
    <div className="page">
      <PageHead title="Your account" />
      <div className="card padded">
        <Facts
          of={[
            ['Name', username],
            ['Logged in by', iss === 'argocd' ? 'a local account' : iss],
            ['Groups', chips(groups) ?? 'none'],
          ]}
        />
      </div>
      <p className="muted">
        This UI includes open-source libraries: <a href={`${basePath}/licenses.txt`}>their licences</a>.
      </p>
    </div>
  );
}
