import { type Node, nodes, pods } from '../../../api/core-kinds.ts';
import { labelOf, type OwnerReference, ownerReferenceTo, type Pod } from '../../../api/objects.ts';
import { adoptAs, type Patch } from '../../../plan/actions.ts';
import type { Seen } from '../../../plan/seen.ts';
import { COMPONENT, hypervisorName, MANAGED_BY, poolNameOf } from '../names.ts';
import { type ComponentConfig, type GpuPool, gpuPools } from '../pool/api.ts';
import { type RolloutState, rolloutStates } from '../rollout-state.ts';
import type { GpuPoolSettings } from '../settings.ts';
import { type Gpu, type GpuNode, gpus } from './api.ts';

export interface Observed {
  gpuNode: GpuNode;
  node: Node;
  pool: GpuPool;
  /** Of the pool's hypervisor rollout. */
  state: RolloutState | undefined;
  devices: readonly Gpu[];
  hypervisor: Pod | undefined;
  /** The config of the Job that lists the node's GPUs. */
  discovery: ComponentConfig['nodeDiscovery'] | undefined;
  settings: GpuPoolSettings;
  seen: Seen;
}

export function discoveryOf({ spec }: GpuPool): Observed['discovery'] {
  const config = spec?.componentConfig?.nodeDiscovery;
  return config?.image || config?.podTemplate ? config : undefined;
}

/** Found by its owner, since TensorFusion's versions differ in how they shorten its name. */
export function hypervisorOf(gpuNode: GpuNode, { namespace }: GpuPoolSettings, seen: Seen): Pod | undefined {
  return seen
    .list(pods, { owner: gpuNode.metadata.uid })
    .find((pod) => pod.metadata.namespace === namespace && labelOf(pod, COMPONENT) === 'hypervisor');
}

/** Undefined if its pool does not exist. */
export function observe(
  gpuNode: GpuNode,
  node: Node,
  seen: Seen,
  settings: GpuPoolSettings,
): Observed | undefined {
  const poolName = poolNameOf(gpuNode);
  const pool = poolName === undefined ? undefined : seen.get(gpuPools, poolName);
  if (!pool) return undefined;
  const state = rolloutStates.hypervisor.read(pool);
  const devices = seen.list(gpus, { label: MANAGED_BY, value: gpuNode.metadata.name });
  const hypervisor = hypervisorOf(gpuNode, settings, seen);
  return { gpuNode, node, pool, state, devices, hypervisor, discovery: discoveryOf(pool), settings, seen };
}

/** With the Node as an owner, Karpenter does not count the pod as a reason to keep the machine. */
export function hypervisorOwners(gpuNode: GpuNode, { metadata: { name, uid } }: Node): OwnerReference[] {
  return [ownerReferenceTo(gpuNode), { apiVersion: 'v1', kind: 'Node', name, uid }];
}

export function orphans(gpuNode: GpuNode, seen: Seen, { namespace }: GpuPoolSettings): Patch[] {
  const { name } = gpuNode.metadata;
  const [node, pod] = [seen.get(nodes, name), seen.get(pods, hypervisorName(name), namespace)];
  if (!node || !pod || labelOf(pod, COMPONENT) !== 'hypervisor') return [];
  return adoptAs(pods, pod, hypervisorOwners(gpuNode, node));
}
