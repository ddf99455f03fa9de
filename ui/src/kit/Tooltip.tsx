import { useEffect, useLayoutEffect, useRef, useState } from 'react';

const GAP = 6;

/** Shows the `data-tip` of whatever has the pointer or the keyboard's focus. */
export function Tooltip() {
  const [anchor, setAnchor] = useState<HTMLElement | null>(null);
  const element = useRef<HTMLDivElement>(null);

  useEffect(() => {
    const listening = new AbortController();
    const options = { signal: listening.signal, capture: true, passive: true };
    const show = ({ target, type }: Event) => {
      const wanted = target instanceof Element && (type === 'pointerover' || target.matches(':focus-visible'));
      setAnchor(wanted ? target.closest<HTMLElement>('[data-tip]') : null);
    };
    for (const type of ['pointerover', 'focusin']) document.addEventListener(type, show, options);
    // Whoever presses a disabled control is owed its reason.
    const hide = ({ target }: Event) =>
      setAnchor(target instanceof Element ? target.closest<HTMLElement>('[aria-disabled]') : null);
    document.addEventListener('click', hide, options);
    for (const type of ['focusout', 'wheel', 'keydown'])
      document.addEventListener(type, () => setAnchor(null), options);
    return () => listening.abort();
  }, []);

  useLayoutEffect(() => {
    const tip = element.current;
    if (!anchor || !tip) return;
    tip.showPopover();
    const around = anchor.getBoundingClientRect();
    const left = around.left + (around.width - tip.offsetWidth) / 2;
    const fitsBelow = around.bottom + tip.offsetHeight + 2 * GAP < innerHeight;
    tip.style.left = `${Math.max(GAP, Math.min(left, innerWidth - tip.offsetWidth - GAP))}px`;
    tip.style.top = `${fitsBelow ? around.bottom + GAP : around.top - tip.offsetHeight - GAP}px`;
  }, [anchor]);

  const text = anchor?.dataset.tip;
  return text ? (
    <div ref={element} popover="manual" role="tooltip" className="tooltip">
      {text}
    </div>
  ) : null;
}
