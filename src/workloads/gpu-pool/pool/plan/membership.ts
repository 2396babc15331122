// A Node stays in its pool for as long as it matches. A free Node joins the oldest pool that selects it. Moving is
// leaving and then joining, so that the hypervisor and the GPU objects are made anew for the new pool.
import { type Node, nodes } from '../../../../api/core-kinds.ts';
import { isOwnedBy, isTerminating, labelOf, oldestFirst } from '../../../../api/objects.ts';
import { type Action, keep, patch, remove } from '../../../../plan/actions.ts';
import { objectHash } from '../../config-hash.ts';
import { MANAGED_BY, memberLabel, tf } from '../../names.ts';
import { type GpuNode, gpuNodes } from '../../node/api.ts';
import { type GpuPool, gpuPools } from '../api.ts';
import { selects } from '../node-selector.ts';
import type { Observed } from '../observe.ts';
import { membershipProblems } from '../validate.ts';

const selectorOf = (pool: GpuPool) => pool.spec?.nodeManagerConfig?.nodeSelector;

export const buysMachines = (pool: GpuPool): boolean =>
  (pool.spec?.nodeManagerConfig?.provisioningMode ?? 'AutoSelect') !== 'AutoSelect';

/** Its GPUNodes whose Nodes it no longer selects. Machines that TensorFusion bought were never selected. */
export function misplacedNodes({ pool, nodes: members, seen }: Observed): GpuNode[] {
  if (buysMachines(pool)) return [];
  return members.filter((member) => {
    const node = seen.get(nodes, member.metadata.name);
    const wasSelected =
      (member.spec?.manageMode ?? 'AutoSelect') === 'AutoSelect' && isOwnedBy(member, pool.metadata);
    return wasSelected && node && !selects(selectorOf(pool), node);
  });
}

export function planMembership(observed: Observed, leaving: readonly GpuNode[]): Action[] {
  const { pool, nodes: members, settings, seen } = observed;
  const olderPools = seen
    .list(gpuPools, 'all')
    .filter((other) => oldestFirst(other, pool) < 0 && !isTerminating(other))
    .filter((other) => membershipProblems(other).length === 0);
  const isFree = (node: Node) =>
    labelOf(node, settings.nodeLabel.key) === settings.nodeLabel.value &&
    !node.spec?.unschedulable &&
    !isTerminating(node) &&
    !seen.get(gpuNodes, node.metadata.name) &&
    !olderPools.some((other) => selects(selectorOf(other), node));
  const labels = { [memberLabel(pool.metadata.name)]: 'true', [MANAGED_BY]: pool.metadata.name };
  const join = ({ metadata: { name } }: Node) => {
    const draft = { metadata: { name, labels }, spec: { manageMode: 'AutoSelect' } } as const;
    return keep(gpuNodes, draft, { shared: true, events: { done: 'NodeJoined' } });
  };

  const selected = seen.list(nodes, 'all').filter((node) => selects(selectorOf(pool), node));
  const memberNames = new Set(members.map(({ metadata }) => metadata.name));
  const joined = selected.filter(({ metadata }) => memberNames.has(metadata.name));
  const hashLabel = { [tf('node-selector-hash')]: objectHash(selectorOf(pool)) };
  return [
    ...leaving.map((member) => remove(gpuNodes, member, { events: { done: 'NodeLeft' } })),
    ...selected.filter(isFree).map(join),
    ...joined.map((node) => patch(nodes, node, { metadata: { labels: hashLabel } })),
  ];
}
