import { Search, type LucideIcon } from 'lucide-react';
import { useId, type ComponentProps, type ReactNode } from 'react';

type InputProps = Omit<ComponentProps<'input'>, 'onChange'> & { label: string; onChange: (value: string) => void };

export function Field({
  label,
  hint,
  choices,
  onChange,
  value = '',
  ...rest
}: InputProps & { hint?: string; choices?: string[] }) {
  const id = useId();
  return (
    <div className="field">
      <label htmlFor={id}>{label}</label>
      <input
        id={id}
        value={value}
        list={choices && `${id}choices`}
        aria-describedby={hint && `${id}hint`}
        autoComplete="off"
        spellCheck={false}
        onChange={(event) => onChange(event.target.value)}
        {...rest}
      />
      {choices && (
        <datalist id={`${id}choices`}>
          {[...new Set(choices)].map((choice) => (
            <option key={choice} value={choice} />
          ))}
        </datalist>
      )}
      {hint && <small id={`${id}hint`}>{hint}</small>}
    </div>
  );
}

export function SearchBox({ label, onChange, ...rest }: InputProps) {
  return (
    <div className="search">
      <Search />
      <input
        type="search"
        aria-label={label}
        placeholder={label}
        spellCheck={false}
        onChange={(event) => onChange(event.target.value)}
        {...rest}
      />
    </div>
  );
}

interface CheckProps {
  checked: boolean | undefined;
  onChange: (checked: boolean) => void;
  tip?: string;
  children: ReactNode;
}

export function Check({ checked = false, onChange, tip, children }: CheckProps) {
  return (
    <label className="check" data-tip={tip}>
      <input
        type="checkbox"
        checked={checked}
        aria-description={tip}
        onChange={(event) => onChange(event.target.checked)}
      />
      {children}
    </label>
  );
}

interface ChoiceProps<T> {
  label: string;
  options: { value: T; label: string; icon?: LucideIcon }[];
  value: T;
  onChange: (value: T) => void;
}

export function Segments<T extends string>({ label, options, value, onChange }: ChoiceProps<T>) {
  return (
    <div className="segments" role="group" aria-label={label}>
      {options.map(({ icon: Icon, ...option }) => (
        <button
          key={option.value}
          type="button"
          aria-pressed={option.value === value}
          onClick={() => onChange(option.value)}
        >
          {Icon && <Icon />}
          {option.label}
        </button>
      ))}
    </div>
  );
}

export function Select({ label, options, value, onChange }: ChoiceProps<string>) {
  return (
    <select aria-label={label} value={value} onChange={(event) => onChange(event.target.value)}>
      {options.map((option) => (
        <option key={option.value} value={option.value}>
          {option.label}
        </option>
      ))}
    </select>
  );
}
