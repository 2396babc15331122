// How a job leaves a phase, and how an attempt ends: for good, or with a retry.
import { findCondition } from '../../../../api/conditions.ts';
import { annotationOf } from '../../../../api/objects.ts';
import { expiryOf, isDue } from '../../../../common/jobs.ts';
import { disruptionOf } from '../../../../common/pods/diagnosis.ts';
import { containerStatusOf, latestExit } from '../../../../common/pods/state.ts';
import { timestamp } from '../../../../lib/time.ts';
import { oneLine } from '../../../../plan/cause.ts';
import { warningEvent } from '../../../../plan/controller.ts';
import { mergePlans } from '../../../../plan/merge.ts';
import { PROVISIONED } from '../../cluster/status.ts';
import type { RayJobStatus } from '../api.ts';
import { withRetriedAttempt } from '../metrics.ts';
import { HEAD_LOSS, RETRIED, STOPPING } from '../names.ts';
import type { JobPlan, Observed, Validated } from '../observe.ts';
import { isTerminal } from '../status.ts';

interface Failure {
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

export function fail(observed: Validated, failure: Failure, before = observed.status): JobPlan {
  const { job, backoffLimit, seen } = observed;
  const { reason, message, final } = failure;
  const failed = (before.failed ?? 0) + 1;
  const status = { ...before, failed, reason, message };
  if (final || failed > backoffLimit) return finish(observed, 'Failed', status);
  // The next attempt clears the status, so an Event keeps the reason. Below its first line, Ray's message is a log.
  const why = oneLine(`attempt ${failed} failed with ${reason}: ${message?.split('\n')[0] ?? ''}`);
  return mergePlans(moveTo('Retrying', status), {
    commit: { annotations: { [RETRIED]: withRetriedAttempt(job, seen.now) } },
    events: [warningEvent('RetryingRayJob', why)],
  });
}

/** Fails an attempt whose Ray job cannot be reached, so that `jobStatus` does not go on saying that it runs. */
export function failUnreachable(observed: Validated, failure: Failure, status = observed.status): JobPlan {
  return fail(observed, failure, { ...status, jobStatus: status.jobStatus ? 'FAILED' : undefined });
}

export function clusterLoss({ rayClusterName }: RayJobStatus): Failure {
  return { reason: 'AppFailed', message: `RayCluster ${rayClusterName} was deleted before the job ended` };
}

export function sidecarLoss(message = 'the head pod, which ran the submitter, is gone'): Failure {
  return { reason: 'AppFailed', message };
}

export function headDisruption({ head }: Observed): string | undefined {
  const disruption = head && disruptionOf(head);
  return disruption && oneLine(`head ${disruption}`);
}

/** The first loss seen since Ray last reported the job from a healthy head. It is stored, as the pod is soon gone. */
export function seenHeadLoss(observed: Observed): string | undefined {
  const { job, status } = observed;
  return (
    annotationOf(job, HEAD_LOSS) ?? (isTerminal(status.jobStatus) ? undefined : headDisruption(observed))
  );
}

/** A loss that was seen, or else a sign that the head or Ray in it has restarted since the job could be submitted. */
export function headLoss(observed: Observed): string | undefined {
  const { status, cluster, head } = observed;
  const seenLoss = seenHeadLoss(observed);
  if (seenLoss !== undefined || !head) return seenLoss;
  const provisioned = findCondition(cluster?.status?.conditions, PROVISIONED)?.lastTransitionTime;
  const times = [status.startTime, provisioned, status.rayJobInfo?.startTime];
  const isRecent = (time: string) => times.every((earlier = '') => time > earlier);
  const { name, creationTimestamp } = head.metadata;
  if (isRecent(creationTimestamp)) return `the head pod was replaced by ${name}`;
  const exit = latestExit(containerStatusOf(head));
  if (!exit?.finishedAt || !isRecent(exit.finishedAt)) return undefined;
  return `Ray exited in head pod ${name} with code ${exit.exitCode}${exit.reason ? ` (${exit.reason})` : ''}`;
}

/** A failure whose message begins with the loss that led to it, if there was one. */
export function afterHeadLoss(observed: Observed, message: string, reason = 'AppFailed'): Failure {
  return { reason, message: [headLoss(observed), message].filter(Boolean).join(', and ') };
}
