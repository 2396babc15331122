// What the kinds that run to completion share: deadlines, TTLs, and the result of a batch Job.
import type { Job } from '../api/core-kinds.ts';
import { hasLabels, type Pod } from '../api/objects.ts';
import { parseTimestamp, SECOND } from '../lib/time.ts';
import { restoreNameOf } from '../plan/stored-state.ts';

/** When a deadline or a TTL of so many seconds runs out. Undefined if either is not set. */
export function expiryOf(start: string | undefined, seconds: number | undefined): number | undefined {
  const from = parseTimestamp(start);
  return from === undefined || seconds === undefined ? undefined : from + seconds * SECOND;
}

export function isDue(time: number | undefined, now: number): boolean {
  return time !== undefined && time <= now;
}

export interface JobResult {
  succeeded: boolean;
  reason?: string;
  message?: string;
  endedAt?: string;
}

/** Undefined until the Job has ended. */
export function jobResult(job: Job | undefined): JobResult | undefined {
  const end = job?.status?.conditions?.find(
    ({ type, status }) => status === 'True' && (type === 'Complete' || type === 'Failed'),
  );
  return (
    end && {
      succeeded: end.type === 'Complete',
      reason: end.reason,
      message: end.message,
      endedAt: end.lastTransitionTime,
    }
  );
}

/**
 * A restored Job has a new selector, so it starts a second pod beside its restored one. The workload adopts that one
 * in order to delete it.
 */
export function isRestoredWithoutJob(pod: Pod, job: Job | undefined): boolean {
  const selector = job?.spec?.selector?.matchLabels ?? {};
  return restoreNameOf(pod) !== undefined && !(Object.keys(selector).length > 0 && hasLabels(pod, selector));
}
