// A running attempt. Ray's answer decides; the submitter and the timers count only where Ray has none.
import { annotationOf, isTerminating } from '../../../../api/objects.ts';
import { earliest, parseTimestamp, SECOND, timestamp } from '../../../../lib/time.ts';
import type { Action } from '../../../../plan/actions.ts';
import { type Cause, stuck, waiting } from '../../../../plan/cause.ts';
import type { Endpoint } from '../../../../plan/probe.ts';
import { describeRefusal } from '../../../../plan/refusals.ts';
import type { RayJobStatus } from '../api.ts';
import { clusterLoss, keepHeadService, SIDECAR_LOSS, whyClusterIsStuck } from '../build/cluster.ts';
import { keepSubmitter } from '../build/submitter.ts';
import { dashboardOf } from '../dashboard.ts';
import { jobGang } from '../gang.ts';
import { type JobInfo, jobProbe, submitJob } from '../jobs-api.ts';
import { HEAD_LOSS, OUTLIVED } from '../names.ts';
import { canSubmit, isValid, type JobPlan, type Live, type Observed } from '../observe.ts';
import { submitRequest } from '../request.ts';
import { isTerminal } from '../status.ts';
import { afterHeadLoss, headLoss, seenHeadLoss, whyHeadEnds } from './head-loss.ts';
import { abandon, activeDeadline, complete, fail, moveTo, wantsSuspension } from './outcome.ts';

const GRACE_EXCEEDED = 'JobDeploymentStatusTransitionGracePeriodExceeded';
/** How long Ray may stay silent once the submitter has ended, and at least how long after the operator starts. */
const SILENCE = 30 * SECOND;

function withInfo(status: RayJobStatus, { status: jobStatus, message, startTime, endTime }: JobInfo) {
  const rayJobInfo = { startTime, endTime };
  return { ...status, jobStatus, message, rayJobInfo, jobStatusCheckFailureStartTime: undefined };
}

function conclude(attempt: Observed, status: RayJobStatus, reason?: string): JobPlan {
  if (status.jobStatus !== 'FAILED') return complete(attempt, { ...status, reason });
  // Ray fails the jobs of a head that is shutting down.
  const message = [seenHeadLoss(attempt), status.message].filter(Boolean).join(': ') || undefined;
  return fail(attempt, status, { reason: reason ?? 'AppFailed', message });
}

/** The Ray job has ended. The submitter gets time to print the rest of its log. */
function planEnded(attempt: Observed, status: RayJobStatus): JobPlan {
  const { cluster, submitter, seen, notes, settings } = attempt;
  if (!submitter?.active || !cluster || wantsSuspension(attempt)) return conclude(attempt, status);
  const endedAt = notes.endedAt ?? parseTimestamp(status.rayJobInfo?.endTime) ?? seen.now;
  const graceEnds = endedAt + settings.submitterGrace;
  if (graceEnds <= seen.now) return conclude(attempt, status, GRACE_EXCEEDED);
  const deadline = activeDeadline(attempt)?.at;
  if (deadline !== undefined && deadline <= seen.now) return conclude(attempt, status);
  const cause = waiting('SubmitterFinishing', 'the job has ended; waiting for its submitter to exit');
  return {
    commit: { status: true },
    status,
    cause,
    notes: { endedAt },
    wakeAt: earliest(graceEnds, deadline),
  };
}

/** Goes on with the attempt, unless its deadline has passed. */
function carryOn(attempt: Live, plan: JobPlan & { status: RayJobStatus }, action?: Action): JobPlan {
  const deadline = activeDeadline(attempt);
  if (deadline && deadline.at <= attempt.seen.now) {
    const silent = plan.status.jobStatusCheckFailureStartTime !== undefined;
    return (silent ? abandon : fail)(attempt, plan.status, deadline);
  }
  const upkeep = [...jobGang(attempt, attempt.cluster).keep, ...keepHeadService(attempt)];
  return {
    ...plan,
    steps: [...(plan.steps ?? []), action ? [action, ...upkeep] : upkeep],
    wakeAt: earliest(plan.wakeAt, deadline?.at),
  };
}

function planInRay(attempt: Live, info: JobInfo): JobPlan {
  const { cluster, head, submitter, status: before } = attempt;
  const status = withInfo(before, info);
  if (isTerminal(info.status)) return planEnded(attempt, status);

  const received = before.rayJobInfo?.startTime;
  if (before.jobStatus === 'RUNNING' && received && info.startTime && received !== info.startTime)
    return fail(attempt, status, {
      reason: 'AppFailed',
      message: afterHeadLoss(attempt, 'Ray lost the job, which was then submitted again'),
    });
  return carryOn(attempt, {
    // That Ray has had the job is what keeps it from being submitted twice.
    commit: {
      status: before.jobStatus !== info.status,
      annotations: {
        [HEAD_LOSS]: whyHeadEnds(head) ?? null,
        ...(submitter?.active === false && { [OUTLIVED]: 'true' }),
      },
    },
    status,
    cause: whyClusterIsStuck(cluster) ?? waiting('JobRunning', `Ray reports the job as ${info.status}`),
  });
}

/** Ray is not answering, or is refusing the submission. */
function planSilent(attempt: Live, cause: Cause, action?: Action): JobPlan {
  const { submitter, seen, notes, settings } = attempt;
  const silentSince = notes.silentSince ?? seen.now;
  const recorded = parseTimestamp(attempt.status.jobStatusCheckFailureStartTime) ?? silentSince;
  const status = { ...attempt.status, jobStatusCheckFailureStartTime: timestamp(recorded) };

  const timeout = settings.statusCheckTimeout;
  const givesUpAt = Math.max(recorded + timeout, silentSince + Math.min(SILENCE, timeout));
  if (givesUpAt <= seen.now) {
    const message = `gave up after ${timeout / SECOND} s: ${cause.message}`;
    return abandon(attempt, status, { reason: 'JobStatusCheckTimeoutExceeded', message, final: true });
  }
  // The times show it too, for a job whose annotations were replaced.
  const outlived =
    annotationOf(attempt.job, OUTLIVED) ??
    (status.jobStatus && (submitter?.endedAt ?? Infinity) + SILENCE < recorded);
  const orphanedAt =
    submitter && !submitter.active && !outlived
      ? Math.max(submitter.endedAt ?? 0, silentSince) + SILENCE
      : undefined;
  if (orphanedAt !== undefined && orphanedAt <= seen.now) {
    const message = `${submitter?.failure ?? 'the submitter has ended'}, and ${cause.message}`;
    if (submitter?.failure && !status.jobStatus)
      return fail(attempt, status, { reason: 'SubmissionFailed', message });
    return fail(attempt, { ...status, jobStatus: 'FAILED' }, { reason: GRACE_EXCEEDED, message });
  }
  const wakeAt = earliest(givesUpAt, orphanedAt);
  return carryOn(attempt, { status, cause, wakeAt, notes: { ...notes, silentSince } }, action);
}

function refusedSubmission({ seen }: Observed): Cause | undefined {
  const refusal = seen.refusals.find(({ action }) => action.type === 'call');
  return refusal && stuck('SubmissionRefused', describeRefusal(refusal));
}

function planNotInRay(attempt: Live, dashboard: Endpoint): JobPlan {
  const { spec, cluster, submitter, mode } = attempt;
  const status = { ...attempt.status, jobStatusCheckFailureStartTime: undefined };
  const jobId = status.jobId ?? '';
  if (status.jobStatus) {
    const message = afterHeadLoss(attempt, `Ray no longer knows job ${jobId}`);
    return abandon(attempt, status, { reason: 'AppFailed', message });
  }
  if (submitter?.failure)
    return fail(attempt, status, { reason: 'SubmissionFailed', message: submitter.failure });
  if (submitter?.active === false)
    return fail(attempt, status, {
      reason: 'AppFailed',
      message: afterHeadLoss(attempt, `Ray has no job ${jobId} although the submitter has ended`),
    });
  if (mode === 'InteractiveMode') {
    if (spec.jobId && spec.jobId !== jobId && isValid(attempt, 'jobId'))
      return moveTo('Running', { ...status, jobId: spec.jobId });
    const next = 'Submit it with that ID, or correct spec.jobId.';
    return carryOn(attempt, { status, cause: stuck('JobNotFound', `Ray has no job ${jobId}`, { next }) });
  }

  const cause = submitter?.stuck ?? waiting('Submitting', `waiting for Ray to receive job ${jobId}`);
  if (submitter || mode === 'SidecarMode' || !canSubmit(attempt)) return carryOn(attempt, { status, cause });
  if (mode === 'K8sJobMode' && headLoss(attempt)) {
    const message = afterHeadLoss(attempt, `the submitter Job is gone, so job ${jobId} may have run already`);
    return fail(attempt, status, { reason: 'SubmitterLost', message, final: true });
  }
  if (mode === 'K8sJobMode')
    return carryOn(attempt, {
      status,
      cause,
      steps: keepSubmitter(attempt, cluster, jobGang(attempt, cluster)),
    });
  const submit = submitJob(dashboard, submitRequest(spec, jobId));
  const refused = refusedSubmission(attempt);
  return refused ? planSilent(attempt, refused, submit) : carryOn(attempt, { status, cause }, submit);
}

function planUnreachable(attempt: Live, why: string): JobPlan {
  const about = { kind: 'RayCluster', name: attempt.cluster.metadata.name };
  const details = [seenHeadLoss(attempt), why, whyClusterIsStuck(attempt.cluster)?.message]
    .filter(Boolean)
    .join('; ');
  return planSilent(
    attempt,
    stuck('DashboardUnreachable', `Ray cannot be asked about the job: ${details}`, { about }),
  );
}

function planAsking(attempt: Live, dashboard: Endpoint): JobPlan {
  const { status, submitter, seen, notes, cluster } = attempt;
  const overdue = (activeDeadline(attempt)?.at ?? Infinity) <= seen.now;
  // An answer from before the submitter ended, or before the deadline, must not decide what those mean.
  const epoch = `${submitter?.active === false} ${overdue}`;
  const answer = seen.answer(jobProbe(dashboard, status.jobId ?? '', epoch));
  if (answer?.ok === false) return planUnreachable(attempt, answer.error);
  if (answer?.ok && answer.value !== 'unknown') return planInRay(attempt, answer.value);
  // A refused call voids the answer that led to it. Dropping the call meanwhile would reset its back-off.
  if (answer || (!status.jobStatus && refusedSubmission(attempt))) return planNotInRay(attempt, dashboard);

  const cause =
    whyClusterIsStuck(cluster) ?? submitter?.stuck ?? waiting('AskingRay', 'asking Ray about the job');
  return overdue ? { status, cause, notes } : carryOn(attempt, { status, cause, notes });
}

function planLive(attempt: Observed): JobPlan {
  const { status, cluster, head, mode } = attempt;
  if (isTerminal(status.jobStatus)) return planEnded(attempt, status);
  if (wantsSuspension(attempt)) return moveTo('Suspending', status);
  if (!cluster || isTerminating(cluster)) return abandon(attempt, status, clusterLoss(status));
  if (mode === 'SidecarMode' && !head)
    return abandon(attempt, status, {
      ...SIDECAR_LOSS,
      message: seenHeadLoss(attempt) ?? SIDECAR_LOSS.message,
    });

  const live = { ...attempt, cluster };
  const dashboard = dashboardOf(attempt);
  return dashboard ? planAsking(live, dashboard) : planUnreachable(live, 'no head pod is running');
}

export function planRunning(attempt: Observed): JobPlan {
  const plan = planLive(attempt);
  const annotations = { [HEAD_LOSS]: seenHeadLoss(attempt) ?? null, ...plan.commit?.annotations };
  return { ...plan, commit: { ...plan.commit, annotations } };
}
