// Suspending and Retrying: both delete the attempt's children, and run to the end once begun.
import { jobs, pods } from '../../../../api/core-kinds.ts';
import { controllerOf, type Pod } from '../../../../api/objects.ts';
import { releaseGangs } from '../../../../common/gang/placement.ts';
import { untilGone } from '../../../../common/pods/diagnosis.ts';
import { isFinished } from '../../../../common/pods/state.ts';
import { type Action, type Delete, remove } from '../../../../plan/actions.ts';
import { waiting } from '../../../../plan/cause.ts';
import { rayClusters } from '../../cluster/api/index.ts';
import { CLUSTER_LABEL, deletionEvents } from '../../names.ts';
import type { JobPlan, Observed } from '../observe.ts';
import { betweenAttempts } from '../status.ts';
import { moveTo } from './outcome.ts';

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
  ].filter((pod) => !isFinished(pod));
}

export function planTeardown(observed: Observed): JobPlan {
  const { status, seen } = observed;
  const isSuspending = status.jobDeploymentStatus === 'Suspending';
  const removals = [...removeCluster(observed), ...removeSubmitter(observed)];
  if (removals[0]) {
    const about = { kind: removals[0].target.kind, name: removals[0].target.metadata.name };
    const cause = waiting('TearingDown', `waiting for ${about.kind} ${about.name} to be deleted`, { about });
    return { status, steps: [removals], cause };
  }
  const purpose = isSuspending ? 'the job is suspended' : 'the next attempt';
  const wait = untilGone(podsLeft(observed), purpose, seen.now);
  if (wait.cause) return { status, ...wait };
  const groups = releaseGang(observed);
  if (groups.length > 0) return { status, steps: [groups] };
  return moveTo(isSuspending ? 'Suspended' : undefined, betweenAttempts(status));
}

export function planSuspended({ spec, status }: Observed): JobPlan {
  return spec.suspend ? { status } : moveTo(undefined, status);
}
