import { pods } from '../../../api/core-kinds.ts';
import {
  annotationOf,
  controllerOf,
  isTerminating,
  labelOf,
  type Metadata,
  type OwnerReference,
  ownerReferenceTo,
  type Pod,
} from '../../../api/objects.ts';
import { isFinished } from '../../../common/pods/state.ts';
import type { Seen } from '../../../plan/seen.ts';
import { type GpuPool, gpuPools } from '../api/pool.ts';
import { ENABLED, HASH, POOL, tf, WORKLOAD } from '../labels.ts';
import { defaultPool } from '../pools.ts';

export const OPTED_IN = { label: ENABLED, value: 'true' };
export const SELECTED_WORKLOAD = tf('selected-workload');
export const ENABLED_REPLICAS = tf('enabled-replicas');

export const isLive = (pod: Pod): boolean => !isTerminating(pod) && !isFinished(pod);
export const isInjected = (pod: { metadata: Metadata }): boolean => labelOf(pod, HASH) !== undefined;

export function ownerOf(pod: { metadata: Metadata }): OwnerReference | undefined {
  return controllerOf(pod) ?? pod.metadata.ownerReferences?.[0];
}

/** To the pod, or to `owner`. Blocking an owner's deletion would take a permission on its kind, which may be any. */
export function weakReferenceTo(pod: Pod, owner = ownerReferenceTo(pod)): OwnerReference {
  return { ...owner, blockOwnerDeletion: undefined };
}

/** Of a pod that has been injected. */
export function workloadNameOf(pod: { metadata: Metadata }): string | undefined {
  return annotationOf(pod, SELECTED_WORKLOAD) ?? labelOf(pod, WORKLOAD);
}

export function clientsOf(pool: GpuPool, seen: Seen): Pod[] {
  return seen
    .list(pods, OPTED_IN)
    .filter((pod) => isLive(pod) && isInjected(pod) && labelOf(pod, POOL) === pool.metadata.name);
}

/** Pods that asked for this pool while the webhook was away. Those beyond `enabled-replicas` are meant to be plain. */
export function uninjectedPodsOf(pool: GpuPool, seen: Seen): Pod[] {
  const fallback = defaultPool(seen.list(gpuPools, 'all'))?.metadata.name;
  return seen
    .list(pods, OPTED_IN)
    .filter((pod) => isLive(pod) && !isInjected(pod) && annotationOf(pod, ENABLED_REPLICAS) === undefined)
    .filter((pod) => (annotationOf(pod, POOL) ?? fallback) === pool.metadata.name);
}
