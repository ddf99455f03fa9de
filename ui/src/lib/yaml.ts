import { parseDocument, stringify, type Tags } from 'yaml';

// Kubernetes reads YAML 1.1, and keeps dates and 12:30 as text.
const dialect = {
  version: '1.1',
  customTags: (tags: Tags) =>
    tags.filter((tag) => typeof tag === 'string' || !(tag.tag.endsWith(':timestamp') || tag.format === 'TIME')),
} as const;

export const toYaml = (value: unknown) =>
  value === null || value === undefined
    ? ''
    : stringify(value, { ...dialect, lineWidth: 0, aliasDuplicateObjects: false });

export function fromYaml(text: string): unknown {
  const document = parseDocument(text, dialect);
  const [fault] = document.errors;
  // The first line names the place; the rest quotes the text.
  if (fault) throw new Error(fault.message.replace(/:\n.*/s, '.'));
  return document.toJS();
}
