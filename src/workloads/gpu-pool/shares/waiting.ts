// Why a pod has no GPUs yet. The allocator writes it on the pod, where its workload and its user read it.
import { findCondition } from '../../../api/conditions.ts';
import { annotationOf, createdAt, isTerminating, oldestFirst, type Pod } from '../../../api/objects.ts';
import { whyStuck } from '../../../common/pods/diagnosis.ts';
import { SECOND } from '../../../lib/time.ts';
import {
  aboutOf,
  type Cause,
  causeFrom,
  mergeWaits,
  stuck,
  type Wait,
  waiting,
} from '../../../plan/cause.ts';
import { POOL, TENSOR_FUSION_SCHEDULER } from '../names.ts';
import { isGated } from './accounting.ts';

export const WAITING = 'muster.dev/waiting-for-gpu';
export const UNTIL_FREED = 'waits for terminating pods to free their GPUs';
const ALLOCATED_WITHIN = 30 * SECOND;

const isPending = (pod: Pod) => (pod.status?.phase ?? 'Pending') === 'Pending' && !isTerminating(pod);

/** A pod with another gate, such as Kueue's, takes no share until that is lifted. */
export const awaitsShare = (pod: Pod): boolean =>
  isGated(pod) && pod.spec.schedulingGates?.length === 1 && isPending(pod);

export function isUnschedulable(pod: Pod): boolean {
  return isPending(pod) && findCondition(pod.status?.conditions, 'PodScheduled')?.reason === 'Unschedulable';
}

/** It was made for TensorFusion's scheduler, which never placed it. A gate cannot be added to a pod. */
export function awaitsTensorFusion(pod: Pod): boolean {
  return pod.spec.schedulerName === TENSOR_FUSION_SCHEDULER && !pod.spec.nodeName && isPending(pod);
}

export function explanationOf(pod: Pod): Cause | undefined {
  const text = annotationOf(pod, WAITING);
  if (text === undefined || !awaitsShare(pod)) return undefined;
  const [message, about] = [`pod ${pod.metadata.name} ${text}`, aboutOf(pod)];
  if (text === UNTIL_FREED) return waiting('WaitingForGPU', message, { about });
  const next = 'Ask for a smaller share, free one, or add GPUs to the pool.';
  return stuck('GPUQuotaOrCapacityNotEnough', message, { about, next });
}

function whyNotPlaced(pod: Pod, now: number): Wait {
  const { name } = pod.metadata;
  const about = aboutOf(pod);
  if (awaitsTensorFusion(pod)) {
    const next = 'Delete the pod, so that its replacement gets a share from Muster.';
    return {
      cause: stuck('NotScheduled', `pod ${name} waits for TensorFusion's scheduler`, { about, next }),
    };
  }
  if (isUnschedulable(pod)) return { cause: whyStuck(pod) };
  if (!awaitsShare(pod)) return {};
  const cause = explanationOf(pod);
  if (cause) return { cause };
  const next = `See why with: kubectl describe gpupool ${annotationOf(pod, POOL)}`;
  const overdue = stuck('NotAllocated', `pod ${name} has been given no GPU`, { about, next });
  return causeFrom(createdAt(pod) + ALLOCATED_WITHIN, now, overdue);
}

/** For workers and local-mode clients. */
export function whyAnyNotPlaced(pods: readonly Pod[], now: number): Wait {
  const unbound = pods.filter(({ spec }) => !spec.nodeName).sort(oldestFirst);
  return mergeWaits(unbound.map((pod) => whyNotPlaced(pod, now)));
}
