import { useQuery } from '@tanstack/react-query';
import { getLinks } from '../api/applications';
import type { Reference } from '../api/types';
import { Facts, OuterLink } from '../kit/values';
import { useCurrent } from './context';

/** The configured deep links of an object or of the application, and its own addresses. */
export function Links({ of, addresses = [] }: { of?: Reference; addresses?: string[] }) {
  const { id } = useCurrent();
  const { data = [] } = useQuery({ queryKey: ['links', id, of], queryFn: () => getLinks(id, of) });
  const links = [...addresses.map((url) => ({ url, title: url })), ...data];
  const list = links.map(({ url, title }, index) => (
    <div key={index}>
      <OuterLink url={url}>{title}</OuterLink>
    </div>
  ));
  return links.length > 0 && <Facts of={[['Links', list]]} />;
}
