// Ray explains itself in tracebacks and logs, which are long and end with the error.
import { oneLine } from '../../plan/cause.ts';
import type { Reply } from '../../plan/probe.ts';

const MAX_SEARCHED = 20_000;

/** Pydantic 2 gives each error as a path, an indented message and a link. The input is left out: it may be a secret. */
export function validationErrors(text: string): string[] {
  const [, ...reports] = text.slice(-MAX_SEARCHED).split(/ validation errors? for \S+\n/);
  return (reports.at(-1) ?? '').split(/\n +For further information visit \S+\n?/).flatMap((error) => {
    const [, path, message] = /^(?:(\S.*)\n)? {2}([^]*?) \[type=\w+, input_/.exec(error) ?? [];
    return message ? [path?.replaceAll(/\.(\d+)\b/g, '[$1]'), message].filter(Boolean).join(': ') : [];
  });
}

/** The line that tells the error, which in one of pydantic's is not the link at its end. */
export function lastLineOf(text: string): string {
  const last = text.split('\n').findLast((line) => /\w/.test(line)) ?? '';
  return (last.includes('errors.pydantic.dev') && validationErrors(text).join('; ')) || last;
}

export function describeError({ status, body }: Reply): string {
  return oneLine(`Ray answered ${status}: ${lastLineOf(body)}`, 300);
}

/** Keeps the first `head` and the last `tail` characters, and no half of one. */
export function withoutMiddle(text: string, head: number, tail: number): string {
  if (text.length <= head + tail) return text;
  return `${text.slice(0, head)}\n…\n${text.slice(-tail)}`.replaceAll(/\p{Surrogate}/gu, '');
}
