export const MAX_LABEL_LENGTH = 63;

/** Kubernetes' alphabet for random suffixes, which cannot spell a word. */
const SUFFIX_ALPHABET = 'bcdfghjklmnpqrstvwxz2456789';
const SUFFIX_LENGTH = 5;

const DNS_LABEL = /^[a-z0-9]([-a-z0-9]*[a-z0-9])?$/;
const LABEL_TEXT = /^[A-Za-z0-9]([-\w.]*[A-Za-z0-9])?$/;

/** RFC 1123: what a host name may be. */
export function isDnsLabel(text: string): boolean {
  return text.length <= MAX_LABEL_LENGTH && DNS_LABEL.test(text);
}

/** RFC 1035: what a Service's name may be. It must also start with a letter. */
export function isServiceName(text: string): boolean {
  return isDnsLabel(text) && /^[a-z]/.test(text);
}

export function isDnsSubdomain(text: string): boolean {
  return text.length <= 253 && text.split('.').every((part) => DNS_LABEL.test(part));
}

export function isLabelValue(text: string): boolean {
  return text === '' || (text.length <= MAX_LABEL_LENGTH && LABEL_TEXT.test(text));
}

export function isLabelKey(text: string): boolean {
  const slash = text.indexOf('/');
  const name = text.slice(slash + 1);
  return name !== '' && isLabelValue(name) && (slash < 0 || isDnsSubdomain(text.slice(0, slash)));
}

export function suffixFrom(bytes: Uint8Array): string {
  return Array.from(
    bytes.subarray(0, SUFFIX_LENGTH),
    (byte) => SUFFIX_ALPHABET[byte % SUFFIX_ALPHABET.length],
  ).join('');
}

/** Completes a `generateName` as the API server would. */
export function generatedName(prefix: string, suffix: string): string {
  return prefix.slice(0, MAX_LABEL_LENGTH - SUFFIX_LENGTH) + suffix;
}

/** Makes any text one word to a POSIX shell. */
export function shellQuote(text: string): string {
  return /^[\w@%+=:,./-]+$/.test(text) ? text : `'${text.replaceAll("'", String.raw`'\''`)}'`;
}
