import { useQuery } from '@tanstack/react-query';
import { call, v1 } from './http';

export interface Question {
  resource: string;
  action: string;
  subresource: string;
}

export async function askRights(questions: Question[]) {
  return (await call<{ answers?: boolean[] }>('POST', v1`account/can-i`, { body: { questions } })).answers ?? [];
}

let batch: { questions: Question[]; answers: Promise<boolean[]> } | undefined;

/** Questions from one render go out in one request. */
async function ask(question: Question) {
  if (!batch) {
    const questions: Question[] = [];
    const answers = new Promise((resolve) => setTimeout(resolve)).then(() => {
      batch = undefined;
      return askRights(questions);
    });
    batch = { questions, answers };
  }
  const index = batch.questions.push(question) - 1;
  return (await batch.answers)[index] ?? false;
}

export const lacking = ({ resource, action, subresource }: Question) =>
  `You lack the permission “${resource}, ${action}” on ${subresource}.`;

/**
 * Why the user may do none of these; nothing if one is allowed.
 * While that is not known the control stays usable, since the server has the last word.
 */
export function useDenialOfAll(questions: Question[]) {
  const { data: allowed } = useQuery({
    queryKey: ['rights', questions],
    queryFn: async () => (await Promise.all(questions.map(ask))).includes(true),
    staleTime: 30_000,
  });
  return allowed === false && questions[0] ? lacking(questions[0]) : undefined;
}

export const useDenial = (resource: string, action: string, subresource: string) =>
  useDenialOfAll([{ resource, action, subresource }]);
