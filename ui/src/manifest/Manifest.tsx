import { Copy } from 'lucide-react';
import { useMemo } from 'react';
import { Button } from '../kit/Button';
import { toast, toastFailure } from '../kit/Toasts';
import { useFirst } from '../kit/values';
import { toYaml } from '../lib/yaml';

/** One line of YAML, with its key set off. */
export function YamlLine({ text }: { text: string }) {
  const [, indent = '', key, rest] = /^([ -]*)([\w./"][\w./"-]*:(?= |$))?(.*)$/s.exec(text) ?? [];
  // A line that wraps goes on below its own start.
  const hang = Math.min(indent.length + 2, 24);
  return (
    <span className="yaml-line" style={{ paddingLeft: `${hang}ch`, textIndent: `-${hang}ch` }}>
      {indent}
      {key && <span className="yaml-key">{key}</span>}
      {rest}
    </span>
  );
}

export function Manifest({ value }: { value: unknown }) {
  const text = useMemo(() => toYaml(value), [value]);
  const [lines, more] = useFirst(text.trimEnd().split('\n'), 2000);
  const copy = () => void navigator.clipboard.writeText(text).then(() => toast('Copied.'), toastFailure);
  return (
    <div className="card manifest">
      {isSecureContext && <Button icon={Copy} label="Copy" onClick={copy} />}
      <div className="code numbered">
        {lines.map((line, index) => (
          <div key={index}>
            <YamlLine text={line} />
          </div>
        ))}
      </div>
      {more}
    </div>
  );
}
