// What reading logs gives, and the same from what a job's history kept.
import type { KubeObject } from '../../api/objects.ts';
import { type AttemptRecord, attemptsOf } from '../../common/recovery/history.ts';
import { UserError } from '../../lib/user-error.ts';
import { referenceTo } from '../names.ts';
import type { Line } from './container-log.ts';
import { type Choice, wantsOwnOutput } from './sources.ts';
import { ownLineFilter } from './submitter-lines.ts';

/** `text` is as the program wrote it, control characters included. */
export type LogEntry =
  | (Line & { type: 'line'; pod: string; container: string; isOneOfMany: boolean })
  | { type: 'notice'; text: string };

type Wanted = Choice & { tail?: number };

/** Empty if it kept nothing of what is wanted. History has no labels, so a role is looked for in the names. */
export function keptOf(job: KubeObject, { number, logs = [] }: AttemptRecord, wanted: Wanted): LogEntry[] {
  const meant = logs.filter(
    ({ pod, container }) =>
      (wanted.pod ?? pod) === pod &&
      (wanted.container ?? container) === container &&
      `${pod}-${container}`.includes(`-${wanted.role ?? ''}`),
  );
  if (meant.length === 0) return [];
  const isOneOfMany = meant.length > 1 || !wantsOwnOutput(wanted);
  const lines = meant.flatMap(({ pod, container, text }) => {
    const all = text.replace(/\n$/, '').split('\n').filter(ownLineFilter(job));
    const last = all.slice(Math.max(all.length - (wanted.tail ?? Infinity), 0));
    return last.map((line): LogEntry => ({ type: 'line', text: line, pod, container, isOneOfMany }));
  });
  return [
    { type: 'notice', text: `The last lines of attempt ${number}, as the job's history kept them:` },
    ...lines,
  ];
}

export function keptOfAttempt(workload: KubeObject, attempt: number, wanted: Wanted): LogEntry[] {
  const all = attemptsOf(workload);
  const entries = all.flatMap((record) =>
    record.number === attempt ? keptOf(workload, record, wanted) : [],
  );
  if (entries.length > 0) return entries;
  const kept = all.filter(({ logs }) => logs?.length).map(({ number }) => number);
  const others =
    kept.length > 0 ? `it has logs of ${kept.join(', ')}` : 'leave out --attempt for the present one';
  throw new UserError(
    `the history of ${referenceTo(workload)} has no such log of attempt ${attempt}; ${others}`,
  );
}
