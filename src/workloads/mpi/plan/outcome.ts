// How a job ends. Only v1's activeDeadlineSeconds is enforced here; in v2beta1 it is the launcher Job's.
import { findCondition } from '../../../api/conditions.ts';
import type { Pod } from '../../../api/objects.ts';
import { expiryOf, isDue } from '../../../common/jobs.ts';
import { isFinished, isLive } from '../../../common/pods/state.ts';
import { parseTimestamp, timestamp } from '../../../lib/time.ts';
import type { MpiJobStatus } from '../api.ts';
import type { Validated } from '../observe.ts';
import { hasCondition, replicaStatuses, type StatusBuilder, wasSuspended } from '../status.ts';
import type { Desired } from '../validate.ts';

export interface Outcome {
  type: 'Succeeded' | 'Failed';
  reason: string;
  message: string;
  /** Now, if not given. */
  at?: string;
}

export function success({ name }: Desired, at?: string): Outcome {
  return { type: 'Succeeded', reason: 'MPIJobSucceeded', message: `MPIJob ${name} succeeded`, at };
}

export function failure(message: string, reason = 'MPIJobFailed'): Outcome {
  return { type: 'Failed', reason, message };
}

export function recordOutcome(observed: Validated, status: StatusBuilder, outcome: Outcome): void {
  const { name, launchers, seen } = observed;
  const running = findCondition(status.value.conditions, 'Running');
  status.setNotRunning(running?.reason ?? 'MPIJobRunning', `MPIJob ${name} has ended`);
  status.set(outcome.type, true, outcome.reason, outcome.message);
  const { Launcher, Worker } = replicaStatuses(observed);
  status.value.completionTime = outcome.at ?? timestamp(seen.now);
  status.value.replicaStatuses = {
    Launcher: { ...Launcher, active: undefined },
    Worker: launchers.every(isFinished) ? {} : { ...Worker, active: undefined },
  };
}

export function deadlineOf({ job, policy, version }: Desired, status = job.status): number | undefined {
  const { activeDeadlineSeconds: seconds = -1, suspend } = policy;
  const applies = version === 'v1' && seconds >= 0 && !suspend && !wasSuspended(status);
  return applies ? expiryOf(status?.startTime, seconds) : undefined;
}

export function pastDeadline(observed: Validated): Outcome | undefined {
  const { name, policy, seen } = observed;
  if (!isDue(deadlineOf(observed), seen.now)) return undefined;
  return failure(
    `MPIJob ${name} was active for longer than its deadline of ${policy.activeDeadlineSeconds} s`,
  );
}

/** The pods of a failed job that its deadline stops. A policy of None that the user wrote keeps the idle workers. */
export function podsPastDeadline(observed: Validated, status: MpiJobStatus): Pod[] {
  const { spec, allPods, launchers, seen } = observed;
  const deadline = deadlineOf(observed, status) ?? Infinity;
  const endedInTime = (parseTimestamp(status.completionTime) ?? 0) < deadline && launchers.every(isFinished);
  if (seen.now < deadline || !hasCondition(status, 'Failed') || endedInTime) return [];
  const keepsWorkers = (spec.runPolicy?.cleanPodPolicy || spec.cleanPodPolicy) === 'None';
  return (keepsWorkers ? launchers : allPods).filter(isLive);
}
