import { findCondition, isTrue } from '../../api/conditions.ts';
import { type ContainerStatus, isTerminating, type Pod } from '../../api/objects.ts';
import { parseTimestamp } from '../../lib/time.ts';

export function isRunning(pod: Pod): boolean {
  return pod.status?.phase === 'Running';
}

export function isReady(pod: Pod): boolean {
  return isRunning(pod) && isTrue(pod.status?.conditions, 'Ready');
}

/** Ready, and not on its way out. */
export function isAvailable(pod: Pod): boolean {
  return isReady(pod) && !isTerminating(pod);
}

export const hasSucceeded = (pod: Pod): boolean => pod.status?.phase === 'Succeeded';
export const hasFailed = (pod: Pod): boolean => pod.status?.phase === 'Failed';
export const isFinished = (pod: Pod): boolean => hasSucceeded(pod) || hasFailed(pod);
export const isLive = (pod: Pod): boolean => !isTerminating(pod) && !isFinished(pod);
export const isEvicted = (pod: Pod): boolean => hasFailed(pod) && pod.status?.reason === 'Evicted';

/** Init containers first, as they run. */
export function containerStatuses(pod: Pod): ContainerStatus[] {
  return [...(pod.status?.initContainerStatuses ?? []), ...(pod.status?.containerStatuses ?? [])];
}

export function restartCount(pod: Pod): number {
  return containerStatuses(pod).reduce((sum, status) => sum + status.restartCount, 0);
}

/** By default of the pod's first container. */
export function containerStatusOf(
  pod: Pod,
  name = pod.spec.containers[0]?.name,
): ContainerStatus | undefined {
  return pod.status?.containerStatuses?.find((status) => status.name === name);
}

/** How a container last ended, whether or not it has restarted since. */
export function latestExit(status: ContainerStatus | undefined) {
  return status?.state?.terminated ?? status?.lastState?.terminated;
}

/** Of the first container if that failed, or else of the last that did. A pod that its node lost or refused has none. */
export function exitCodeOf(pod: Pod): number | undefined {
  const statuses = [containerStatusOf(pod), ...containerStatuses(pod).toReversed()];
  return statuses.map((status) => status?.state?.terminated?.exitCode).find(Boolean);
}

/** When a pod last became ready, or stopped being ready. 0 if that is not recorded. */
export function readyChangedAt(pod: Pod): number {
  return parseTimestamp(findCondition(pod.status?.conditions, 'Ready')?.lastTransitionTime) ?? 0;
}

/** When a node stops answering, Kubernetes marks its pods unready, and leaves their containers as they last were. */
export function nodeDeadSince({ status }: Pod): number | undefined {
  const ready = findCondition(status?.conditions, 'Ready');
  const isDead =
    ready?.status === 'False' &&
    ready.reason !== 'ReadinessGatesNotReady' &&
    status?.containerStatuses?.every((container) => container.ready);
  return isDead ? parseTimestamp(ready.lastTransitionTime) : undefined;
}
