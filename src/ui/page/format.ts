import type { Health } from '../api.ts';

export const HEALTH_WORDS: Record<Health, string> = {
  stuck: 'Stuck',
  failed: 'Failed',
  waiting: 'Waiting',
  running: 'Running',
  suspended: 'Suspended',
  finished: 'Finished',
};

export const needsAttention = ({ health }: { health: Health }): boolean =>
  health === 'stuck' || health === 'failed';

const numbers = new Intl.NumberFormat('en', { maximumFractionDigits: 2 });
export const amount = (value: number): string => numbers.format(value);

export const plural = (count: number, noun: string): string =>
  `${amount(count)} ${noun}${count === 1 ? '' : 's'}`;

export const percent = (part: number, whole: number): string => `${whole > 0 ? (100 * part) / whole : 0}%`;

export function gpuTime(seconds: number): string {
  const [unit, size] = seconds >= 3600 ? ['h', 3600] : seconds >= 60 ? ['min', 60] : ['s', 1];
  const value = seconds / size;
  return `${amount(Number(value.toFixed(value < 100 && size > 1 ? 1 : 0)))} GPU-${unit}`;
}

/** As precise as an axis that covers `span` milliseconds needs. */
export function clockTime(time: number, span: number): string {
  const day = span > 86_400_000 ? ({ month: 'short', day: 'numeric' } as const) : {};
  const second = span <= 900_000 ? '2-digit' : undefined;
  return new Date(time).toLocaleString([], {
    ...day,
    hour: '2-digit',
    minute: '2-digit',
    second,
    hourCycle: 'h23',
  });
}

/** The CLI's messages start in lower case, to follow `muster:`. Names of commands and fields keep theirs. */
export const sentence = (text: string): string =>
  text.replace(/^(?!muster )[a-z](?=[a-z]*( |$))/, (first) => first.toUpperCase());
