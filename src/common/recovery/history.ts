// A job's ended attempts. They are kept in an annotation, since upstream's CRDs prune the status.
import * as z from 'zod';
import type { Labels, Metadata } from '../../api/objects.ts';
import { jsonAnnotation } from '../annotations.ts';

const KEPT_ATTEMPTS = 10;
const ATTEMPTS_WITH_LOGS = 3;

const verdictSchema = z.object({
  /** `unclear` counts as the application's. */
  blame: z.enum(['infrastructure', 'application', 'unclear']),
  reason: z.string(),
  message: z.string(),
  /** What failed first. */
  pod: z.string().optional(),
  node: z.string().optional(),
  /** When, in milliseconds. */
  at: z.number(),
  evidence: z.array(z.string()),
});
export type Verdict = z.output<typeof verdictSchema>;

const failureSchema = verdictSchema.extend({
  /** The earliest that it can have begun, which orders failures. */
  from: z.number(),
  /** A job that fails later than this has outlived it. */
  until: z.number(),
  /** Nothing shows when it happened, so `at` is when it was noticed. */
  undated: z.boolean().optional(),
  /** No job outlives it. */
  fatal: z.boolean().optional(),
});
export type Failure = z.output<typeof failureSchema>;

const attemptSchema = z.object({
  /** From 1. */
  number: z.int(),
  /** Tells the run that it records, so that none is recorded twice. */
  id: z.string().optional(),
  startedAt: z.string().optional(),
  endedAt: z.string(),
  /** `disrupted` is a failure that the disruption budget paid for. */
  outcome: z.enum(['succeeded', 'failed', 'disrupted']),
  verdict: verdictSchema.optional(),
  logs: z.array(z.object({ pod: z.string(), container: z.string(), text: z.string() })).optional(),
});
export type AttemptRecord = z.output<typeof attemptSchema>;

const historySchema = z.object({
  attempts: z.array(attemptSchema),
  /** Of all attempts, those that are no longer listed too. */
  disruptions: z.int(),
  failures: z.int(),
  /** A pod's failure in the present attempt. It is stored when it is seen, since the pod is soon gone. */
  noted: failureSchema.optional(),
  /** The pods of attempts up to this one are to be stopped. */
  stopped: z.int().optional(),
  /** Where the healthy pods of that attempt ran. */
  nodes: z.array(z.string()).optional(),
});
export type History = z.output<typeof historySchema>;

export const HISTORY = jsonAnnotation('muster.dev/history', historySchema);

const EMPTY: History = { attempts: [], disruptions: 0, failures: 0 };

type Annotated = { metadata?: Metadata };

/** A copy on a child counts if it is later, as after `kubectl replace`. */
export function historyOf(workload: Annotated, child?: Annotated): History {
  const [own, copy] = [HISTORY.read(workload), child && HISTORY.read(child)];
  return copy && (!own || attemptNumber(copy) > attemptNumber(own)) ? copy : (own ?? EMPTY);
}

/** Oldest first. */
export function attemptsOf(workload: Annotated): readonly AttemptRecord[] {
  return historyOf(workload).attempts;
}

/** Of the attempt that runs now, or will run next. */
export function attemptNumber({ attempts }: History): number {
  return (attempts.at(-1)?.number ?? 0) + 1;
}

export function withAttempt(history: History, ended: Omit<AttemptRecord, 'number'>): History {
  const attempts = [...history.attempts, { number: attemptNumber(history), ...ended }].slice(-KEPT_ATTEMPTS);
  const hasLogs = (index: number) => index >= attempts.length - ATTEMPTS_WITH_LOGS;
  return {
    ...history,
    attempts: attempts.map((attempt, index) => (hasLogs(index) ? attempt : { ...attempt, logs: undefined })),
    disruptions: history.disruptions + Number(ended.outcome === 'disrupted'),
    failures: history.failures + Number(ended.outcome === 'failed'),
    noted: undefined,
  };
}

/** For a copy on a child, from which the counts outlast `kubectl replace`. */
export function withoutLogs(history: History): History {
  if (history === EMPTY) return history;
  return { ...history, attempts: history.attempts.map(({ logs, ...attempt }) => attempt) };
}

/** For a commit. A job to which nothing has happened stores nothing. */
export function historyAnnotation(history: History): Labels {
  // In the order of keys in which it is read, so that a history that has not changed is not written again.
  return history === EMPTY ? {} : HISTORY.write(historySchema.parse(history));
}
