import { Field } from '../kit/fields';

export const TypeName = ({ name, ...rest }: { name: string; value: string; onChange: (value: string) => void }) => (
  <Field label={`Type ${name} to confirm`} data-autofocus {...rest} />
);
