// Complete and Failed: stops whatever still runs, records how the Ray job ended, and deletes what the spec asks.
import { jobs, pods } from '../../../../api/core-kinds.ts';
import { annotationOf, isTerminating } from '../../../../api/objects.ts';
import { expiryOf, isDue } from '../../../../common/jobs.ts';
import { isFinished, isRunning } from '../../../../common/pods/state.ts';
import { earliest, MINUTE, parseTimestamp, SECOND } from '../../../../lib/time.ts';
import { type Action, type Delete, patch, remove } from '../../../../plan/actions.ts';
import { waiting } from '../../../../plan/cause.ts';
import { type Event, warningEvent } from '../../../../plan/controller.ts';
import { mergePlans } from '../../../../plan/merge.ts';
import { restoreNameOf } from '../../../../plan/stored-state.ts';
import { rayClusters } from '../../cluster/api/index.ts';
import { updateEvents } from '../../names.ts';
import {
  DELETION_POLICIES,
  type DeletionPolicy,
  rayJobs,
  type RayJobStatus,
  selectedCluster,
} from '../api.ts';
import { jobGang } from '../build/cluster.ts';
import { jobProbe, stopJob } from '../jobs-api.ts';
import { STOPPING, WARNED } from '../names.ts';
import type { JobPlan, Observed, Validated } from '../observe.ts';
import { isTerminal } from '../status.ts';
import { reviseVerdict } from './record.ts';
import { releaseGang, removeCluster, removeSubmitter } from './teardown.ts';

const ASK_AGAIN_AFTER = 3 * SECOND;
/** A submitter gets this long to end by itself, which it does once it has printed the rest of the job's log. */
const KILL_SUBMITTER_AFTER = 10 * SECOND;
/** One that is still running after this long is deleted, with its log. */
const DELETE_SUBMITTER_AFTER = KILL_SUBMITTER_AFTER + MINUTE;

const isActiveInRay = ({ jobStatus }: RayJobStatus) => Boolean(jobStatus) && !isTerminal(jobStatus);

function isLeftRunning({ status, cluster }: Observed): boolean {
  return cluster !== undefined && isActiveInRay(status);
}

function endedAs(status: RayJobStatus, jobStatus: 'STOPPED' | 'FAILED'): RayJobStatus {
  return isActiveInRay(status) ? { ...status, jobStatus } : status;
}

/** Has the kubelet kill the submitter and its Job give up, which keeps the log. One that has no log yet is deleted. */
function killSubmitter(observed: Observed): Action[] {
  const { job, pods: own = [] } = observed.submitter ?? {};
  if (!job || !own.some((pod) => isRunning(pod) || isFinished(pod))) return removeSubmitter(observed);
  const live = own.filter((pod) => !isFinished(pod));
  // The limit is only ever lowered: the killed pod adds to the count of failures, and must stay over it.
  const backoffLimit = Math.min(job.spec?.backoffLimit ?? Infinity, job.status?.failed ?? 0);
  return [
    patch(jobs, job, { spec: { backoffLimit } }),
    ...live.map((pod) => patch(pods, pod, { spec: { activeDeadlineSeconds: 1 } })),
  ];
}

/** The annotation goes only after the status is saved, or a crash between the two would leave RUNNING for good. */
function planStopped({ status: before }: Observed, final: RayJobStatus): JobPlan {
  const status = { ...final, jobStatusCheckFailureStartTime: undefined };
  const isSaved = status.jobStatus === before.jobStatus && !before.jobStatusCheckFailureStartTime;
  return { commit: isSaved ? { annotations: { [STOPPING]: null } } : { status: true }, status };
}

/** Ray could not be asked to stop. A deadline ends the job all the same, with its cluster if that is its own. */
function planUnstoppable(observed: Observed, plan: JobPlan): JobPlan {
  const { status, submitter, ownsCluster, dashboard } = observed;
  const mayRun = dashboard && (isLeftRunning(observed) || status.jobStatusCheckFailureStartTime);
  if (mayRun && ownsCluster && status.reason === 'DeadlineExceeded')
    return { ...plan, steps: [removeCluster(observed)] };
  if (submitter?.active) return plan;
  const message = `Ray could not be asked to stop job ${status.jobId}, which may still be running`;
  const events = mayRun ? [warningEvent('RayJobLeftRunning', message)] : [];
  return { ...planStopped(observed, endedAs(status, 'FAILED')), events };
}

function planStop(observed: Observed): JobPlan {
  const { status, cluster, dashboard, submitter, seen, notes, settings } = observed;
  const endTime = parseTimestamp(status.endTime) ?? 0;
  const pending = (delay: number) => (seen.now < endTime + delay ? endTime + delay : undefined);
  const cause = waiting('Stopping', 'stopping the Ray job and its submitter');
  const deletesAt = submitter?.active ? pending(DELETE_SUBMITTER_AFTER) : undefined;
  const endSubmitter = submitter?.active ? (deletesAt ? killSubmitter : removeSubmitter)(observed) : [];
  if (!cluster || isTerminating(cluster) || !status.jobId) {
    if (endSubmitter.length > 0) return { status, cause, steps: [endSubmitter], wakeAt: deletesAt };
    return planStopped(observed, endedAs(status, 'STOPPED'));
  }

  const answer = dashboard && seen.answer(jobProbe(dashboard, status.jobId, `stopping ${submitter?.active}`));
  const info = answer?.ok && answer.value !== 'unknown' ? answer.value : undefined;
  const isAsking = dashboard && !answer;
  // The submitter can end by itself only if Ray has the job.
  const killsAt = info || isAsking ? pending(KILL_SUBMITTER_AFTER) : undefined;
  const step = killsAt ? [] : endSubmitter;
  const plan: JobPlan = { status, cause, notes, steps: [step], wakeAt: killsAt ?? deletesAt };

  if (dashboard && info && !isTerminal(info.jobStatus)) {
    const asksAt = (notes.stopAskedAt ?? -Infinity) + ASK_AGAIN_AFTER;
    if (seen.now < asksAt) return mergePlans(plan, { wakeAt: asksAt });
    const steps = [[stopJob(dashboard, status.jobId), ...step]];
    const wakeAt = earliest(plan.wakeAt, seen.now + ASK_AGAIN_AFTER);
    return { status, cause, steps, notes: { stopAskedAt: seen.now }, wakeAt };
  }
  if (answer?.ok) {
    // The message stays, since it says why the operator ended the job.
    const final = info ? { ...status, ...info, message: status.message } : endedAs(status, 'FAILED');
    // A submitter that has yet to submit would start the job after all.
    const mayStart = endSubmitter.length > 0 || (!info && submitter?.active);
    if (!mayStart) return planStopped(observed, final);
    return { ...plan, status: { ...final, jobStatusCheckFailureStartTime: undefined } };
  }
  const givesUpAt = pending(settings.statusCheckTimeout);
  return givesUpAt || isAsking ? mergePlans(plan, { wakeAt: givesUpAt }) : planUnstoppable(observed, plan);
}

/** A restore makes a finished job's submitter anew, and a sidecar with its cluster. Either would run the job again. */
function removeRestoredSubmitter(observed: Observed): Delete[] {
  const { status, cluster, submitter } = observed;
  const holder = submitter?.job ?? cluster;
  if (!submitter?.active || !holder || !restoreNameOf(holder)) return [];
  if (holder.metadata.creationTimestamp < (status.endTime ?? '')) return [];
  return submitter.job ? removeSubmitter(observed) : removeCluster(observed);
}

/** Whether the status or the submitter shows that something may still run, for a job without the annotation. */
function needsStopping(observed: Observed): boolean {
  const { status, cluster, submitter } = observed;
  if (isLeftRunning(observed) || (cluster && status.jobStatusCheckFailureStartTime)) return true;
  const sidecarMaySubmit = !status.jobStatus && cluster !== undefined && !isTerminating(cluster);
  return submitter?.active === true && (submitter.job !== undefined || sidecarMaySubmit);
}

function planStopping(observed: Observed): JobPlan {
  const { status, isStopping, takeover } = observed;
  const restored = removeRestoredSubmitter(observed);
  if (restored.length > 0) return { status, steps: [restored] };
  if (isStopping) return planStop(observed);
  // KubeRay leaves the Ray job of a failed RayJob running. Ending that takes an edit, not a change of operator.
  if (!takeover?.isHeld && needsStopping(observed))
    return { commit: { annotations: { [STOPPING]: 'true' } }, status };
  const message = `job ${status.jobId} may still be running in Ray; edit or delete this RayJob to stop it`;
  return { status, events: isLeftRunning(observed) ? [warningEvent('RayJobLeftRunning', message)] : [] };
}

/** The policies that the spec sets for this outcome, and `at` what time each is due. */
function matchingRules({ spec, status, settings, seen }: Observed): { policy: DeletionPolicy; at: number }[] {
  const { deletionStrategy: strategy, ttlSecondsAfterFinished } = spec;
  const after = (ttl = 0) => expiryOf(status.endTime, ttl) ?? seen.now + ttl * SECOND;
  if (!strategy) {
    if (!spec.shutdownAfterJobFinishes) return [];
    const deletesSelf = settings.deletesJobOnShutdown && selectedCluster(spec) === undefined;
    return [{ policy: deletesSelf ? 'DeleteSelf' : 'DeleteCluster', at: after(ttlSecondsAfterFinished) }];
  }
  if (!strategy.deletionRules) {
    const half = { SUCCEEDED: strategy.onSuccess, FAILED: strategy.onFailure }[status.jobStatus ?? ''];
    return half?.policy ? [{ policy: half.policy, at: after(ttlSecondsAfterFinished) }] : [];
  }
  return strategy.deletionRules.flatMap(({ policy, condition }) => {
    const field = condition.jobStatus ? 'jobStatus' : 'jobDeploymentStatus';
    return condition[field] === status[field] ? [{ policy, at: after(condition.ttlSeconds) }] : [];
  });
}

function suspendWorkers({ cluster, ownsCluster }: Observed): Action[] {
  const groups = cluster?.spec.workerGroupSpecs ?? [];
  if (!cluster || !ownsCluster || isTerminating(cluster) || groups.every(({ suspend }) => suspend)) return [];
  const spec = { workerGroupSpecs: groups.map((group) => ({ ...group, suspend: true })) };
  return [patch(rayClusters, cluster, { spec }, { atVersion: true, ...updateEvents('RayCluster') })];
}

const DELETIONS: Record<DeletionPolicy, (observed: Observed) => Action[]> = {
  DeleteNone: () => [],
  DeleteWorkers: suspendWorkers,
  DeleteCluster: removeCluster,
  DeleteSelf: ({ job }) => [remove(rayJobs, job)],
};

function clusterKeptWarning(observed: Observed): Event[] {
  const { spec, status, ownsCluster, isStopping } = observed;
  if (!spec.deletionStrategy || !ownsCluster || isStopping || matchingRules(observed).length > 0) return [];
  const outcome = `jobDeploymentStatus ${status.jobDeploymentStatus}, jobStatus ${status.jobStatus || 'unset'}`;
  const message = `RayCluster ${status.rayClusterName} was kept: nothing in spec.deletionStrategy matches ${outcome}`;
  return [warningEvent('RayClusterKept', message)];
}

/** A finished job may stay for months, and no restart of the operator is to repeat its warnings. */
function warnOnce({ job }: Observed, warnings: readonly Event[]): JobPlan {
  const warned = annotationOf(job, WARNED)?.split(',') ?? [];
  const events = warnings.filter(({ reason }) => !warned.includes(reason));
  const reasons = [...warned, ...events.map(({ reason }) => reason)].join(',');
  return events.length > 0 ? { events, commit: { annotations: { [WARNED]: reasons } } } : {};
}

export function planFinished(observed: Validated): JobPlan {
  const { canCleanUp, cluster, ownsCluster, isStopping, seen } = observed;
  // A selected cluster outlives the RayJob, so the RayJob must stay until its job there has stopped.
  const mustStay = !ownsCluster && (isStopping || isLeftRunning(observed));
  const rules = canCleanUp && !mustStay ? matchingRules(observed) : [];
  const due = rules.filter(({ at }) => isDue(at, seen.now)).map(({ policy }) => policy);
  const policy = DELETION_POLICIES.findLast((candidate) => due.includes(candidate)) ?? 'DeleteNone';
  const keepsCluster = cluster && ownsCluster && !isTerminating(cluster);
  const gang = keepsCluster ? jobGang(observed, cluster).keep : releaseGang(observed);

  // All in one step, so that a Ray that does not answer holds up no deletion.
  const { steps = [], events = [], ...stopping } = planStopping(observed);
  const step = [...steps.flatMap((actions) => [...actions]), ...DELETIONS[policy](observed), ...gang];
  const wakeAt = earliest(...rules.map(({ at }) => at).filter((at) => !isDue(at, seen.now)));
  const warnings = warnOnce(observed, [...events, ...clusterKeptWarning(observed)]);
  return mergePlans(stopping, { steps: [step], wakeAt }, warnings, reviseVerdict(observed));
}
