const numbers = new Intl.NumberFormat('en');

export const number = (value: number) => numbers.format(value);

export const plural = (amount: number, one: string, many = `${one}s`) =>
  `${number(amount)} ${amount === 1 ? one : many}`;

/** A commit or a digest in seven characters. Anything else, such as a chart's version, stays whole. */
export const shortRevision = (revision: string) =>
  /^(?:sha256:)?([0-9a-f]{7})[0-9a-f]{33,}$/.exec(revision)?.[1] ?? revision;

/** The last two parts of a repository's address. */
export const shortRepository = (url: string) =>
  url
    .replace(/(\.git)?\/*$/, '')
    .replace(/^\w+:\/\/[^/]+\/|^[^/]+:(?!\/)/, '')
    .split('/')
    .slice(-2)
    .join('/');

export function duration(milliseconds: number) {
  const seconds = Math.max(0, Math.round(milliseconds / 1000));
  if (seconds < 60) return `${seconds} s`;
  if (seconds < 3600) return `${Math.floor(seconds / 60)} min`;
  if (seconds < 86_400) return `${Math.floor(seconds / 3600)} h`;
  return `${Math.floor(seconds / 86_400)} d`;
}

/** As a sentence starts, unless its first word is a name such as `apps/Deployment`. */
export const capitalised = (text: string) =>
  text.replace(/^[a-z](?=[a-z]*[,:]?(?: |$))/, (letter) => letter.toUpperCase());

export const compare = (a: string, b: string) => (a < b ? -1 : a > b ? 1 : 0);

/** A test for texts that hold every word of `search`, in any case. */
export function matcher(search: string) {
  const words = search.toLowerCase().split(/\s+/).filter(Boolean);
  return (...texts: (string | undefined)[]) => {
    if (!words.length) return true;
    const all = texts.join(' ').toLowerCase();
    return words.every((word) => all.includes(word));
  };
}
