// What is deleted after a job has finished, and when.
import { annotationOf, isTerminating } from '../../../../api/objects.ts';
import { earliest, parseTimestamp, SECOND } from '../../../../lib/time.ts';
import { type Action, remove } from '../../../../plan/actions.ts';
import type { Event } from '../../../../plan/controller.ts';
import { DELETION_POLICIES, type DeletionPolicy, rayJobs } from '../api.ts';
import { selectedCluster } from '../blueprint.ts';
import { removeCluster, suspendWorkers } from '../build/cluster.ts';
import { jobGang, releaseGang } from '../gang.ts';
import { WARNED } from '../names.ts';
import { isValid, type JobPlan, type Observed } from '../observe.ts';
import { isLeftRunning, isStopping, planStopping } from './stopping.ts';

interface Rule {
  policy: DeletionPolicy;
  ttlSeconds: number;
}

const FIELDS = ['deletionStrategy', 'shutdownAfterJobFinishes', 'ttlSecondsAfterFinished'] as const;

function matchingRules({ spec, status, settings }: Observed): Rule[] {
  const { deletionStrategy: strategy, ttlSecondsAfterFinished: ttlSeconds = 0 } = spec;
  if (!strategy) {
    const deletesSelf = settings.deletesJobOnShutdown && selectedCluster(spec) === undefined;
    return spec.shutdownAfterJobFinishes
      ? [{ policy: deletesSelf ? 'DeleteSelf' : 'DeleteCluster', ttlSeconds }]
      : [];
  }
  if (strategy.deletionRules) {
    return strategy.deletionRules
      .filter(({ condition }) =>
        condition.jobStatus
          ? condition.jobStatus === status.jobStatus
          : condition.jobDeploymentStatus === status.jobDeploymentStatus,
      )
      .map(({ policy, condition }) => ({ policy, ttlSeconds: condition.ttlSeconds ?? 0 }));
  }
  const policy = { SUCCEEDED: strategy.onSuccess, FAILED: strategy.onFailure }[status.jobStatus ?? '']
    ?.policy;
  return policy ? [{ policy, ttlSeconds }] : [];
}

function carryOut(policy: DeletionPolicy | undefined, attempt: Observed): Action[] {
  if (policy === 'DeleteSelf') return [remove(rayJobs, attempt.job)];
  if (policy === 'DeleteCluster') return removeCluster(attempt);
  return policy === 'DeleteWorkers' ? suspendWorkers(attempt) : [];
}

function keptWarning(attempt: Observed): Event[] {
  const { spec, status, ownsCluster } = attempt;
  if (!spec.deletionStrategy || !ownsCluster || isStopping(attempt) || matchingRules(attempt).length > 0)
    return [];
  const outcome = `jobDeploymentStatus ${status.jobDeploymentStatus}, jobStatus ${status.jobStatus || 'unset'}`;
  const message = `RayCluster ${status.rayClusterName} was kept: nothing in spec.deletionStrategy matches ${outcome}`;
  return [{ type: 'Warning', reason: 'RayClusterKept', message }];
}

/** A finished job may stay for months, and no restart of the operator is to repeat its warnings. */
function warningOnce({ job }: Observed, plan: JobPlan): JobPlan {
  const warned = annotationOf(job, WARNED)?.split(',') ?? [];
  const events = plan.events?.filter(({ reason }) => !warned.includes(reason)) ?? [];
  if (events.length === 0) return { ...plan, events };
  const reasons = [...warned, ...events.map(({ reason }) => reason)].join(',');
  const annotations = { ...plan.commit?.annotations, [WARNED]: reasons };
  return { ...plan, events, commit: { ...plan.commit, annotations } };
}

export function planFinished(attempt: Observed): JobPlan {
  const { status, cluster, ownsCluster, seen } = attempt;
  const endTime = parseTimestamp(status.endTime) ?? seen.now;
  // A shared cluster outlives the RayJob, which is all that knows of a job still running there.
  const waits = !ownsCluster && (isStopping(attempt) || isLeftRunning(attempt));
  const rules = isValid(attempt, ...FIELDS) && !waits ? matchingRules(attempt) : [];
  const dueAt = ({ ttlSeconds }: Rule) => endTime + ttlSeconds * SECOND;
  const due = rules.filter((rule) => dueAt(rule) <= seen.now).map(({ policy }) => policy);
  const policy = DELETION_POLICIES.findLast((candidate) => due.includes(candidate));
  const gang =
    cluster && ownsCluster && !isTerminating(cluster) ? jobGang(attempt, cluster).keep : releaseGang(attempt);

  const stopping = planStopping(attempt);
  const stops = stopping.steps?.flatMap((step) => [...step]) ?? [];
  return warningOnce(attempt, {
    ...stopping,
    steps: [[...stops, ...carryOut(policy, attempt), ...gang]],
    events: [...(stopping.events ?? []), ...keptWarning(attempt)],
    wakeAt: earliest(stopping.wakeAt, ...rules.map(dueAt).filter((time) => time > seen.now)),
  });
}
