import type { ApplicationSet } from '../api/types';

export const generatorsOf = (set: ApplicationSet) =>
  (set.spec.generators ?? []).flatMap((generator) => Object.keys(generator).filter((key) => key !== 'selector'));

export const conditionOf = (set: ApplicationSet, type: string) =>
  set.status?.conditions?.find((it) => it.type === type && it.status === 'True');

export function policyMeaning(policy?: string) {
  return new Map([
    ['sync', 'creates, updates and deletes'],
    ['create-update', 'creates and updates, never deletes'],
    ['create-delete', 'creates and deletes, never updates'],
    ['create-only', 'creates, never updates or deletes'],
  ]).get(policy ?? '');
}
