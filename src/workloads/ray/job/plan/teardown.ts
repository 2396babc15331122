// Suspending and Retrying: both delete the attempt's children, and run to the end once begun.
import { jobs, pods } from '../../../../api/core-kinds.ts';
import { controllerOf, type Pod } from '../../../../api/objects.ts';
import { releaseGangs } from '../../../../common/gang/placement.ts';
import { untilGone } from '../../../../common/pods/diagnosis.ts';
import { isFinished } from '../../../../common/pods/state.ts';
import { attemptNumber, historyAnnotation } from '../../../../common/recovery/history.ts';
import { forcedDeletions, givingUp, recovering, untilStopped } from '../../../../common/recovery/restart.ts';
import { earliest } from '../../../../lib/time.ts';
import { type Action, type Delete, remove } from '../../../../plan/actions.ts';
import { waiting } from '../../../../plan/cause.ts';
import { mergePlans } from '../../../../plan/merge.ts';
import { rayClusters } from '../../cluster/api/index.ts';
import { CLUSTER_LABEL, deletionEvents } from '../../names.ts';
import type { JobPlan, Observed } from '../observe.ts';
import { betweenAttempts } from '../status.ts';
import { finish, moveTo } from './outcome.ts';

export function removeCluster({ cluster, ownsCluster }: Observed): Delete[] {
  return cluster && ownsCluster ? [remove(rayClusters, cluster, deletionEvents('RayCluster'))] : [];
}

export function removeSubmitter({ submitter }: Observed): Delete[] {
  return submitter?.job ? [remove(jobs, submitter.job, deletionEvents('RayJobSubmitter'))] : [];
}

export function releaseGang({ job, settings, seen }: Observed): Action[] {
  const events = { done: 'BatchSchedulerCleanedUp', failed: 'FailedToCleanupBatchScheduler' };
  return releaseGangs(settings.scheduler, job, seen, { events });
}

/** Garbage collection deletes pods after their owners, and they hold their quota until they have ended. */
function podsLeft({ job, status, cluster, seen }: Observed): Pod[] {
  const of = (kind: string, label: string, value: string | undefined) =>
    value ? seen.list(pods, { label, value }).filter((pod) => controllerOf(pod)?.kind === kind) : [];
  // The attempt's own cluster and Job are gone by now, so one of the same name is somebody else's.
  return [
    ...(cluster ? [] : of('RayCluster', CLUSTER_LABEL, status.rayClusterName)),
    ...(seen.get(jobs, job.metadata.name) ? [] : of('Job', 'job-name', job.metadata.name)),
  ];
}

/** A restart under a disruption budget or a hang timeout, which keeps the job's gang. */
function isRestart({ status, recovery: { history } }: Observed): boolean {
  return status.jobDeploymentStatus === 'Retrying' && history.stopped === attemptNumber(history) - 1;
}

function waitForPods(observed: Observed, left: readonly Pod[]): JobPlan {
  const { job, status, recovery, seen } = observed;
  const isSuspending = status.jobDeploymentStatus === 'Suspending';
  const stuck = isSuspending ? {} : givingUp(job, left, seen.now);
  if (stuck.why)
    return finish(observed, 'Failed', { ...status, reason: 'PodStuckTerminating', message: stuck.why });
  const forced = forcedDeletions(job, left, seen.now);
  const { cause, wakeAt } = isRestart(observed)
    ? untilStopped(recovery.history, left, seen.now)
    : untilGone(left, isSuspending ? 'the job is suspended' : 'the next attempt', seen.now);
  return { status, steps: [forced.actions], cause, wakeAt: earliest(wakeAt, forced.wakeAt, stuck.wakeAt) };
}

export function planTeardown(observed: Observed): JobPlan {
  const { status, recovery } = observed;
  const removals = [...removeCluster(observed), ...removeSubmitter(observed)];
  if (removals[0]) {
    const about = { kind: removals[0].target.kind, name: removals[0].target.metadata.name };
    const doing = `waiting for ${about.kind} ${about.name} to be deleted`;
    const cause = isRestart(observed) ? recovering(recovery.history, doing) : waiting('TearingDown', doing);
    return { status, steps: [removals], cause: { ...cause, about } };
  }
  // A gang scheduler counts finished pods as placed.
  const left = podsLeft(observed).filter((pod) => isRestart(observed) || !isFinished(pod));
  if (left.length > 0) return waitForPods(observed, left);
  const groups = isRestart(observed) ? [] : releaseGang(observed);
  if (groups.length > 0) return { status, steps: [groups] };
  const next = moveTo(
    status.jobDeploymentStatus === 'Suspending' ? 'Suspended' : undefined,
    betweenAttempts(status),
  );
  const { noted, ...history } = recovery.history;
  return mergePlans(next, noted && { commit: { annotations: historyAnnotation(history) } });
}

export function planSuspended({ spec, status }: Observed): JobPlan {
  return spec.suspend ? { status } : moveTo(undefined, status);
}
