// After the operator has ended a job: stops the Ray job and the submitter, and records how the Ray job ended.
import { annotationOf, isTerminating } from '../../../../api/objects.ts';
import { earliest, MINUTE, parseTimestamp, SECOND } from '../../../../lib/time.ts';
import type { Delete } from '../../../../plan/actions.ts';
import { waiting } from '../../../../plan/cause.ts';
import type { Event } from '../../../../plan/controller.ts';
import { restoreNameOf } from '../../../../plan/stored-state.ts';
import type { RayJobStatus } from '../api.ts';
import { removeCluster } from '../build/cluster.ts';
import { killSubmitter, removeSubmitter } from '../build/submitter.ts';
import { dashboardOf } from '../dashboard.ts';
import { jobProbe, stopJob } from '../jobs-api.ts';
import { STOPPING } from '../names.ts';
import type { JobPlan, Observed } from '../observe.ts';
import { isTerminal } from '../status.ts';
import { isAsKubeRayLeftIt } from '../takeover.ts';

const ASK_AGAIN_AFTER = 3 * SECOND;
/** A submitter ends by itself once the Ray job has, after printing the rest of its log. */
const SUBMITTER_EXIT = 10 * SECOND;
/** One that has not died by then is deleted, with its log. */
const SUBMITTER_DEATH = SUBMITTER_EXIT + MINUTE;

export function isStopping({ job }: Observed): boolean {
  return annotationOf(job, STOPPING) !== undefined;
}

export function isLeftRunning({ status, cluster }: Observed): boolean {
  return cluster !== undefined && Boolean(status.jobStatus) && !isTerminal(status.jobStatus);
}

function recorded(status: RayJobStatus, otherwise: 'STOPPED' | 'FAILED'): RayJobStatus {
  return status.jobStatus && !isTerminal(status.jobStatus) ? { ...status, jobStatus: otherwise } : status;
}

/** The annotation goes only after the status is saved, or a crash between the two would leave RUNNING for good. */
function stopped(attempt: Observed, final: RayJobStatus): JobPlan {
  const status = { ...final, jobStatusCheckFailureStartTime: undefined };
  if (status.jobStatus !== attempt.status.jobStatus || attempt.status.jobStatusCheckFailureStartTime)
    return { commit: { status: true }, status };
  return { commit: { annotations: { [STOPPING]: null } }, status };
}

/** Ray could not be asked to stop. A deadline ends the job all the same, with its cluster if that is its own. */
function planUnstoppable(attempt: Observed, plan: JobPlan): JobPlan {
  const { status, submitter, ownsCluster } = attempt;
  const mayRun = dashboardOf(attempt) && (isLeftRunning(attempt) || status.jobStatusCheckFailureStartTime);
  if (mayRun && ownsCluster && status.reason === 'DeadlineExceeded')
    return { ...plan, steps: [removeCluster(attempt)] };
  if (submitter?.active) return plan;
  const message = `Ray could not be asked to stop job ${status.jobId}, which may still be running`;
  const events: Event[] = mayRun ? [{ type: 'Warning', reason: 'RayJobLeftRunning', message }] : [];
  return { ...stopped(attempt, recorded(status, 'FAILED')), events };
}

function planStop(attempt: Observed): JobPlan {
  const { status, cluster, submitter, seen, notes, settings } = attempt;
  const endTime = parseTimestamp(status.endTime) ?? 0;
  const cause = waiting('Stopping', 'stopping the Ray job and its submitter');
  const deletesAt =
    submitter?.active && seen.now < endTime + SUBMITTER_DEATH ? endTime + SUBMITTER_DEATH : undefined;
  const submitterLeft = submitter?.active ? (deletesAt ? killSubmitter : removeSubmitter)(attempt) : [];
  const hasCluster = cluster && !isTerminating(cluster);
  if (!hasCluster || !status.jobId) {
    if (submitterLeft.length > 0) return { status, cause, steps: [submitterLeft], wakeAt: deletesAt };
    return stopped(attempt, recorded(status, 'STOPPED'));
  }

  const dashboard = dashboardOf(attempt);
  const epoch = `stopping ${submitter?.active}`;
  const answer = dashboard && seen.answer(jobProbe(dashboard, status.jobId, epoch));
  const info = answer?.ok && answer.value !== 'unknown' ? answer.value : undefined;
  const asking = dashboard && !answer;
  const exitBy =
    (info || asking) && seen.now < endTime + SUBMITTER_EXIT ? endTime + SUBMITTER_EXIT : undefined;
  const plan = { status, cause, notes, steps: [exitBy ? [] : submitterLeft], wakeAt: exitBy ?? deletesAt };

  if (dashboard && info && !isTerminal(info.status)) {
    const again = (notes.stopAskedAt ?? -Infinity) + ASK_AGAIN_AFTER;
    if (seen.now < again) return { ...plan, wakeAt: earliest(plan.wakeAt, again) };
    const steps = [[stopJob(dashboard, status.jobId), ...plan.steps.flat()]];
    return {
      ...plan,
      steps,
      notes: { stopAskedAt: seen.now },
      wakeAt: earliest(plan.wakeAt, seen.now + ASK_AGAIN_AFTER),
    };
  }
  if (answer?.ok) {
    const final = info
      ? {
          ...status,
          jobStatus: info.status,
          rayJobInfo: { startTime: info.startTime, endTime: info.endTime },
        }
      : recorded(status, 'FAILED');
    // A submitter that has yet to submit would start the job after all.
    const mayStart = submitterLeft.length > 0 || (!info && submitter?.active);
    return mayStart
      ? { ...plan, status: { ...final, jobStatusCheckFailureStartTime: undefined } }
      : stopped(attempt, final);
  }

  const givesUpAt = endTime + settings.statusCheckTimeout;
  if (seen.now < givesUpAt) return { ...plan, wakeAt: earliest(plan.wakeAt, givesUpAt) };
  return asking ? plan : planUnstoppable(attempt, plan);
}

/** A restore makes a finished job's submitter anew, and a sidecar with its cluster. Either would run the job again. */
function removeRestoredSubmitter(attempt: Observed): Delete[] {
  const { status, cluster, submitter } = attempt;
  const holder = submitter?.job ?? cluster;
  if (!submitter?.active || !holder || !restoreNameOf(holder)) return [];
  if (holder.metadata.creationTimestamp < (status.endTime ?? '')) return [];
  return submitter.job ? removeSubmitter(attempt) : removeCluster(attempt);
}

/** What the status and the submitter show of work that may go on, for when the annotation was dropped. */
function leavesWork(attempt: Observed): boolean {
  const { status, cluster, submitter } = attempt;
  if (cluster && status.jobStatusCheckFailureStartTime) return true;
  return (
    isLeftRunning(attempt) ||
    Boolean(submitter?.active && (submitter.job ?? (!status.jobStatus && cluster && !isTerminating(cluster))))
  );
}

/** Upstream leaves the Ray job of a failed RayJob running. Ending that takes an edit, not a change of operator. */
function planLeftRunning(attempt: Observed): JobPlan {
  const { job, status } = attempt;
  if (!isAsKubeRayLeftIt(job) && leavesWork(attempt))
    return { commit: { annotations: { [STOPPING]: 'true' } }, status };
  if (!isLeftRunning(attempt)) return { status };
  const message = `job ${status.jobId} may still be running in Ray; edit or delete this RayJob to stop it`;
  return { status, events: [{ type: 'Warning', reason: 'RayJobLeftRunning', message }] };
}

export function planStopping(attempt: Observed): JobPlan {
  const restored = removeRestoredSubmitter(attempt);
  if (restored.length > 0) return { status: attempt.status, steps: [restored] };
  return isStopping(attempt) ? planStop(attempt) : planLeftRunning(attempt);
}
