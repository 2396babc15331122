// Who holds what of each GPU. The pods' annotations are the only record, as they are for TensorFusion.
import { annotationOf, compareText, labelOf, oldestFirst, type Pod } from '../../../api/objects.ts';
import { isFinished } from '../../../common/pods/state.ts';
import { memoize } from '../../../lib/memoize.ts';
import { formatQuantity, parseQuantity, roundUp, ZERO } from '../../../lib/quantity.ts';
import { COMPONENT, MANAGED_BY, POOL, tf, WORKLOAD } from '../names.ts';
import type { Gpu } from '../node/api.ts';

export const GPU_IDS = tf('gpu-ids');
/** The scheduling gate that keeps a pod from the scheduler until it has its GPUs. */
export const GATE = 'muster.dev/gpu-share';
export const WORKERS = { label: COMPONENT, value: 'worker' };

/** In whole numbers, so that sums are exact. */
export interface Amount {
  milliTflops: number;
  vramBytes: number;
}

/** What a worker or a local-mode client asks of each of its GPUs. */
export interface Share {
  pod: Pod;
  pool: string | undefined;
  workload: string | undefined;
  request: Amount;
  limit: Amount;
  count: number;
  model: string | undefined;
  /** The names of the GPU objects that it holds. Empty until it is placed, and once it has finished. */
  gpus: readonly string[];
}

export interface GpuShares {
  gpu: Gpu;
  node: string;
  capacity: Amount;
  /** Negative if others have overcommitted the GPU. */
  free: Amount;
  /** Oldest first. */
  shares: Share[];
}

export const NOTHING: Amount = { milliTflops: 0, vramBytes: 0 };

export function plus(a: Amount, b: Amount, times = 1): Amount {
  return { milliTflops: a.milliTflops + b.milliTflops * times, vramBytes: a.vramBytes + b.vramBytes * times };
}

export const minus = (a: Amount, b: Amount): Amount => plus(a, b, -1);

export function covers(free: Amount, request: Amount): boolean {
  return free.milliTflops >= request.milliTflops && free.vramBytes >= request.vramBytes;
}

/** Rounded up. What is negative or cannot be read counts as nothing. */
export function amountOf({
  tflops,
  vram,
}: { tflops?: string | number; vram?: string | number } = {}): Amount {
  const whole = (text: string | number | undefined, scale: bigint) => {
    const { nanos } = parseQuantity(text) ?? ZERO;
    return Math.max(Number(roundUp({ nanos: nanos * scale, binary: false })), 0);
  };
  return { milliTflops: whole(tflops, 1000n), vramBytes: whole(vram, 1n) };
}

export function quantitiesOf({ milliTflops, vramBytes }: Amount): { tflops: string; vram: string } {
  return {
    tflops: formatQuantity({ nanos: BigInt(milliTflops) * 10n ** 6n, binary: false }),
    vram: formatQuantity({ nanos: BigInt(vramBytes) * 10n ** 9n, binary: true }),
  };
}

/** `12.5 TFLOPS and 4Gi` */
export function describeAmount(amount: Amount): string {
  return `${amount.milliTflops / 1000} TFLOPS and ${quantitiesOf(amount).vram}`;
}

export const isGated = ({ spec }: Pick<Pod, 'spec'>): boolean =>
  spec.schedulingGates?.some(({ name }) => name === GATE) ?? false;

/** Undefined for any other pod. A terminating pod holds its GPUs until it is gone. */
export const shareOf = memoize((pod: Pod): Share | undefined => {
  if (labelOf(pod, WORKERS.label) !== WORKERS.value) return undefined;
  const read = (key: string) => annotationOf(pod, tf(key)) || undefined;
  const amount = (side: string) => amountOf({ tflops: read(`tflops-${side}`), vram: read(`vram-${side}`) });
  const ids = isGated(pod) || isFinished(pod) ? undefined : read('gpu-ids');
  return {
    pod,
    pool: annotationOf(pod, POOL),
    workload: labelOf(pod, WORKLOAD),
    request: amount('request'),
    limit: amount('limit'),
    count: Number(read('gpu-count') ?? 1),
    model: read('gpu-model'),
    gpus: [...new Set(ids?.split(','))],
  };
});

const capacityOf = memoize((gpu: Gpu) => amountOf(gpu.status?.capacity));

export function charge(gpu: GpuShares, share: Share): void {
  gpu.shares.push(share);
  gpu.free = minus(gpu.free, share.request);
}

/** Each of the GPUs, by node and then by name. Pods that hold none of them are ignored. */
export function sharesByGpu(gpus: readonly Gpu[], pods: readonly Pod[]): GpuShares[] {
  const byName = new Map<string, GpuShares>();
  for (const gpu of gpus) {
    const [node, capacity] = [labelOf(gpu, MANAGED_BY) ?? '', capacityOf(gpu)];
    byName.set(gpu.metadata.name, { gpu, node, capacity, free: capacity, shares: [] });
  }
  for (const share of pods.flatMap((pod) => shareOf(pod) ?? [])) {
    for (const name of share.gpus) {
      const held = byName.get(name);
      if (held && (share.pod.spec.nodeName ?? held.node) === held.node) charge(held, share);
    }
  }
  const all = [...byName.values()];
  for (const { shares } of all) shares.sort((a, b) => oldestFirst(a.pod, b.pod));
  return all.sort(
    (a, b) => compareText(a.node, b.node) || compareText(a.gpu.metadata.name, b.gpu.metadata.name),
  );
}
