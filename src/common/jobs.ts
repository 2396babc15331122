// What the kinds that run to completion share: deadlines, TTLs, and the result of a batch Job.
import type { Job } from '../api/core-kinds.ts';
import { parseTimestamp, SECOND } from '../lib/time.ts';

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
