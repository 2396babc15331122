// A restore from backup and `--cascade=orphan` leave objects without an owner. The owner of the same name adopts them.
import { nodes, pods } from '../../api/core-kinds.ts';
import type { Kind } from '../../api/kind.ts';
import { generatedName } from '../../api/names.ts';
import { annotationOf, type KubeObject, labelOf, type OwnerReference, type Pod } from '../../api/objects.ts';
import { adopt, type Patch } from '../../plan/actions.ts';
import type { Seen } from '../../plan/seen.ts';
import { type GpuNode, gpuNodes } from './api/node.ts';
import type { GpuPool } from './api/pool.ts';
import { connections, type Workload, workloads } from './api/workload.ts';
import { awaitsOwner, GENERATED_SPEC, SIZED_AT } from './client/generated-workload.ts';
import { CONNECTION } from './client/inject.ts';
import { ownerOf, weakReferenceTo, workloadNameOf } from './client/pods.ts';
import { COMPONENT, ENABLED, MANAGED_BY, WORKLOAD } from './labels.ts';
import { hypervisorName, hypervisorOwners } from './node/hypervisor-pod.ts';
import { memberLabel } from './pools.ts';
import { crewOf } from './worker/crew.ts';

/** As `adopt`, for an object that is created with other references than the usual one. */
function adoptAs<T extends KubeObject>(kind: Kind<T>, orphan: T, ownerReferences: OwnerReference[]): Patch[] {
  return adopt(kind, [orphan], orphan).map((each) => ({ ...each, patch: { metadata: { ownerReferences } } }));
}

export function orphansOfPool(pool: GpuPool, seen: Seen): Patch[] {
  const { name } = pool.metadata;
  const members = seen
    .list(gpuNodes, { label: MANAGED_BY, value: name })
    .filter((node) => labelOf(node, memberLabel(name)) && node.spec?.manageMode === 'AutoSelect');
  return adopt(gpuNodes, members, pool);
}

export function orphansOfNode(gpuNode: GpuNode, seen: Seen, namespace: string): Patch[] {
  const { name } = gpuNode.metadata;
  const [node, pod] = [seen.get(nodes, name), seen.get(pods, hypervisorName(name), namespace)];
  return node && pod && labelOf(pod, COMPONENT) === 'hypervisor'
    ? adoptAs(pods, pod, hypervisorOwners(gpuNode, node))
    : [];
}

/** A local-mode client has a worker's labels too. A dedicated worker has its connection's name. */
export function orphansOfWorkload(workload: Workload, seen: Seen): Patch[] {
  const { name } = workload.metadata;
  const prefix = generatedName(`${name}-tf-worker-`, '');
  const links = new Map(crewOf(workload, seen).connections.map((each) => [each.metadata.name, each]));
  return seen
    .list(pods, { label: WORKLOAD, value: name })
    .filter((pod) => labelOf(pod, COMPONENT) === 'worker' && !labelOf(pod, ENABLED))
    .flatMap((pod) => {
      const owner = links.get(pod.metadata.name) ?? (pod.metadata.name.startsWith(prefix) && workload);
      return owner ? adopt(pods, [pod], owner) : [];
    });
}

export function orphansOfClient(pod: Pod, seen: Seen): Patch[] {
  const connection = seen.get(connections, annotationOf(pod, CONNECTION) ?? '');
  const workload = annotationOf(pod, GENERATED_SPEC)
    ? seen.get(workloads, workloadNameOf(pod) ?? '')
    : undefined;
  return [
    ...(connection?.spec?.clientPod === pod.metadata.name
      ? adoptAs(connections, connection, [weakReferenceTo(pod)])
      : []),
    ...(workload && !awaitsOwner(pod) && annotationOf(workload, SIZED_AT)
      ? adoptAs(workloads, workload, [weakReferenceTo(pod, ownerOf(pod))])
      : []),
  ];
}
