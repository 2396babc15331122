// Each node's GPUs, and who holds them.
import { isTrue } from '../../api/conditions.ts';
import { type Node, nodes } from '../../api/core-kinds.ts';
import { isOfKind } from '../../api/kind.ts';
import { compareText, type KubeObject, labelOf, type Pod } from '../../api/objects.ts';
import type { GpuCause } from '../../common/gpus/account.ts';
import { isGpuDriver, resourceSlices } from '../../common/gpus/claims.ts';
import { gpusIn, roundedGpus } from '../../common/gpus/count.ts';
import { migShare } from '../../common/gpus/mig.ts';
import { isHolding, stageOf } from '../../common/gpus/stages.ts';
import { parseAmounts, type ResourceList } from '../../lib/quantity.ts';
import type { OwnerGraph } from '../owner-graph.ts';
import type { Planners } from '../planners.ts';
import { sharesOf } from './count.ts';

export interface Identity {
  kind: string;
  name: string;
  namespace?: string;
  uid: string;
  /** False for the pods of another owner, such as a Deployment. Muster counts no time for those. */
  isMuster: boolean;
}

export interface Holder {
  identity: Identity;
  pods: Pod[];
  cause?: GpuCause;
}

export interface NodeHolder extends Identity {
  gpus: number;
  pods: string[];
  /** The cause under which the workload holds most of its GPUs, on this node or others. */
  cause?: GpuCause;
}

export interface NodeUsage {
  name: string;
  model?: string;
  /** False if it is cordoned or not ready, in which case nothing is free. */
  isSchedulable: boolean;
  /** Unknown to a user who may not list nodes. */
  gpus?: number;
  held: number;
  /** Unknown to a user who may not list all pods. */
  free?: number;
  holders: NodeHolder[];
}

const MODEL_LABELS = [
  'nvidia.com/gpu.product',
  'amd.com/gpu.product-name',
  'cloud.google.com/gke-accelerator',
];

interface Slice {
  driver?: string;
  nodeName?: string;
  devices?: { name: string; consumesCounters?: unknown }[];
}

/** Partitions that draw on a whole GPU's counters are other ways to use that GPU, and not further ones. */
function gpusInSlice({ driver, devices = [] }: Slice): number {
  const gpusOf = (device: (typeof devices)[number]) => {
    if (!device.name.includes('-mig-')) return 1;
    return device.consumesCounters ? 0 : migShare(JSON.stringify(device));
  };
  return isGpuDriver(driver) ? devices.reduce((sum, device) => sum + gpusOf(device), 0) : 0;
}

/** A device plugin, a DRA driver and a pool may each offer the same GPUs, so the largest figure counts. */
function capacities(all: readonly KubeObject[], planners: Planners): Map<string, number> {
  const offers: [source: string, node: string | undefined, gpus: number][] = all.flatMap((object) => {
    if (isOfKind(nodes, object)) {
      const allocatable = object.status?.allocatable as ResourceList | undefined;
      return [['plugin', object.metadata.name, gpusIn(parseAmounts(allocatable))]];
    }
    if (object.kind === resourceSlices.kind) {
      const { spec } = object as KubeObject & { spec: Slice };
      return [['dra', spec.nodeName, gpusInSlice(spec)]];
    }
    const pool = sharesOf(planners).find(({ devices }) => isOfKind(devices, object));
    return pool ? [['pool', pool.nodeOf(object), 1]] : [];
  });
  const [sums, largest] = [new Map<string, number>(), new Map<string, number>()];
  for (const [source, node, gpus] of offers) {
    if (!node || gpus === 0) continue;
    const sum = (sums.get(`${source} ${node}`) ?? 0) + gpus;
    sums.set(`${source} ${node}`, sum);
    largest.set(node, roundedGpus(Math.max(largest.get(node) ?? 0, sum)));
  }
  return largest;
}

function holdersByNode(holders: readonly Holder[], gpus: ReadonlyMap<Pod, number>) {
  const byNode = new Map<string, Map<string, NodeHolder>>();
  for (const { identity, pods, cause } of holders) {
    for (const pod of pods.filter((each) => isHolding(stageOf(each)))) {
      const node = pod.spec.nodeName ?? '';
      const here = byNode.get(node) ?? new Map<string, NodeHolder>();
      const holder = here.get(identity.uid) ?? { ...identity, gpus: 0, pods: [], cause };
      holder.gpus += gpus.get(pod) ?? 0;
      holder.pods.push(pod.metadata.name);
      byNode.set(node, here.set(identity.uid, holder));
    }
  }
  return byNode;
}

const isSchedulable = ({ spec, status }: Node) => !spec?.unschedulable && isTrue(status?.conditions, 'Ready');

/** The nodes that offer GPUs, or on which some are held. */
export function nodeUsage(
  graph: OwnerGraph,
  planners: Planners,
  seen: { holders: readonly Holder[]; gpus: ReadonlyMap<Pod, number>; seesAllPods: boolean },
): NodeUsage[] {
  const all = graph.all();
  const known = new Map(
    all.filter((each) => isOfKind(nodes, each)).map((node) => [node.metadata.name, node]),
  );
  const [offered, byNode] = [capacities(all, planners), holdersByNode(seen.holders, seen.gpus)];
  return [...new Set([...offered.keys(), ...byNode.keys()])].sort(compareText).map((name) => {
    const [node, holders] = [known.get(name), [...(byNode.get(name)?.values() ?? [])]];
    const held = roundedGpus(holders.reduce((sum, { gpus }) => sum + gpus, 0));
    const gpus = offered.get(name) ?? (node && 0);
    const isOpen = !node || isSchedulable(node);
    const isFreeKnown = seen.seesAllPods && gpus !== undefined;
    return {
      name,
      model: node && MODEL_LABELS.map((label) => labelOf(node, label)).find(Boolean),
      isSchedulable: isOpen,
      gpus,
      held,
      free: isFreeKnown ? roundedGpus(isOpen ? Math.max(gpus - held, 0) : 0) : undefined,
      holders: holders
        .map((holder) => ({ ...holder, gpus: roundedGpus(holder.gpus) }))
        .sort((a, b) => b.gpus - a.gpus || compareText(a.name, b.name)),
    };
  });
}
