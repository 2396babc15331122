// The scheduler may refuse a pod the node of its GPUs, for a rule or a pod that the allocator does not see.
import { findCondition } from '../../../api/conditions.ts';
import { pods } from '../../../api/core-kinds.ts';
import { controllerOf, createdAt, labelOf } from '../../../api/objects.ts';
import { earliest, MINUTE, parseTimestamp, SECOND } from '../../../lib/time.ts';
import { type Action, remove } from '../../../plan/actions.ts';
import { ENABLED } from '../names.ts';
import { API_VERSION } from '../schema.ts';
import type { Share } from './accounting.ts';
import { unpinned } from './node-rules.ts';
import type { Observed } from './observe.ts';
import type { Placement } from './placement.ts';
import { isUnschedulable } from './waiting.ts';

/** The scheduler may be making room by preemption. */
const REPLACE_AFTER = 15 * SECOND;
const AVOID_FOR = 10 * MINUTE;

/** Until when each workload avoids a node. */
export type RefusedNodes = ReadonlyMap<string, number>;

const keyOf = ({ pod, workload }: Share, node: string) => `${pod.metadata.namespace}/${workload}/${node}`;

/** Such a worker has never run, and is replaced if another node has room. A local-mode client is the user's to replace. */
export function planRefusedNodes(
  { unbound, seen: { now } }: Observed,
  placement: Placement,
  earlier: RefusedNodes = new Map(),
) {
  const refused = new Map([...earlier].filter(([, until]) => until > now));
  const avoids = (share: Share) => (node: string) => refused.size > 0 && refused.has(keyOf(share, node));
  const shares = new Set(unbound.filter(({ pod }) => isUnschedulable(pod)));
  for (const { node, shares: held } of shares.size > 0 ? placement.gpus : [])
    for (const share of held) if (shares.has(share)) refused.set(keyOf(share, node), now + AVOID_FOR);

  const actions: Action[] = [];
  let wakeAt =
    shares.size > 0 ? [...refused.values()].reduce((a, b) => Math.min(a, b), now + AVOID_FOR) : undefined;
  for (const share of shares) {
    const { pod } = share;
    const owner = controllerOf(pod);
    if (owner?.apiVersion !== API_VERSION || labelOf(pod, ENABLED) || share.gpus.length === 0) continue;
    const since = findCondition(pod.status?.conditions, 'PodScheduled')?.lastTransitionTime;
    const dueAt = (parseTimestamp(since) ?? createdAt(pod)) + REPLACE_AFTER;
    if (now < dueAt) {
      wakeAt = earliest(wakeAt, dueAt);
      continue;
    }
    const elsewhere = placement.choose({ ...share, pod: unpinned(pod) }, avoids(share));
    if (elsewhere && !avoids(share)(elsewhere.node))
      actions.push(remove(pods, pod, { owner, events: { done: 'ReplacedUnschedulableWorker' } }));
  }
  return { refused, avoids, actions, wakeAt };
}
