// What is deleted after a job has finished, and when.
import { annotationOf, isTerminating } from '../../../../api/objects.ts';
import { expiryOf } from '../../../../common/jobs.ts';
import { earliest, SECOND } from '../../../../lib/time.ts';
import { type Action, patch, remove } from '../../../../plan/actions.ts';
import { type Event, warningEvent } from '../../../../plan/controller.ts';
import { mergePlans } from '../../../../plan/merge.ts';
import { rayClusters } from '../../cluster/resource.ts';
import { DELETION_POLICIES, type DeletionPolicy, type RayJob, rayJobs, selectedCluster } from '../api.ts';
import { jobGang } from '../build/cluster.ts';
import { WARNED } from '../names.ts';
import type { JobPlan, Notes, Observed } from '../observe.ts';
import { isLeftRunning, planStopping } from './stopping.ts';
import { releaseGang, removeCluster } from './teardown.ts';

interface Rule {
  policy: DeletionPolicy;
  ttlSeconds: number;
}

function matchingRules({ spec, status, settings }: Observed): Rule[] {
  const { deletionStrategy: strategy, ttlSecondsAfterFinished: ttlSeconds = 0 } = spec;
  if (!strategy) {
    if (!spec.shutdownAfterJobFinishes) return [];
    const deletesSelf = settings.deletesJobOnShutdown && selectedCluster(spec) === undefined;
    return [{ policy: deletesSelf ? 'DeleteSelf' : 'DeleteCluster', ttlSeconds }];
  }
  if (!strategy.deletionRules) {
    const half = { SUCCEEDED: strategy.onSuccess, FAILED: strategy.onFailure }[status.jobStatus ?? ''];
    return half?.policy ? [{ policy: half.policy, ttlSeconds }] : [];
  }
  return strategy.deletionRules.flatMap(({ policy, condition }) => {
    const field = condition.jobStatus ? 'jobStatus' : 'jobDeploymentStatus';
    return condition[field] === status[field] ? [{ policy, ttlSeconds: condition.ttlSeconds ?? 0 }] : [];
  });
}

function suspendWorkers({ cluster, ownsCluster }: Observed): Action[] {
  const groups = cluster?.spec.workerGroupSpecs ?? [];
  if (!cluster || !ownsCluster || isTerminating(cluster) || groups.every(({ suspend }) => suspend)) return [];
  const spec = { workerGroupSpecs: groups.map((group) => ({ ...group, suspend: true })) };
  const events = { done: 'UpdatedRayCluster', failed: 'FailedToUpdateRayCluster' };
  return [patch(rayClusters, cluster, { spec }, { atVersion: true, events })];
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

export function planFinished(observed: Observed): JobPlan {
  const { status, desired, cluster, ownsCluster, isStopping, seen } = observed;
  // A selected cluster outlives the RayJob, so the RayJob must stay until its job there has stopped.
  const mustStay = !ownsCluster && (isStopping || isLeftRunning(observed));
  const rules = desired.canCleanUp && !mustStay ? matchingRules(observed) : [];
  const dueAt = ({ ttlSeconds }: Rule) =>
    expiryOf(status.endTime, ttlSeconds) ?? seen.now + ttlSeconds * SECOND;
  const due = rules.filter((rule) => dueAt(rule) <= seen.now).map(({ policy }) => policy);
  const policy = DELETION_POLICIES.findLast((candidate) => due.includes(candidate)) ?? 'DeleteNone';
  const keepsCluster = cluster && ownsCluster && !isTerminating(cluster);
  const gang = keepsCluster ? jobGang(observed, cluster).keep : releaseGang(observed);

  // All in one step, so that a Ray that does not answer holds up no deletion.
  const { steps = [], events = [], ...stopping } = planStopping(observed);
  const step = [...steps.flatMap((actions) => [...actions]), ...DELETIONS[policy](observed), ...gang];
  const wakeAt = earliest(...rules.map(dueAt).filter((time) => time > seen.now));
  const warnings = warnOnce(observed, [...events, ...clusterKeptWarning(observed)]);
  return mergePlans<RayJob, Notes>(stopping, { steps: [step], wakeAt }, warnings);
}
