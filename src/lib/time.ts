export const SECOND = 1000;
export const MINUTE = 60 * SECOND;

/** RFC 3339 in whole seconds, which is all that Kubernetes keeps. */
export function timestamp(milliseconds: number): string {
  return `${new Date(milliseconds).toISOString().slice(0, 19)}Z`;
}

/** Rounded up, so that a delay counted from it is never cut short. */
export function timestampAfter(milliseconds: number): string {
  return timestamp(Math.ceil(milliseconds / SECOND) * SECOND);
}

export function parseTimestamp(text: string | undefined): number | undefined {
  const milliseconds = Date.parse(text ?? '');
  return Number.isNaN(milliseconds) ? undefined : milliseconds;
}

export function earliest(...times: readonly (number | undefined)[]): number | undefined {
  const known = times.filter((time) => time !== undefined);
  return known.length > 0 ? Math.min(...known) : undefined;
}

/** Doubles from `first` with each failure after the first, up to `cap`. */
export function backOff(failures: number, first: number, cap: number): number {
  return failures < 1 ? 0 : Math.min(first * 2 ** (failures - 1), cap);
}

const UNITS: Record<string, number> = {
  ns: 1e-6,
  us: 1e-3,
  µs: 1e-3,
  μs: 1e-3,
  ms: 1,
  s: SECOND,
  m: MINUTE,
  h: 60 * MINUTE,
};
const MAX_DURATION = 2 ** 63 / 1e6;

/** Milliseconds in a duration as Go writes them (`1h30m`, `-1.5s`, `0`), or undefined if it is not one. */
export function parseDuration(text: string): number | undefined {
  const unsigned = text.replace(/^[+-]/, '');
  if (unsigned === '0') return 0;
  let total = 0;
  let consumed = 0;
  for (const [part, amount, unit] of unsigned.matchAll(/(\d+(?:\.\d*)?|\.\d+)(ns|us|µs|μs|ms|s|m|h)/gy)) {
    total += Number(amount) * (UNITS[unit ?? ''] ?? 0);
    consumed += part.length;
  }
  if (consumed === 0 || consumed < unsigned.length || total > MAX_DURATION) return undefined;
  return text.startsWith('-') ? -total : total;
}
