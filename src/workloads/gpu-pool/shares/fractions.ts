// A share as a number of GPUs, for GPU time and `muster top`.
import { labelOf } from '../../../api/objects.ts';
import type { GpuShares } from '../../../plan/controller.ts';
import { MANAGED_BY, POOL, WORKLOAD } from '../names.ts';
import { type Gpu, gpus } from '../node/api.ts';
import { type Amount, amountOf, describeAmount, type Share, shareOf, sharesByGpu } from './accounting.ts';

/** Of compute or of memory, whichever is larger, since that is what others cannot have. */
function fractionOf(request: Amount, gpu: Gpu | undefined): number {
  const capacity = amountOf(gpu?.status?.capacity);
  const part = (key: keyof Amount) => (capacity[key] > 0 ? request[key] / capacity[key] : 0);
  return Math.min(Math.max(part('milliTflops'), part('vramBytes')), 1);
}

/** A share that has no GPUs yet is measured against one that it could get. */
function likelyGpu({ pool, model }: Share, devices: ReadonlyMap<string, Gpu>): Gpu | undefined {
  for (const gpu of devices.values())
    if (labelOf(gpu, POOL) === pool && (!model || gpu.status?.gpuModel === model)) return gpu;
  return undefined;
}

export const poolShares: GpuShares<Gpu> = {
  devices: gpus,
  label: WORKLOAD,
  holderOf: (pod) => shareOf(pod)?.workload,
  nodeOf: (gpu) => labelOf(gpu, MANAGED_BY),

  of(pod, devices) {
    const share = shareOf(pod);
    if (!share) return 0;
    const { request, count, gpus: held } = share;
    if (held.length > 0) return held.reduce((sum, name) => sum + fractionOf(request, devices.get(name)), 0);
    return Number.isInteger(count) && count > 0 ? count * fractionOf(request, likelyGpu(share, devices)) : 0;
  },

  describe: (devices, pods) =>
    sharesByGpu(devices, pods).map(({ gpu, node, free, shares }) => ({
      name: gpu.metadata.name,
      node,
      free: describeAmount(free),
      shares: shares.map(({ pod: { metadata }, request }) => ({
        pod: `${metadata.namespace}/${metadata.name}`,
        amount: describeAmount(request),
      })),
    })),
};
