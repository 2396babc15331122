// v1's activeDeadlineSeconds. In v2beta1 it is the launcher Job's, and Kubernetes enforces it.
import { isTerminating, type Pod } from '../../api/objects.ts';
import { isFinished } from '../../common/pods/state.ts';
import { parseTimestamp, SECOND } from '../../lib/time.ts';
import type { Blueprint } from './blueprint.ts';
import type { Outcome, Run } from './runtime.ts';
import type { MpiJobStatus } from './schema.ts';
import { holds, wasSuspended } from './status.ts';

export function deadline(
  { policy, version }: Blueprint,
  status: MpiJobStatus | undefined,
): number | undefined {
  const { activeDeadlineSeconds: seconds = -1, suspend } = policy;
  const start = parseTimestamp(status?.startTime);
  const applies = version === 'v1' && seconds >= 0 && !suspend && !wasSuspended(status);
  return applies && start !== undefined ? start + seconds * SECOND : undefined;
}

export function pastDeadline({ job, seen }: Run): Outcome | undefined {
  if (seen.now < (deadline(job, job.resource.status) ?? Infinity)) return undefined;
  const message = `MPIJob ${job.name} was active for longer than its deadline of ${job.policy.activeDeadlineSeconds} s`;
  return { type: 'Failed', reason: 'MPIJobFailed', message };
}

/** The pods of a failed job that its deadline stops. A policy of None that the user wrote keeps the idle workers. */
export function overdue({ job, members, seen }: Run, status: MpiJobStatus): Pod[] {
  const at = deadline(job, status) ?? Infinity;
  const failedEarlier = (parseTimestamp(status.completionTime) ?? 0) < at;
  if (seen.now < at || !holds(status, 'Failed') || (failedEarlier && members.launchers.every(isFinished)))
    return [];
  const keepsWorkers = (job.spec.runPolicy?.cleanPodPolicy || job.spec.cleanPodPolicy) === 'None';
  return (keepsWorkers ? members.launchers : members.all).filter(
    (pod) => !isFinished(pod) && !isTerminating(pod),
  );
}
