// A Node stays in its pool for as long as it matches. A free Node joins the oldest pool that selects it. Moving is
// leaving and then joining, so that the hypervisor and the GPU objects are made anew for the new pool.
import { type Node, nodes } from '../../../api/core-kinds.ts';
import { isLabelKey } from '../../../api/names.ts';
import { isOwnedBy, isTerminating, labelOf, oldestFirst, type Problem } from '../../../api/objects.ts';
import { type Action, keep, patch, remove } from '../../../plan/actions.ts';
import { type GpuNode, gpuNodes } from '../api/node.ts';
import { type GpuPool, gpuPools } from '../api/pool.ts';
import { objectHash } from '../config-hash.ts';
import { MANAGED_BY, tf } from '../labels.ts';
import { memberLabel } from '../pools.ts';
import type { Estate } from '../rollout/component.ts';
import { selectorProblems, selects } from './node-selector.ts';

const selectorOf = (pool: GpuPool) => pool.spec?.nodeManagerConfig?.nodeSelector;

/** With any of these, no node joins or leaves. */
export function membershipProblems(pool: GpuPool): Problem[] {
  const tooLong = {
    field: 'metadata.name',
    message: "is part of a label's key, so it may have 58 characters",
  };
  return [
    ...(pool.spec?.componentConfig
      ? []
      : [{ field: 'spec.componentConfig', message: 'is required; give at least `hypervisor`' }]),
    ...(isLabelKey(memberLabel(pool.metadata.name)) ? [] : [tooLong]),
    ...selectorProblems(selectorOf(pool)),
  ];
}

/** Its GPUNodes whose Nodes it no longer selects. Machines that TensorFusion bought were never selected. */
export function misplacedIn({ pool, nodes: members, seen }: Estate): GpuNode[] {
  if ((pool.spec?.nodeManagerConfig?.provisioningMode ?? 'AutoSelect') !== 'AutoSelect') return [];
  return members.filter((member) => {
    const node = seen.get(nodes, member.metadata.name);
    const wasSelected =
      (member.spec?.manageMode ?? 'AutoSelect') === 'AutoSelect' && isOwnedBy(member, pool.metadata);
    return wasSelected && node && !selects(selectorOf(pool), node);
  });
}

export function planMembership(estate: Estate, leaving: readonly GpuNode[]): Action[] {
  const { pool, nodes: members, seen } = estate;
  const { nodeLabel } = estate.settings;
  const { name: poolName } = pool.metadata;
  const elders = seen
    .list(gpuPools, 'all')
    .filter(
      (other) =>
        oldestFirst(other, pool) < 0 && !isTerminating(other) && membershipProblems(other).length === 0,
    );
  const joins = (node: Node) =>
    labelOf(node, nodeLabel.key) === nodeLabel.value &&
    !node.spec?.unschedulable &&
    !isTerminating(node) &&
    !seen.get(gpuNodes, node.metadata.name) &&
    !elders.some((elder) => selects(selectorOf(elder), node));

  const selected = seen.list(nodes, 'all').filter((node) => selects(selectorOf(pool), node));
  const memberNames = new Set(members.map(({ metadata }) => metadata.name));
  const mark = { metadata: { labels: { [tf('node-selector-hash')]: objectHash(selectorOf(pool)) } } };
  const labels = { [memberLabel(poolName)]: 'true', [MANAGED_BY]: poolName };
  return [
    ...leaving.map((member) => remove(gpuNodes, member, { events: { done: 'NodeLeft' } })),
    ...selected
      .filter(joins)
      .map(({ metadata: { name } }) =>
        keep(
          gpuNodes,
          { metadata: { name, labels }, spec: { manageMode: 'AutoSelect' } },
          { shared: true, events: { done: 'NodeJoined' } },
        ),
      ),
    ...selected
      .filter(({ metadata }) => memberNames.has(metadata.name))
      .map((node) => patch(nodes, node, mark)),
  ];
}
