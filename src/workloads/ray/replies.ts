// Ray explains itself in tracebacks and logs, which are long and end with the error.
import { oneLine } from '../../model/cause.ts';
import type { Reply } from '../../model/probe.ts';

export function lastLineOf(text: string): string {
  return text.split('\n').findLast((line) => /\w/.test(line)) ?? '';
}

export function describeError({ status, body }: Reply): string {
  return oneLine(`Ray answered ${status}: ${lastLineOf(body)}`, 300);
}

/** Keeps the first `head` and the last `tail` characters, and no half of one. */
export function withoutMiddle(text: string, head: number, tail: number): string {
  if (text.length <= head + tail) return text;
  return `${text.slice(0, head)}\n…\n${text.slice(-tail)}`.replaceAll(/\p{Surrogate}/gu, '');
}
