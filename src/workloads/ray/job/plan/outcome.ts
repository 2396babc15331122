// How an attempt ends: for good, or with a retry.
import { parseTimestamp, SECOND, timestamp } from '../../../../lib/time.ts';
import { oneLine } from '../../../../plan/cause.ts';
import type { RayJobStatus } from '../api.ts';
import { withRetriedAttempt } from '../metrics.ts';
import { RETRIED, STOPPING } from '../names.ts';
import { isValid, type JobPlan, type Observed } from '../observe.ts';
import { isTerminal } from '../status.ts';

export interface Failure {
  reason: string;
  message?: string;
  /** Not retried, whatever `backoffLimit` says. */
  final?: boolean;
}

export interface Deadline extends Failure {
  at: number;
}

export function moveTo(phase: string | undefined, status: RayJobStatus): JobPlan {
  return { commit: { status: true }, status: { ...status, jobDeploymentStatus: phase } };
}

function finish({ seen, submitter }: Observed, phase: 'Complete' | 'Failed', status: RayJobStatus): JobPlan {
  const leavesWork =
    !isTerminal(status.jobStatus) || status.jobStatusCheckFailureStartTime || submitter?.active;
  return {
    commit: { status: true, annotations: leavesWork ? { [STOPPING]: 'true' } : undefined },
    status: { ...status, jobDeploymentStatus: phase, endTime: timestamp(seen.now) },
  };
}

export function complete(attempt: Observed, status: RayJobStatus): JobPlan {
  const succeeded = (status.succeeded ?? 0) + Number(status.jobStatus === 'SUCCEEDED');
  return finish(attempt, 'Complete', { ...status, succeeded });
}

/** The next attempt clears the status, so an event keeps the reason. Below its first line, Ray's message is the job's log. */
function retry({ job, seen }: Observed, status: RayJobStatus): JobPlan {
  const { failed, reason, message = '' } = status;
  const told = oneLine(`attempt ${failed} failed with ${reason}: ${message.split('\n')[0]}`);
  return {
    ...moveTo('Retrying', status),
    commit: { status: true, annotations: { [RETRIED]: withRetriedAttempt(job, seen.now) } },
    events: [{ type: 'Warning', reason: 'RetryingRayJob', message: told }],
  };
}

export function fail(attempt: Observed, before: RayJobStatus, { reason, message, final }: Failure): JobPlan {
  const failed = (before.failed ?? 0) + 1;
  const status = { ...before, failed, reason, message };
  const retries = !final && isValid(attempt, 'backoffLimit') && failed <= (attempt.spec.backoffLimit ?? 0);
  return retries ? retry(attempt, status) : finish(attempt, 'Failed', status);
}

/** Fails an attempt whose Ray job is beyond reach, so that `jobStatus` does not go on saying that it runs. */
export function abandon(attempt: Observed, status: RayJobStatus, failure: Failure): JobPlan {
  return fail(attempt, { ...status, jobStatus: status.jobStatus ? 'FAILED' : undefined }, failure);
}

function deadline({ status, spec }: Observed, field: 'activeDeadlineSeconds' | 'preRunningDeadlineSeconds') {
  const [start, seconds = 0] = [parseTimestamp(status.startTime), spec[field]];
  if (start === undefined || seconds <= 0) return undefined;
  return { at: start + seconds * SECOND, message: `the attempt passed its ${field} of ${seconds}` };
}

export function activeDeadline(attempt: Observed): Deadline | undefined {
  const limit = deadline(attempt, 'activeDeadlineSeconds');
  return limit && { ...limit, reason: 'DeadlineExceeded', final: true };
}

export function preRunningDeadline(attempt: Observed): Deadline | undefined {
  const limit = deadline(attempt, 'preRunningDeadlineSeconds');
  return limit && { ...limit, reason: 'PreRunningDeadlineExceeded' };
}

export function wantsSuspension(attempt: Observed): boolean {
  return attempt.spec.suspend === true && isValid(attempt, 'suspend');
}
