// Suspending and Retrying: both remove the attempt, and run to the end once begun.
import { jobs, pods } from '../../../../api/core-kinds.ts';
import { controllerOf, type Pod } from '../../../../api/objects.ts';
import { isFinished } from '../../../../common/pods/state.ts';
import { waiting } from '../../../../plan/cause.ts';
import { untilGone } from '../../cluster/leaving.ts';
import { CLUSTER_LABEL } from '../../labels.ts';
import { removeCluster } from '../build/cluster.ts';
import { removeSubmitter } from '../build/submitter.ts';
import { releaseGang } from '../gang.ts';
import type { JobPlan, Observed } from '../observe.ts';
import { betweenAttempts } from '../status.ts';
import { moveTo } from './outcome.ts';

/** Garbage collection deletes pods after their owners, and they hold their quota until they have ended. */
function podsLeft({ job, status, cluster, seen }: Observed): Pod[] {
  const of = (kind: string, label: string, value: string | undefined) =>
    value ? seen.list(pods, { label, value }).filter((pod) => controllerOf(pod)?.kind === kind) : [];
  // A cluster or Job that is still there is not the attempt's.
  return [
    ...(cluster ? [] : of('RayCluster', CLUSTER_LABEL, status.rayClusterName)),
    ...(seen.get(jobs, job.metadata.name) ? [] : of('Job', 'job-name', job.metadata.name)),
  ].filter((pod) => !isFinished(pod));
}

export function planTeardown(attempt: Observed): JobPlan {
  const { status, seen } = attempt;
  const children = [...removeCluster(attempt), ...removeSubmitter(attempt)];
  const [first] = children;
  if (first) {
    const about = { kind: first.target.kind, name: first.target.metadata.name };
    const cause = waiting('TearingDown', `waiting for ${about.kind} ${about.name} to be deleted`, { about });
    return { status, steps: [children], cause };
  }
  const purpose = status.jobDeploymentStatus === 'Suspending' ? 'the job is suspended' : 'the next attempt';
  const departure = untilGone(podsLeft(attempt), purpose, seen.now);
  if (departure.cause) return { status, ...departure };
  const groups = releaseGang(attempt);
  if (groups.length > 0) return { status, steps: [groups] };
  return moveTo(
    status.jobDeploymentStatus === 'Suspending' ? 'Suspended' : undefined,
    betweenAttempts(status),
  );
}

export function planSuspended({ spec, status }: Observed): JobPlan {
  return spec.suspend ? { status } : moveTo(undefined, status);
}
