// What a drain does to an MPIJob.
import { jobs, pods } from '../../api/core-kinds.ts';
import { ifOwnedBy, type Pod } from '../../api/objects.ts';
import { afterLostAttempt, type DrainRules } from '../../common/drains/rules.ts';
import { isRunning, restartCount } from '../../common/pods/state.ts';
import type { Seen } from '../../plan/seen.ts';
import { type MpiJob, mpiJobs } from './api.ts';
import { launcherName, workerIndex } from './names.ts';
import { versionOf } from './observe.ts';
import { RETRIES } from './plan/retries.ts';

const JOB_BACKOFF_LIMIT = 6;

const launcherJobOf = ({ metadata }: MpiJob, seen: Seen) =>
  ifOwnedBy(seen.get(jobs, launcherName(metadata)), metadata);

function jobPods(job: MpiJob, seen: Seen): Pod[] {
  const owners = [job, launcherJobOf(job, seen)];
  return owners.flatMap((owner) => (owner ? seen.list(pods, { owner: owner.metadata.uid }) : []));
}

/** How often its launcher may yet fail and run again. */
function retriesLeft(job: MpiJob, launcher: Pod, seen: Seen): number {
  const launcherJob = launcherJobOf(job, seen);
  const restarts = restartCount(launcher);
  // Kubernetes fails a Job when its restarts reach the limit, but only when its failed pods exceed it.
  const restartsInPlace = Number(launcher.spec.restartPolicy !== 'Never');
  if (launcherJob) {
    const limit = launcherJob.spec?.backoffLimit ?? JOB_BACKOFF_LIMIT;
    return limit - (restartsInPlace ? restarts + 1 : (launcherJob.status?.failed ?? 0));
  }
  if ((job.spec?.mpiReplicaSpecs?.Launcher?.restartPolicy || 'Never') === 'Never') return 0;
  const limit = job.spec?.runPolicy?.backoffLimit ?? Infinity;
  return limit - restarts - restartsInPlace - (RETRIES.read(job)?.count ?? 0);
}

export const mpiDrainRules: DrainRules<MpiJob> = {
  kind: mpiJobs,
  jobPods,
  fate(job, loss, seen) {
    const isLauncher = (pod: Pod) => workerIndex(job.metadata, pod) === undefined;
    const launcher = jobPods(job, seen).find((pod) => isLauncher(pod) && isRunning(pod));
    if (!launcher) return { effect: 'continues', why: 'has not started, and waits for new pods' };
    if (!loss.pods.some(isLauncher))
      return afterLostAttempt('loses a worker, which ends mpirun', loss, retriesLeft(job, launcher, seen));
    if (versionOf(job, seen) === 'v1') return afterLostAttempt('loses its launcher', loss, Infinity);
    const { spec, status } = launcherJobOf(job, seen) ?? {};
    const left = (spec?.backoffLimit ?? JOB_BACKOFF_LIMIT) - (status?.failed ?? 0);
    return afterLostAttempt('loses its launcher', loss, left);
  },
};
