// How a job leaves a phase, and how an attempt ends: for good, or with a retry.
import { expiryOf, isDue } from '../../../../common/jobs.ts';
import { timestamp } from '../../../../lib/time.ts';
import { oneLine } from '../../../../plan/cause.ts';
import { warningEvent } from '../../../../plan/controller.ts';
import { mergePlans } from '../../../../plan/merge.ts';
import type { RayJobStatus } from '../api.ts';
import { withRetriedAttempt } from '../metrics.ts';
import { RETRIED, STOPPING } from '../names.ts';
import type { JobPlan, Observed } from '../observe.ts';
import { isTerminal } from '../status.ts';

export interface Failure {
  reason: string;
  message?: string;
  /** Not retried, whatever `backoffLimit` says. */
  final?: boolean;
}

const DEADLINES = {
  activeDeadlineSeconds: { reason: 'DeadlineExceeded', final: true },
  preRunningDeadlineSeconds: { reason: 'PreRunningDeadlineExceeded' },
};

/** The failure that a deadline leads to, and `at` what time, if the spec sets it. */
export function deadlineOf({ spec, status }: Observed, field: keyof typeof DEADLINES) {
  const seconds = spec[field] ?? 0;
  const at = seconds > 0 ? expiryOf(status.startTime, seconds) : undefined;
  return { ...DEADLINES[field], at, message: `the attempt passed its ${field} of ${seconds}` };
}

export function isPastDeadline(observed: Observed): boolean {
  return isDue(deadlineOf(observed, 'activeDeadlineSeconds').at, observed.seen.now);
}

export function moveTo(phase: string | undefined, status: RayJobStatus): JobPlan {
  return { commit: { status: true }, status: { ...status, jobDeploymentStatus: phase } };
}

function finish({ seen, submitter }: Observed, phase: 'Complete' | 'Failed', status: RayJobStatus): JobPlan {
  const mayRun = !isTerminal(status.jobStatus) || status.jobStatusCheckFailureStartTime || submitter?.active;
  return {
    commit: { status: true, annotations: mayRun ? { [STOPPING]: 'true' } : undefined },
    status: { ...status, jobDeploymentStatus: phase, endTime: timestamp(seen.now) },
  };
}

export function complete(observed: Observed, status: RayJobStatus): JobPlan {
  const succeeded = (status.succeeded ?? 0) + Number(status.jobStatus === 'SUCCEEDED');
  return finish(observed, 'Complete', { ...status, succeeded });
}

export function fail(observed: Observed, before: RayJobStatus, { reason, message, final }: Failure): JobPlan {
  const { job, desired, seen } = observed;
  const failed = (before.failed ?? 0) + 1;
  const status = { ...before, failed, reason, message };
  if (final || failed > desired.backoffLimit) return finish(observed, 'Failed', status);
  // The next attempt clears the status, so an Event keeps the reason. Below its first line, Ray's message is a log.
  const why = oneLine(`attempt ${failed} failed with ${reason}: ${message?.split('\n')[0] ?? ''}`);
  return mergePlans(moveTo('Retrying', status), {
    commit: { annotations: { [RETRIED]: withRetriedAttempt(job, seen.now) } },
    events: [warningEvent('RetryingRayJob', why)],
  });
}

/** Fails an attempt whose Ray job cannot be reached, so that `jobStatus` does not go on saying that it runs. */
export function failUnreachable(observed: Observed, status: RayJobStatus, failure: Failure): JobPlan {
  return fail(observed, { ...status, jobStatus: status.jobStatus ? 'FAILED' : undefined }, failure);
}
