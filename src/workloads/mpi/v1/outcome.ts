import { parseTimestamp, SECOND } from '../../../model/time.ts';
import { isRunning, restartCount } from '../../../pods/state.ts';
import type { Blueprint } from '../blueprint.ts';
import { howItEnded, neverReachable } from '../causes.ts';
import { hasFailed, hasSucceeded, isEvicted } from '../members.ts';
import type { Outcome, Run } from '../runtime.ts';
import { holds } from '../status.ts';
import { isRetried, retriesOf, roleOfPod } from './retries.ts';

const failed = (message: string, reason = 'MPIJobFailed'): Outcome => ({ type: 'Failed', reason, message });

export function deadline({ policy }: Blueprint, startTime: string | undefined): number | undefined {
  const start = parseTimestamp(startTime);
  return start === undefined || policy.activeDeadlineSeconds === undefined
    ? undefined
    : start + policy.activeDeadlineSeconds * SECOND;
}

function overBackoffLimit(run: Run): Outcome | undefined {
  const { job, members } = run;
  const limit = job.policy.backoffLimit;
  if (limit === undefined) return undefined;
  const retries = retriesOf(run);
  const [last] = retries.failed;
  if (last && retries.ledger.count > limit)
    return failed(`${howItEnded(last)}, and backoffLimit allows no more than ${limit} retries`);
  const restarts = [...members.launchers, ...members.workers.values()]
    .filter((pod) => isRunning(pod) && roleOfPod(job, pod).restartPolicy !== 'Never')
    .reduce((sum, pod) => sum + restartCount(pod), 0);
  return restarts >= Math.max(limit, 1)
    ? failed(`containers restarted ${restarts} times, and backoffLimit is ${limit}`)
    : undefined;
}

function pastDeadline({ job, seen }: Run): Outcome | undefined {
  const { status } = job.resource;
  if (job.policy.suspend || holds(status, 'Suspended')) return undefined;
  return seen.now >= (deadline(job, status?.startTime) ?? Infinity)
    ? failed(
        `MPIJob ${job.name} was active for longer than its deadline of ${job.policy.activeDeadlineSeconds} s`,
      )
    : undefined;
}

export function outcome(run: Run): Outcome | undefined {
  const { job, members } = run;
  if (members.launchers.some(hasSucceeded))
    return { type: 'Succeeded', reason: 'MPIJobSucceeded', message: `MPIJob ${job.name} succeeded` };
  // Workers first: one that dies takes the launcher with it.
  const fatal = [...members.workers.values(), ...members.launchers].find(
    (pod) => hasFailed(pod) && !isRetried(job, pod),
  );
  if (fatal) return failed(howItEnded(fatal), isEvicted(fatal) ? 'MPIJobEvicted' : undefined);
  return overBackoffLimit(run) ?? pastDeadline(run) ?? neverReachable(run, (pod) => isRetried(job, pod));
}
