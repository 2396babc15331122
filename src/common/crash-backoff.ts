// How long a failed pod stays before it is replaced. The first is replaced at once, and each further failure doubles
// the delay. The pod stays meanwhile, so its log can be read.
import { createdAt, isTerminating, type Pod } from '../api/objects.ts';
import { backOff, SECOND } from '../lib/time.ts';
import { isFinished } from './pods/state.ts';

export interface BackoffPolicy {
  first: number;
  longest: number;
  /** This long without a failure starts the count again. */
  resetAfter?: number;
}

/** The recent failures of pods that are replaced together. It is plain JSON, so a kind may store it. */
export interface Backoff {
  /** Pods that fail together count once. */
  failures: number;
  replaceAt: number;
  /** Identifies the failed pods that are counted already. */
  pods: readonly string[];
}

export function delayAfter(earlierFailures: number, { first, longest }: BackoffPolicy): number {
  return backOff(earlierFailures, first, longest);
}

/** Undefined once the last failure is long enough ago. */
export function unlessReset<B extends Backoff>(
  backoff: B | undefined,
  { resetAfter = Infinity }: BackoffPolicy,
  now: number,
): B | undefined {
  return backoff && now < backoff.replaceAt + resetAfter ? backoff : undefined;
}

/** Counts the pods that have failed now, of which there is at least one. If any is counted already, all join that failure. */
export function countFailure(
  earlier: Backoff | undefined,
  pods: readonly string[],
  policy: BackoffPolicy,
  now: number,
): Backoff {
  const { failures = 0, pods: counted } = earlier ?? {};
  const known = new Set(counted);
  if (earlier && pods.some((pod) => known.has(pod))) return { failures, replaceAt: earlier.replaceAt, pods };
  return { failures: failures + 1, replaceAt: now + delayAfter(failures, policy), pods };
}

const SHORTEST_LIFE = 30 * SECOND;

/** A back-off that stores nothing: a pod that has ended is replaced once it is 30 seconds old. */
export function replaceFinishedAt(pod: Pod): number | undefined {
  if (!isFinished(pod) || isTerminating(pod)) return undefined;
  return createdAt(pod) + SHORTEST_LIFE;
}
