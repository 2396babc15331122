// How a job leaves a phase, and how an attempt ends: for good, or with a retry.
import { expiryOf, isDue } from '../../../../common/jobs.ts';
import { describeVerdict, type Ending, eventsOf } from '../../../../common/recovery/attempts.ts';
import { failure as failureAt } from '../../../../common/recovery/failures.ts';
import { type History, historyAnnotation, type Verdict } from '../../../../common/recovery/history.ts';
import { withRestart } from '../../../../common/recovery/restart.ts';
import { timestamp } from '../../../../lib/time.ts';
import { oneLine } from '../../../../plan/cause.ts';
import { warningEvent } from '../../../../plan/controller.ts';
import { mergePlans } from '../../../../plan/merge.ts';
import type { RayJobStatus } from '../api.ts';
import { clusterPods, headLoss } from '../failures.ts';
import { withRetriedAttempt } from '../metrics.ts';
import { RETRIED, STOPPING } from '../names.ts';
import type { JobPlan, Observed, Validated } from '../observe.ts';
import { isTerminal } from '../status.ts';
import { attemptId, type Failed, recordComplete, recordFailed } from './record.ts';

const DEADLINES = {
  activeDeadlineSeconds: { reason: 'DeadlineExceeded', final: true },
  preRunningDeadlineSeconds: { reason: 'PreRunningDeadlineExceeded' },
};

/** The failure that a deadline leads to, and `at` what time, if the spec sets it. */
export function deadlineOf({ spec, status }: Observed, field: keyof typeof DEADLINES) {
  const seconds = spec[field] ?? 0;
  const at = seconds > 0 ? expiryOf(status.startTime, seconds) : undefined;
  const { reason } = DEADLINES[field];
  const message = `the attempt passed its ${field} of ${seconds}`;
  const blame = field === 'activeDeadlineSeconds' ? 'application' : 'unclear';
  return {
    ...DEADLINES[field],
    at,
    message,
    known: failureAt(undefined, { blame, reason, message, at: at ?? 0 }),
  };
}

export function isPastDeadline(observed: Observed): boolean {
  return isDue(deadlineOf(observed, 'activeDeadlineSeconds').at, observed.seen.now);
}

export function moveTo(phase: string | undefined, status: RayJobStatus): JobPlan {
  return { commit: { status: true }, status: { ...status, jobDeploymentStatus: phase } };
}

export function finish(
  { seen, submitter }: Observed,
  phase: 'Complete' | 'Failed',
  status: RayJobStatus,
): JobPlan {
  const mayRun = !isTerminal(status.jobStatus) || status.jobStatusCheckFailureStartTime || submitter?.active;
  return {
    commit: { status: true, annotations: mayRun ? { [STOPPING]: 'true' } : undefined },
    status: { ...status, jobDeploymentStatus: phase, endTime: timestamp(seen.now) },
  };
}

/** `then` says what follows once the attempt is in the history. Until then the job stays as it is. */
function once(
  { status: before, recovery, notes }: Observed,
  status: RayJobStatus,
  ending: Ending,
  then: (recorded: Extract<Ending, { history: History }>) => JobPlan,
): JobPlan {
  // Ray's own report is kept, since its head may not last.
  if (!ending.attempt) return { status: status.rayJobInfo?.endTime ? status : before, notes, ...ending.wait };
  const { history, attempt } = ending;
  const events =
    recovery.history.attempts.at(-1)?.id === attempt.id ? [] : eventsOf(recovery, history, attempt);
  return mergePlans({ commit: { annotations: historyAnnotation(history) }, events }, then(ending));
}

export function complete(observed: Observed, status: RayJobStatus): JobPlan {
  const succeeded = (status.succeeded ?? 0) + Number(status.jobStatus === 'SUCCEEDED');
  const ending = recordComplete(observed, status);
  return once(observed, status, ending, () => finish(observed, 'Complete', { ...status, succeeded }));
}

function retry(observed: Observed, history: History, status: RayJobStatus): JobPlan {
  const restarted = observed.recovery.isOn ? withRestart(history, clusterPods(observed)) : history;
  return mergePlans(moveTo('Retrying', status), { commit: { annotations: historyAnnotation(restarted) } });
}

/** It leaves `status.failed` as it is, and so does not count against `backoffLimit`. */
function disrupted(status: RayJobStatus, verdict: Verdict | undefined): RayJobStatus {
  return { ...status, reason: 'Disrupted', message: verdict && describeVerdict(verdict) };
}

export function fail(observed: Validated, failure: Failed, before = observed.status): JobPlan {
  const { job, backoffLimit, seen } = observed;
  const { reason, message, final } = failure;
  return once(observed, before, recordFailed(observed, failure, before), ({ history, attempt }) => {
    if (attempt.outcome === 'disrupted') return retry(observed, history, disrupted(before, attempt.verdict));
    const failed = (before.failed ?? 0) + 1;
    const status = { ...before, failed, reason, message };
    if (final || failed > backoffLimit) return finish(observed, 'Failed', status);
    // The next attempt clears the status, so an Event keeps the reason. Below its first line, Ray's message is a log.
    const why = oneLine(`attempt ${attempt.number} failed with ${reason}: ${message?.split('\n')[0] ?? ''}`);
    return mergePlans(retry(observed, history, status), {
      commit: { annotations: { [RETRIED]: withRetriedAttempt(job, seen.now) } },
      events: [warningEvent('RetryingRayJob', why)],
    });
  });
}

/** The history is saved before the status. After a crash between the two, a disruption or a hang may no longer show. */
export function finishEnding(observed: Validated): JobPlan | undefined {
  const { status, recovery } = observed;
  const { id, outcome, verdict } = recovery.history.attempts.at(-1) ?? {};
  const isCutShort =
    verdict && id === attemptId(status) && (outcome === 'disrupted' || verdict.reason === 'Hung');
  return isCutShort ? fail(observed, verdict) : undefined;
}

/** Fails an attempt whose Ray job cannot be reached, so that `jobStatus` does not go on saying that it runs. */
export function failUnreachable(observed: Validated, failure: Failed, status = observed.status): JobPlan {
  return fail(observed, failure, { ...status, jobStatus: status.jobStatus ? 'FAILED' : undefined });
}

export function clusterLoss({ rayClusterName }: RayJobStatus): Failed {
  return { reason: 'AppFailed', message: `RayCluster ${rayClusterName} was deleted before the job ended` };
}

export function sidecarLoss(message = 'the head pod, which ran the submitter, is gone'): Failed {
  return { reason: 'AppFailed', message };
}

/** A failure whose message begins with the loss that led to it, if there was one. */
export function afterHeadLoss(observed: Observed, message: string, reason = 'AppFailed'): Failed {
  return { reason, message: [headLoss(observed), message].filter(Boolean).join(', and ') };
}
