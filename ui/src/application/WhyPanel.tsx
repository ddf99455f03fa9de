import { useQuery } from '@tanstack/react-query';
import { ChevronDown, ChevronUp, CircleArrowUp, CircleX, HeartCrack, Hourglass, Info } from 'lucide-react';
import { useState } from 'react';
import { getWhy } from '../api/applications';
import type { Topic } from '../api/types';
import { Button } from '../kit/Button';
import { look, Mark, type Look } from '../kit/marks';
import { Failure } from '../kit/states';
import { capitalised } from '../lib/text';
import { keyOf } from '../model/application';
import { Approval } from './Approval';
import { useCurrent } from './context';

const TOPICS: Record<Topic, Look> = {
  error: look('bad', CircleX, 'Error'),
  health: look('bad', HeartCrack, 'Health'),
  drift: look('warn', CircleArrowUp, 'Drift'),
  waiting: look('info', Hourglass, 'Waiting'),
  note: look('plain', Info, 'Note'),
};

const FIRST = 3;

/** The answer of `tiphys why`. */
export function WhyPanel() {
  const { id, derived, resources, inspect } = useCurrent();
  const { data: why, error } = useQuery({
    queryKey: [...derived, 'why'],
    queryFn: () => getWhy(id),
    refetchInterval: 5000,
    gcTime: 0,
  });
  const [expanded, setExpanded] = useState(false);
  if (!why) return error && <Failure error={error} />;
  const [gravest] = why.reasons;
  const keys = new Set(resources.map((it) => it.key));
  const first = why.well ? 1 : FIRST;
  return (
    <>
      {gravest && (
        <section className="why" aria-label="Why" data-tone={why.well ? 'plain' : TOPICS[gravest.topic].tone}>
          <ul tabIndex={0}>
            {why.reasons.slice(0, expanded ? 200 : first).map(({ topic, message, object }, index) => (
              <li key={index}>
                <Mark of={TOPICS[topic]} />
                <span className="prose">
                  {capitalised(message)}{' '}
                  {object && keys.has(keyOf(object)) && (
                    <button
                      type="button"
                      className="link"
                      aria-label={`Open ${object.kind} ${object.name}`}
                      onClick={() => inspect(object)}
                    >
                      Open
                    </button>
                  )}
                </span>
              </li>
            ))}
          </ul>
          {why.reasons.length > first && (
            <Button
              look="quiet"
              icon={expanded ? ChevronUp : ChevronDown}
              aria-expanded={expanded}
              onClick={() => setExpanded(!expanded)}
            >
              {expanded ? 'Fewer' : `${why.reasons.length - first} more`}
            </Button>
          )}
        </section>
      )}
      <Approval />
    </>
  );
}
