// A running attempt. Ray's answer decides; the submitter and the timers count only where Ray gives none.
import { annotationOf, isTerminating } from '../../../../api/objects.ts';
import { isDue } from '../../../../common/jobs.ts';
import { checkForHang, type HangCheck } from '../../../../common/recovery/hang.ts';
import { type Failure, historyAnnotation } from '../../../../common/recovery/history.ts';
import { earliest, parseTimestamp, SECOND, timestamp } from '../../../../lib/time.ts';
import type { Call } from '../../../../plan/actions.ts';
import { type Cause, stuck, waiting } from '../../../../plan/cause.ts';
import { mergePlans } from '../../../../plan/merge.ts';
import type { Endpoint } from '../../../../plan/probe.ts';
import { describeRefusal } from '../../../../plan/refusals.ts';
import { parseCluster, type RayCluster } from '../../cluster/api/index.ts';
import { isFaultTolerant } from '../../cluster/build/fault-tolerance.ts';
import type { RayJob, RayJobStatus } from '../api.ts';
import { jobGang, keepHeadService } from '../build/cluster.ts';
import { keepSubmitter } from '../build/submitter.ts';
import { outputProbe } from '../driver-log.ts';
import { failuresOf, headDisruption, headFailure, headLoss, seenHeadLoss } from '../failures.ts';
import { type JobInfo, jobProbe, submitJob, submitRequest } from '../jobs-api.ts';
import { HEAD_LOSS, OUTLIVED } from '../names.ts';
import type { JobPlan, Notes, Observed, Validated } from '../observe.ts';
import { isTerminal } from '../status.ts';
import {
  afterHeadLoss,
  clusterLoss,
  complete,
  deadlineOf,
  fail,
  failUnreachable,
  finishEnding,
  isPastDeadline,
  moveTo,
  sidecarLoss,
} from './outcome.ts';

type WithCluster = Validated & { cluster: RayCluster };

const GRACE_EXCEEDED = 'JobDeploymentStatusTransitionGracePeriodExceeded';
/** How long Ray may stay silent once the submitter has ended, and at least how long after the operator starts. */
const SILENT_FOR = 30 * SECOND;

/** Ends the attempt with the result that Ray reported. */
function conclude(observed: Validated, status: RayJobStatus, reason?: string): JobPlan {
  if (status.jobStatus !== 'FAILED') return complete(observed, { ...status, reason });
  // Ray fails the jobs of a head that is shutting down.
  const message = [seenHeadLoss(observed), status.message].filter(Boolean).join(': ') || undefined;
  return fail(observed, { reason: reason ?? 'AppFailed', message }, status);
}

/** The Ray job has ended. The submitter gets time to print the rest of its log. */
function planEnded(observed: Validated, status: RayJobStatus): JobPlan {
  const { wantsSuspension, cluster, submitter, seen, notes, settings } = observed;
  // Clients expect the submitter's Job to end first, but its last seconds are not worth holding GPUs for.
  const endsEarly = submitter?.hasExited && observed.spec.shutdownAfterJobFinishes;
  if (!submitter?.active || endsEarly || !cluster || wantsSuspension) return conclude(observed, status);
  const endedAt = notes.endedAt ?? parseTimestamp(status.rayJobInfo?.endTime) ?? seen.now;
  const graceEnds = endedAt + settings.submitterGrace;
  if (graceEnds <= seen.now) return conclude(observed, status, GRACE_EXCEEDED);
  if (isPastDeadline(observed)) return conclude(observed, status);
  const cause = waiting('SubmitterFinishing', 'the job has ended; waiting for its submitter to exit');
  const wakeAt = earliest(graceEnds, deadlineOf(observed, 'activeDeadlineSeconds').at);
  return { commit: { status: true }, status, cause, notes: { endedAt }, wakeAt };
}

/** `plan`, with the gang and the Service kept up to date, unless the deadline has passed. */
function keepRunning(observed: WithCluster, plan: JobPlan, calls: Call[] = []): JobPlan {
  const { status, cluster, seen } = observed;
  const deadline = deadlineOf(observed, 'activeDeadlineSeconds');
  if (isDue(deadline.at, seen.now))
    return (status.jobStatusCheckFailureStartTime ? failUnreachable : fail)(observed, deadline);
  const step = [...calls, ...jobGang(observed, cluster).keep, ...keepHeadService(observed)];
  return mergePlans(plan, { status, steps: [step], wakeAt: deadline.at });
}

function hangOf({ head, dashboard, recovery, seen, notes }: Observed, status: RayJobStatus): HangCheck {
  const { jobId = '', jobStatus, rayClusterName } = status;
  if (!recovery.hangTimeout || !head || !dashboard || jobStatus !== 'RUNNING') return {};
  const read = (timing: { every: number }) => seen.answer(outputProbe(dashboard, jobId, timing));
  const output = { pod: head, run: `${rayClusterName}`, read };
  return checkForHang(output, recovery.hangTimeout, notes.silence, seen.now);
}

/** Ray has the job. */
function planInRay(observed: WithCluster, info: JobInfo): JobPlan {
  const { submitter, clusterCause, status: before } = observed;
  const status = { ...before, ...info, jobStatusCheckFailureStartTime: undefined };
  if (isTerminal(info.jobStatus)) return planEnded(observed, status);

  const [earlierStart, start] = [before.rayJobInfo?.startTime, info.rayJobInfo.startTime];
  if (before.jobStatus === 'RUNNING' && earlierStart && start && earlierStart !== start) {
    const failure = afterHeadLoss(observed, 'Ray lost the job, which was then submitted again');
    return fail(observed, failure, status);
  }
  const { hang, silence, ...watching } = hangOf(observed, status);
  if (hang) return fail(observed, { reason: hang.reason, message: hang.message, known: hang }, status);
  const annotations = {
    [HEAD_LOSS]: headDisruption(observed) ?? null,
    ...(submitter?.active === false && { [OUTLIVED]: 'true' }),
  };
  // A new jobStatus is saved at once, since it is what keeps the job from being submitted twice.
  const commit = { status: before.jobStatus !== info.jobStatus, annotations };
  const cause = clusterCause ?? waiting('JobRunning', `Ray reports the job as ${info.jobStatus}`);
  return keepRunning({ ...observed, status }, { commit, cause, notes: { silence }, ...watching });
}

/** Ray is not answering, or is refusing the submission. */
function planSilent(observed: WithCluster, cause: Cause, calls?: Call[]): JobPlan {
  const { job, submitter, seen, notes, settings } = observed;
  const silentSince = notes.silentSince ?? seen.now;
  const recorded = parseTimestamp(observed.status.jobStatusCheckFailureStartTime) ?? silentSince;
  const status = { ...observed.status, jobStatusCheckFailureStartTime: timestamp(recorded) };

  const timeout = settings.statusCheckTimeout;
  const givesUpAt = Math.max(recorded + timeout, silentSince + Math.min(SILENT_FOR, timeout));
  if (givesUpAt <= seen.now) {
    const message = `gave up after ${timeout / SECOND} s: ${cause.message}`;
    const failure = { reason: 'JobStatusCheckTimeoutExceeded', message, final: true };
    return failUnreachable(observed, failure, status);
  }
  // A submitter that ends while Ray is silent fails the attempt sooner, unless the job has already run on without it.
  // The times show that too, for a job whose annotations were replaced.
  const outlived =
    annotationOf(job, OUTLIVED) ??
    (status.jobStatus && (submitter?.endedAt ?? Infinity) + SILENT_FOR < recorded);
  const failsSooner = submitter?.active === false && !outlived;
  const failsAt = failsSooner ? Math.max(submitter.endedAt ?? 0, silentSince) + SILENT_FOR : undefined;
  if (isDue(failsAt, seen.now)) {
    const message = `${submitter?.failure ?? 'the submitter has ended'}, and ${cause.message}`;
    if (submitter?.failure && !status.jobStatus)
      return fail(observed, { reason: 'SubmissionFailed', message }, status);
    return fail(observed, { reason: GRACE_EXCEEDED, message }, { ...status, jobStatus: 'FAILED' });
  }
  const wakeAt = earliest(givesUpAt, failsAt);
  return keepRunning({ ...observed, status }, { cause, wakeAt, notes: { ...notes, silentSince } }, calls);
}

function planUnreachable(observed: WithCluster, why: string): JobPlan {
  const about = { kind: 'RayCluster', name: observed.cluster.metadata.name };
  const details = [seenHeadLoss(observed), why, observed.clusterCause?.message].filter(Boolean).join('; ');
  const cause = stuck('DashboardUnreachable', `Ray cannot be asked about the job: ${details}`, { about });
  return planSilent(observed, cause);
}

function refusedSubmission({ seen }: Observed): Cause | undefined {
  const refusal = seen.refusals.find(({ action }) => action.type === 'call');
  return refusal && stuck('SubmissionRefused', describeRefusal(refusal));
}

/** Ray does not have the job: it has lost it, or has yet to receive it. */
function planNotInRay(before: WithCluster, dashboard: Endpoint): JobPlan {
  const status = { ...before.status, jobStatusCheckFailureStartTime: undefined };
  const observed = { ...before, status };
  const { spec, givenJobId, canSubmit, cluster, submitter, mode } = observed;
  const jobId = status.jobId ?? '';
  if (status.jobStatus)
    return failUnreachable(observed, afterHeadLoss(observed, `Ray no longer knows job ${jobId}`));
  if (submitter?.failure) return fail(observed, { reason: 'SubmissionFailed', message: submitter.failure });
  if (submitter?.active === false) {
    const message = `Ray has no job ${jobId} although the submitter has ended`;
    return fail(observed, afterHeadLoss(observed, message));
  }
  if (mode === 'InteractiveMode') {
    if (givenJobId && givenJobId !== jobId) return moveTo('Running', { ...status, jobId: givenJobId });
    const next = 'Submit it with that ID, or correct spec.jobId.';
    return keepRunning(observed, { cause: stuck('JobNotFound', `Ray has no job ${jobId}`, { next }) });
  }

  const cause = submitter?.stuck ?? waiting('Submitting', `waiting for Ray to receive job ${jobId}`);
  if (submitter || mode === 'SidecarMode' || !canSubmit) return keepRunning(observed, { cause });
  if (mode === 'K8sJobMode' && headLoss(observed)) {
    const message = `the submitter Job is gone, so job ${jobId} may have run already`;
    return fail(observed, { ...afterHeadLoss(observed, message, 'SubmitterLost'), final: true });
  }
  if (mode === 'K8sJobMode') {
    const steps = keepSubmitter(observed, cluster, jobGang(observed, cluster));
    return keepRunning(observed, { cause, steps });
  }
  const calls = [submitJob(dashboard, submitRequest(spec, jobId))];
  const refused = refusedSubmission(observed);
  return refused ? planSilent(before, refused, calls) : keepRunning(observed, { cause }, calls);
}

function askRay(observed: WithCluster): JobPlan {
  const { status, dashboard, submitter, clusterCause, seen, notes } = observed;
  if (!dashboard) return planUnreachable(observed, 'no head pod is running');
  const isOverdue = isPastDeadline(observed);
  // Ray is asked afresh once the submitter has ended or the deadline has passed, since the job may have ended too.
  const epoch = `${submitter?.active === false} ${isOverdue}`;
  const answer = seen.answer(jobProbe(dashboard, status.jobId ?? '', epoch));
  if (answer?.ok === false) return planUnreachable(observed, answer.error);
  if (answer?.ok && answer.value !== 'unknown') return planInRay(observed, answer.value);
  // A call discards the last answer. A refused call must stay in the plan until the next, or its back-off is reset.
  if (answer || (!status.jobStatus && refusedSubmission(observed))) return planNotInRay(observed, dashboard);

  const cause = clusterCause ?? submitter?.stuck ?? waiting('AskingRay', 'asking Ray about the job');
  return isOverdue ? { status, cause, notes } : keepRunning(observed, { cause, notes });
}

/** Without fault tolerance no job outlives its head, so one that may restart need not wait for Ray to say so. */
function fatalDisruption(observed: WithCluster, failures: readonly Failure[]): Failure | undefined {
  const lost = observed.recovery.hasBudgetLeft ? headFailure(observed, failures) : undefined;
  const parsed = lost?.blame === 'infrastructure' && parseCluster(observed.cluster);
  return parsed && !isFaultTolerant(parsed) ? lost : undefined;
}

function planAttempt(observed: Validated, failures: readonly Failure[]): JobPlan {
  const { status, wantsSuspension, cluster, head, mode } = observed;
  if (isTerminal(status.jobStatus)) return planEnded(observed, status);
  if (wantsSuspension) return moveTo('Suspending', status);
  if (!cluster || isTerminating(cluster)) return failUnreachable(observed, clusterLoss(status));
  if (mode === 'SidecarMode' && !head) return failUnreachable(observed, sidecarLoss(seenHeadLoss(observed)));
  const lost = fatalDisruption({ ...observed, cluster }, failures);
  return lost ? failUnreachable(observed, lost) : askRay({ ...observed, cluster });
}

export function planRunning(observed: Validated): JobPlan {
  const { history, failures } = failuresOf(observed);
  const annotations = { [HEAD_LOSS]: seenHeadLoss(observed) ?? null, ...historyAnnotation(history) };
  const plan = finishEnding(observed) ?? planAttempt(observed, failures);
  return mergePlans<RayJob, Notes>({ commit: { annotations } }, plan);
}
