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
import { jsonAnnotation } from '../../../common/annotations.ts';
import { isFinished } from '../../../common/pods/state.ts';
import { adoptAs, type Patch } from '../../../plan/actions.ts';
import type { Seen } from '../../../plan/seen.ts';
import { CONNECTION, HASH, OPTED_IN, POOL, SELECTED_WORKLOAD, SIZED_AT, WORKLOAD } from '../names.ts';
import type { GpuPool } from '../pool/api.ts';
import { connections, workloads, workloadSpec } from '../workload/api.ts';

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

/** The fields of a workload that a pod can set. */
export const generatedSchema = workloadSpec.omit({ replicas: true, autoScalingConfig: true });
/** A pod that names no workload gets one, shared with the other pods of its owner. The webhook writes its spec here. */
export const generatedSpec = jsonAnnotation('muster.dev/workload-spec', generatedSchema);

/** Its workload is named after an owner that it lacks, as after a restore. That owner may yet adopt it. */
export function awaitsOwner(pod: Pod): boolean {
  return !ownerOf(pod) && pod.metadata.name.startsWith(`${workloadNameOf(pod) ?? ''}-`);
}

export function orphans(pod: Pod, seen: Seen): Patch[] {
  const adoptions: Patch[] = [];
  const connection = seen.get(connections, annotationOf(pod, CONNECTION) ?? '');
  if (connection?.spec?.clientPod === pod.metadata.name)
    adoptions.push(...adoptAs(connections, connection, [weakReferenceTo(pod)]));
  const workload = annotationOf(pod, generatedSpec.key) && seen.get(workloads, workloadNameOf(pod) ?? '');
  if (workload && !awaitsOwner(pod) && annotationOf(workload, SIZED_AT))
    adoptions.push(...adoptAs(workloads, workload, [weakReferenceTo(pod, ownerOf(pod))]));
  return adoptions;
}
