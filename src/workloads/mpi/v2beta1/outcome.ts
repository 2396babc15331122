import { findCondition } from '../../../api/conditions.ts';
import type { Job } from '../../../api/core-kinds.ts';
import { oldestFirst } from '../../../api/objects.ts';
import { howItEnded, neverReachable } from '../causes.ts';
import { hasFailed, isEvicted } from '../members.ts';
import { launcherName } from '../names.ts';
import { whyNoRetry } from '../retries.ts';
import type { Outcome, Run } from '../runtime.ts';
import { backoffLimitOf } from './launcher.ts';

function verdict(launcher: Job | undefined, type: string) {
  const condition = findCondition(launcher?.status?.conditions, type);
  return condition?.status === 'True' ? condition : undefined;
}

function ofLauncher({ job, members, attempt }: Run): Outcome | undefined {
  const { launcherJob, launchers } = members;
  // The Job says Complete a moment after its pod has succeeded.
  if (attempt.succeeded && (!launcherJob || verdict(launcherJob, 'Complete'))) {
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

/** A TTL, from mpi-operator or from a policy of the cluster's, can remove a Job that ended while no operator ran. */
function launcherLost({ job, attempt }: Run): Outcome | undefined {
  const message = `Job ${launcherName(job)} was deleted before its result was recorded; it is not run again`;
  return attempt.vanished ? { type: 'Failed', reason: 'LauncherLost', message } : undefined;
}

function outOfRetries(run: Run): Outcome | undefined {
  const message = whyNoRetry(run, backoffLimitOf(run.job));
  return message ? { type: 'Failed', reason: 'BackoffLimitExceeded', message } : undefined;
}

function ofWorkers(run: Run): Outcome | undefined {
  if (run.attempt.succeeded) return undefined;
  const evicted = [...run.members.workers.values()].find(isEvicted);
  return evicted
    ? { type: 'Failed', reason: 'MPIJobEvicted', message: howItEnded(evicted) }
    : neverReachable(run);
}

export const outcome = (run: Run): Outcome | undefined =>
  ofLauncher(run) ?? launcherLost(run) ?? ofWorkers(run) ?? outOfRetries(run);
