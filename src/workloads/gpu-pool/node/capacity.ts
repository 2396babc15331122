import { parseSpec } from '../../../api/schema.ts';
import { add, formatQuantity, parseQuantity, type Quantity, toNumber, ZERO } from '../../../lib/quantity.ts';
import type { Gpu, NodeStatus } from '../api/node.ts';
import { poolSpec } from '../api/pool.ts';
import { NATIVE_GPU } from '../labels.ts';
import { discoveryOf } from './discovery.ts';
import type { Site } from './hypervisor-pod.ts';

type Written = string | number | undefined;

const UNIT = 10n ** 9n;
const read = (amount: Written) => parseQuantity(amount) ?? ZERO;

export function total(amounts: readonly Written[]): string {
  return formatQuantity(amounts.map(read).reduce(add, ZERO));
}

/** In whole units, rounded down. */
function percentOf(amount: Written, percent: number): Quantity {
  return { nanos: ((read(amount).nanos * BigInt(percent)) / 100n / UNIT) * UNIT, binary: false };
}

export function capacityOf({ gpuNode, node, pool }: Site, devices: readonly Gpu[]): Partial<NodeStatus> {
  const reported = gpuNode.status;
  const sum = (of: 'capacity' | 'available', what: 'tflops' | 'vram', otherwise: Written) =>
    total(devices.length > 0 ? devices.map(({ status }) => status?.[of]?.[what]) : [otherwise]);
  const native = toNumber(read(node.status?.capacity?.[NATIVE_GPU]));
  const discovered = discoveryOf(pool) !== undefined;
  const totalGPUs = discovered ? (reported?.totalGPUs ?? 0) : devices.length || Math.floor(native);
  const totalTFlops = sum('capacity', 'tflops', reported?.totalTFlops);
  const totalVRAM = sum('capacity', 'vram', reported?.totalVRAM);

  const oversold = parseSpec(poolSpec, pool.spec).spec?.capacityConfig?.oversubscription;
  const expansions = [
    percentOf(reported?.nodeInfo?.ramSize, oversold?.vramExpandToHostMem ?? 0),
    percentOf(reported?.nodeInfo?.dataDiskSize, oversold?.vramExpandToHostDisk ?? 0),
  ];
  return {
    totalGPUs,
    managedGPUs: discovered ? (reported?.managedGPUs ?? 0) : totalGPUs,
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
