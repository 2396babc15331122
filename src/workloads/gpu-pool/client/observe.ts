import { pods } from '../../../api/core-kinds.ts';
import {
  annotationOf,
  controllerOf,
  labelOf,
  type Metadata,
  type OwnerReference,
  ownerReferenceTo,
  type Pod,
} from '../../../api/objects.ts';
import { jsonAnnotation } from '../../../common/annotations.ts';
import { isLive } from '../../../common/pods/state.ts';
import { adoptAs, type Patch } from '../../../plan/actions.ts';
import type { Seen } from '../../../plan/seen.ts';
import { HASH, OPTED_IN, POOL, tf, WORKLOAD } from '../names.ts';
import type { GpuPool } from '../pool/api.ts';
import { connections, workloads, workloadSpec } from '../workload/api.ts';

export const ENABLED_REPLICAS = tf('enabled-replicas');
export const SELECTED_WORKLOAD = tf('selected-workload');
/** On a remote-mode client: the name of its connection, since the operator's cache holds no pod's env. */
export const CONNECTION = 'muster.dev/connection';
/** On a generated workload: when the pod that last set its spec was created. */
export const SIZED_AT = 'muster.dev/sized-at';

export const isInjected = (pod: { metadata: Metadata }): boolean => labelOf(pod, HASH) !== undefined;

export function ownerOf(pod: { metadata: Metadata }): OwnerReference | undefined {
  return controllerOf(pod) ?? pod.metadata.ownerReferences?.[0];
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

/** The names of what is made for a client pod, and the owners that each gets. */
export function observe(pod: Pod) {
  // Blocking an owner's deletion would take a permission on its kind, which may be any.
  const nonBlocking = (owner = ownerReferenceTo(pod)) => [{ ...owner, blockOwnerDeletion: undefined }];
  const workloadName = workloadNameOf(pod) ?? '';
  // Its workload is named after an owner that it lacks, as after a restore. That owner may yet adopt it.
  const awaitsOwner = !ownerOf(pod) && pod.metadata.name.startsWith(`${workloadName}-`);
  const isGenerated = annotationOf(pod, generatedSpec.key) && !awaitsOwner;
  return {
    workloadName,
    /** Undefined unless the workload is for this pod to create or adopt. */
    workloadOwners: isGenerated ? nonBlocking(ownerOf(pod)) : undefined,
    connectionName: annotationOf(pod, CONNECTION) ?? '',
    connectionOwners: nonBlocking(),
  };
}

export function orphans(pod: Pod, seen: Seen): Patch[] {
  const { workloadName, workloadOwners, connectionName, connectionOwners } = observe(pod);
  const connection = seen.get(connections, connectionName);
  const workload = workloadOwners && seen.get(workloads, workloadName);
  const isItsConnection = connection?.spec?.clientPod === pod.metadata.name;
  return [
    ...(isItsConnection ? adoptAs(connections, connection, connectionOwners) : []),
    ...(workload && annotationOf(workload, SIZED_AT) ? adoptAs(workloads, workload, workloadOwners) : []),
  ];
}
