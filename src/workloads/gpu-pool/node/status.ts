import { findCondition } from '../../../api/conditions.ts';
import type { Node } from '../../../api/core-kinds.ts';
import { parseSpec } from '../../../api/schema.ts';
import { add, formatQuantity, parseQuantity, type Quantity, toNumber, ZERO } from '../../../lib/quantity.ts';
import { aboutOf, type Cause, stuck, waiting } from '../../../plan/cause.ts';
import type { Summary } from '../../../plan/controller.ts';
import { reportWith } from '../conditions.ts';
import { NATIVE_GPU } from '../names.ts';
import { poolSpec } from '../pool/api.ts';
import type { GpuNode, NodeStatus } from './api.ts';
import type { Observed } from './observe.ts';

type Amount = string | number | undefined;

const UNIT = 10n ** 9n;
const read = (amount: Amount) => parseQuantity(amount) ?? ZERO;

export function sumOf(amounts: readonly Amount[]): string {
  return formatQuantity(amounts.map(read).reduce(add, ZERO));
}

/** In whole units, rounded down. */
function percentOf(amount: Amount, percent: number): Quantity {
  return { nanos: ((read(amount).nanos * BigInt(percent)) / 100n / UNIT) * UNIT, binary: false };
}

/** What the Node's device plugin reports. */
export const nativeGpusOf = ({ status }: Node): number =>
  Math.floor(toNumber(read(status?.capacity?.[NATIVE_GPU])));

export function capacityOf({
  gpuNode,
  node,
  pool,
  devices,
  discovery,
  settings,
}: Observed): Partial<NodeStatus> {
  const reported = gpuNode.status;
  const sum = (of: 'capacity' | 'available', what: 'tflops' | 'vram', otherwise: Amount) =>
    sumOf(devices.length > 0 ? devices.map(({ status }) => status?.[of]?.[what]) : [otherwise]);
  // The allocator hands out GPU objects alone. What another scheduler can hand out is not known.
  const native = settings.schedulerName ? nativeGpusOf(node) : 0;
  const totalGPUs = discovery ? (reported?.totalGPUs ?? 0) : devices.length || native;
  const totalTFlops = sum('capacity', 'tflops', reported?.totalTFlops);
  const totalVRAM = sum('capacity', 'vram', reported?.totalVRAM);

  const oversold = parseSpec(poolSpec, pool.spec).spec?.capacityConfig?.oversubscription;
  const expansions = [
    percentOf(reported?.nodeInfo?.ramSize, oversold?.vramExpandToHostMem ?? 0),
    percentOf(reported?.nodeInfo?.dataDiskSize, oversold?.vramExpandToHostDisk ?? 0),
  ];
  return {
    totalGPUs,
    managedGPUs: discovery ? (reported?.managedGPUs ?? 0) : totalGPUs,
    totalTFlops,
    totalVRAM,
    availableTFlops: sum('available', 'tflops', totalTFlops),
    availableVRAM: sum('available', 'vram', totalVRAM),
    virtualTFlops: oversold
      ? formatQuantity(percentOf(totalTFlops, oversold.tflopsOversellRatio))
      : totalTFlops,
    virtualVRAM: formatQuantity(expansions.reduce(add, read(totalVRAM))),
  };
}

export function whyNoGpus({ gpuNode, discovery, settings }: Observed): Cause {
  const { name } = gpuNode.metadata;
  if (discovery) return waiting('WaitingForDiscovery', `discovery has reported no GPU on node ${name}`);
  if (!settings.schedulerName) {
    const next = "Give the pool a spec.componentConfig.nodeDiscovery, whose Job lists each node's GPUs.";
    return stuck('NoDiscovery', `nothing lists the GPUs of node ${name}, so none can be allocated`, { next });
  }
  const next = "Check the node's device plugin.";
  return waiting('NoGPUs', `Node ${name} has no ${NATIVE_GPU} capacity`, { next });
}

export function whyNodeIsDown(node: Node | undefined): Cause | undefined {
  const ready = findCondition(node?.status?.conditions, 'Ready');
  if (!node || !ready || ready.status === 'True') return undefined;
  const next = 'Repair the machine, or delete its Node.';
  return stuck('NodeNotReady', `Node ${node.metadata.name} is not ready`, { about: aboutOf(node), next });
}

export const report = reportWith<NodeStatus>({
  phase: 'Pending',
  totalGPUs: 0,
  managedGPUs: 0,
  totalTFlops: '0',
  totalVRAM: '0',
});

export function summarize({ status }: GpuNode): Summary {
  const offeredGpus = status?.totalGPUs;
  return { state: status?.phase ?? 'Pending', wantedPods: offeredGpus ? 1 : 0, offeredGpus };
}
