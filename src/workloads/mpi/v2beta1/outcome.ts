import { findCondition } from '../../../model/conditions.ts';
import type { Job } from '../../../model/core-kinds.ts';
import { oldestFirst } from '../../../model/objects.ts';
import { howItEnded, neverReachable } from '../causes.ts';
import { hasFailed, hasSucceeded, isEvicted } from '../members.ts';
import { launcherName } from '../names.ts';
import type { Outcome, Run } from '../runtime.ts';
import { holds } from '../status.ts';
import { pinnedVersion } from '../version.ts';

function verdict(launcher: Job | undefined, type: string) {
  const condition = findCondition(launcher?.status?.conditions, type);
  return condition?.status === 'True' ? condition : undefined;
}

function ofLauncher({ job, members }: Run): Outcome | undefined {
  const { launcherJob, launchers } = members;
  if (verdict(launcherJob, 'Complete')) {
    const at = launcherJob?.status?.completionTime;
    return { type: 'Succeeded', reason: 'MPIJobSucceeded', message: `MPIJob ${job.name} succeeded`, at };
  }
  const failure = verdict(launcherJob, 'Failed');
  if (!failure) return undefined;
  const last = launchers.filter(hasFailed).sort(oldestFirst).at(-1);
  const detail = failure.reason === 'BackoffLimitExceeded' && last?.status?.reason;
  return {
    type: 'Failed',
    reason: `${failure.reason || 'MPIJobFailed'}${detail ? `/${detail}` : ''}`,
    message: [failure.message || `Job ${launcherName(job)} failed`, ...(last ? [howItEnded(last)] : [])].join(
      ': ',
    ),
  };
}

/** mpi-operator's Job has a TTL, and may have ended and gone while no operator ran. */
function lostBeforeTakeover({ job, members }: Run): Outcome | undefined {
  const { resource, policy } = job;
  const hadLauncher = holds(resource.status, 'Running') || resource.status?.replicaStatuses?.Launcher?.active;
  if (
    members.launcherJob ||
    pinnedVersion(resource) ||
    policy.ttlSecondsAfterFinished === undefined ||
    !hadLauncher
  )
    return undefined;
  const message = `Job ${launcherName(job)} was deleted before its result was recorded; it is not run again`;
  return { type: 'Failed', reason: 'LauncherLost', message };
}

function ofWorkers(run: Run): Outcome | undefined {
  // The Job says Complete a moment after its pod has succeeded.
  if (run.members.launchers.some(hasSucceeded)) return undefined;
  const evicted = [...run.members.workers.values()].find(isEvicted);
  return evicted
    ? { type: 'Failed', reason: 'MPIJobEvicted', message: howItEnded(evicted) }
    : neverReachable(run);
}

export const outcome = (run: Run): Outcome | undefined =>
  ofLauncher(run) ?? lostBeforeTakeover(run) ?? ofWorkers(run);
