import { type Condition, findCondition, withCondition } from '../../../api/conditions.ts';
import { compareText, type KubeObject } from '../../../api/objects.ts';
import { valueAt } from '../../../lib/json.ts';
import { parseQuantity } from '../../../lib/quantity.ts';
import { type Cause, listSome, stuck, waiting } from '../../../plan/cause.ts';
import type { Summary } from '../../../plan/controller.ts';
import type { GpuNode } from '../api/node.ts';
import type { GpuPool, PoolStatus } from '../api/pool.ts';
import { uninjectedPodsOf } from '../client/pods.ts';
import { COMPONENT_NAMES } from '../config-hash.ts';
import { total } from '../node/capacity.ts';
import { stalledCause, withNotice, withUnsupported } from '../reports.ts';
import type { Estate } from '../rollout/component.ts';
import { syncedCondition } from '../rollout/rollout.ts';

const UNSUPPORTED = [
  'nodeManagerConfig.nodeProvisioner',
  'nodeManagerConfig.nodeCompaction',
  'capacityConfig.maxResources',
  'capacityConfig.warmResources',
  'qosConfig.definitions',
  'qosConfig.pricing',
  'qosConfig.evictionProtectionPriceRatio',
];

const isRunning = ({ status }: GpuNode) => status?.phase === 'Running';

function names(objects: readonly KubeObject[]): string[] {
  const all = objects.map(({ metadata }) => [metadata.namespace, metadata.name].filter(Boolean).join('/'));
  return all.length > 0 ? [listSome(all.toSorted(compareText))] : [];
}

/** All of these but `totalNodes` and `totalGPUs` are required by TensorFusion's CRD. */
export function totalsOf(nodes: readonly GpuNode[]): PoolStatus {
  const sum = (field: `${'total' | 'virtual' | 'available'}${'TFlops' | 'VRAM'}`) =>
    total(nodes.map(({ status }) => status?.[field]));
  const readyNodes = nodes.filter(isRunning).length;
  return {
    totalNodes: nodes.length,
    readyNodes,
    notReadyNodes: nodes.length - readyNodes,
    totalGPUs: nodes.reduce((count, { status }) => count + (status?.totalGPUs ?? 0), 0),
    totalTFlops: sum('totalTFlops'),
    totalVRAM: sum('totalVRAM'),
    virtualTFlops: sum('virtualTFlops'),
    virtualVRAM: sum('virtualVRAM'),
    availableTFlops: sum('availableTFlops'),
    availableVRAM: sum('availableVRAM'),
  };
}

export function whyNotRunning({ pool, nodes }: Estate): Cause | undefined {
  const least = Object.values(pool.spec?.capacityConfig?.minResources ?? {});
  if (nodes.length === 0 && least.some((amount) => parseQuantity(amount)?.nanos))
    return waiting('NoNodes', 'spec.capacityConfig.minResources asks for capacity, and no node has joined');
  const unready = nodes
    .filter((node) => !isRunning(node))
    .toSorted((a, b) => compareText(a.metadata.name, b.metadata.name));
  const worst = unready.find(({ status }) => stalledCause(status)) ?? unready[0];
  if (!worst) return undefined;
  const why = stalledCause(worst.status);
  const message = `not running: ${names(unready).join('')}${why ? `; ${why.message}` : ''}`;
  return (why ? stuck : waiting)('NodesNotRunning', message, {
    about: { kind: 'GPUNode', name: worst.metadata.name },
  });
}

function unsupportedFields({ spec }: GpuPool): string[] {
  const buys = (spec?.nodeManagerConfig?.provisioningMode ?? 'AutoSelect') !== 'AutoSelect';
  const given = UNSUPPORTED.filter((path) => valueAt(spec, path.split('.')) != null);
  return [...(buys ? ['nodeManagerConfig.provisioningMode'] : []), ...given].map((path) => `spec.${path}`);
}

/** All but those of the rollouts. */
export function poolConditions(
  estate: Estate,
  notRunning: Cause | undefined,
  misplaced: readonly GpuNode[],
): Condition[] {
  const { pool, nodes, seen } = estate;
  const allWell = nodes.length > 0 ? 'every node is running' : 'no node has joined';
  const { reason = 'NodesRunning', message = allWell } = notRunning ?? {};
  const ready = {
    type: 'Ready',
    status: !notRunning,
    reason,
    message,
    observedGeneration: pool.metadata.generation,
  };
  const notices = [
    {
      type: 'UninjectedPods',
      reason: 'MissedByWebhook',
      saying: 'created while the webhook was away, these have no client until they are recreated',
      about: names(uninjectedPodsOf(pool, seen)),
    },
    {
      type: 'MisplacedNodes',
      reason: 'TakenOver',
      saying:
        'TensorFusion left these here though the selector does not match them; they leave after the next edit of the spec',
      about: names(misplaced),
    },
  ];
  const conditions = withUnsupported(
    withCondition(pool.status?.conditions, ready, seen.now),
    unsupportedFields(pool),
    seen.now,
  );
  return notices.reduce((all, notice) => withNotice(all, notice, seen.now), conditions);
}

export function summarize({ status }: GpuPool): Summary {
  const progress = status?.componentStatus;
  const rolling = COMPONENT_NAMES.filter((name) => progress?.[name] && !progress[`${name}ConfigSynced`]);
  const stands = rolling.map((name) => `${name} ${progress?.[`${name}UpdateProgress`] ?? 0}%`);
  return {
    state: status?.phase ?? 'Pending',
    offeredGpus: status?.totalGPUs,
    rollout: stands.join(', ') || undefined,
    cause: rolling[0] && findCondition(status?.conditions, syncedCondition(rolling[0])),
  };
}
