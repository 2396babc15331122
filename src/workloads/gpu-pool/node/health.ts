import { findCondition } from '../../../api/conditions.ts';
import { type Node, pods } from '../../../api/core-kinds.ts';
import { labelOf, type Pod } from '../../../api/objects.ts';
import { type Cause, stuck } from '../../../plan/cause.ts';
import type { Seen } from '../../../plan/seen.ts';
import type { GpuNode } from '../api/node.ts';
import { COMPONENT } from '../labels.ts';

/** Found by its owner, since TensorFusion's versions differ in how they shorten its name. */
export function hypervisorOf(node: GpuNode, namespace: string, seen: Seen): Pod | undefined {
  return seen
    .list(pods, { owner: node.metadata.uid })
    .find((pod) => pod.metadata.namespace === namespace && labelOf(pod, COMPONENT) === 'hypervisor');
}

export function whyNodeIsDown(node: Node | undefined): Cause | undefined {
  const ready = findCondition(node?.status?.conditions, 'Ready');
  if (!node || !ready || ready.status === 'True') return undefined;
  const { name } = node.metadata;
  return stuck('NodeNotReady', `Node ${name} is not ready`, {
    about: { kind: 'Node', name },
    next: 'Repair the machine, or delete its Node.',
  });
}
