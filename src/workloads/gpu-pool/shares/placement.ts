// Chooses a share's GPUs, or says why there are none.
import type { Node } from '../../../api/core-kinds.ts';
import type { Pod } from '../../../api/objects.ts';
import { sortedBy } from '../../../common/replicas.ts';
import { tf } from '../names.ts';
import type { Gpu } from '../node/api.ts';
import {
  charge,
  covers,
  describeAmount,
  type GpuShares,
  NOTHING,
  type Share,
  sharesByGpu,
} from './accounting.ts';
import { addPod, EXCLUSIONS, exclusionsFor, type Host, hostOf, preferenceFor } from './node-rules.ts';
import type { Reservation } from './reservations.ts';

export const MAX_GPUS_PER_POD = 128;
const VRAM_WEIGHT = 0.7;

export const PLACEMENT_MODES = ['CompactFirst', 'LowLoadFirst'] as const;
export type PlacementMode = (typeof PLACEMENT_MODES)[number];

interface GpuHost extends Host {
  gpus: GpuShares[];
  /** Those that any share at all could have. */
  offered: GpuShares[];
}

/** From 0 to 1. */
function loadOf({ capacity, free }: GpuShares): number {
  const vram = 1 - free.vramBytes / (capacity.vramBytes || 1);
  const compute = 1 - free.milliTflops / (capacity.milliTflops || 1);
  return VRAM_WEIGHT * vram + (1 - VRAM_WEIGHT) * compute;
}

const meanLoad = (gpus: readonly GpuShares[]) =>
  gpus.reduce((sum, gpu) => sum + loadOf(gpu), 0) / gpus.length;

const isOfModel = ({ gpu }: GpuShares, model: string | undefined) =>
  model === undefined || gpu.status?.gpuModel === model;

const LACKING = 'with too little free';

function whyUnusable(
  gpu: GpuShares,
  { model, request }: Pick<Share, 'model' | 'request'>,
): string | undefined {
  const { status } = gpu.gpu;
  if (!isOfModel(gpu, model)) return 'of another model';
  if ((status?.usedBy || 'tensor-fusion') !== 'tensor-fusion') return 'in use through a device plugin';
  if (status?.phase !== 'Running') return 'without a ready hypervisor';
  return covers(gpu.free, request) ? undefined : LACKING;
}

const hasValidCount = ({ count }: Share) =>
  Number.isInteger(count) && count >= 1 && count <= MAX_GPUS_PER_POD;

/** One pass's picture of a pool's GPUs, which `take` fills up. */
export class Placement {
  readonly gpus: GpuShares[];
  readonly #hosts = new Map<string, GpuHost>();
  readonly #mode: PlacementMode;

  constructor(nodes: readonly Node[], gpus: readonly Gpu[], pods: readonly Pod[], mode: PlacementMode) {
    const byName = new Map(nodes.map((node) => [node.metadata.name, node]));
    this.#mode = mode;
    this.gpus = sharesByGpu(gpus, pods).filter(({ node }) => byName.has(node));
    for (const gpu of this.gpus) {
      const node = byName.get(gpu.node);
      if (node && !this.#hosts.has(gpu.node))
        this.#hosts.set(gpu.node, { ...hostOf(node), gpus: [], offered: [] });
      const host = this.#hosts.get(gpu.node);
      host?.gpus.push(gpu);
      if (!whyUnusable(gpu, { model: undefined, request: NOTHING })) host?.offered.push(gpu);
    }
    for (const host of this.#hosts.values())
      for (const { pod } of new Set(host.gpus.flatMap(({ shares }) => shares))) addPod(host, pod);
  }

  take({ share, node, gpus }: Reservation): void {
    const host = this.#hosts.get(node);
    if (!host) return;
    addPod(host, share.pod);
    for (const each of host.gpus) if (gpus.includes(each.gpu.metadata.name)) charge(each, share);
  }

  /** The nodes in `lastResort` are chosen only if no other will do. */
  choose(share: Share, lastResort: (node: string) => boolean = () => false): Reservation | undefined {
    if (!hasValidCount(share)) return undefined;
    const hosts = [...this.#hosts.values()];
    const whyExcluded = exclusionsFor(share.pod, hosts);
    const sign = this.#mode === 'CompactFirst' ? 1 : -1;
    let best: { node: string; gpus: GpuShares[]; rank: number[] } | undefined;
    for (const host of hosts) {
      const usable = host.offered.filter(
        (gpu) => covers(gpu.free, share.request) && isOfModel(gpu, share.model),
      );
      if (usable.length < share.count || whyExcluded(host)) continue;
      const gpus = usable.sort((a, b) => sign * (loadOf(b) - loadOf(a))).slice(0, share.count);
      const node = host.node.metadata.name;
      const loads = [sign * meanLoad(gpus), sign * meanLoad(host.gpus)];
      const rank = [-Number(lastResort(node)), preferenceFor(share.pod, host.node), ...loads];
      if (!best || isHigher(rank, best.rank)) best = { node, gpus, rank };
    }
    return best && { share, node: best.node, gpus: best.gpus.map(({ gpu }) => gpu.metadata.name) };
  }

  /** What the share needs and what is free, to follow the pod's name. */
  explain(share: Share): string {
    const { pod, pool, count, model, request } = share;
    if (!hasValidCount(share)) return `needs a ${tf('gpu-count')} from 1 to ${MAX_GPUS_PER_POD}`;
    const what = `${count} ${model === undefined ? '' : `${model} `}GPU${count > 1 ? 's on one node, each' : ''}`;
    const needs = `needs ${what} with ${describeAmount(request)} free`;
    if (this.gpus.length === 0) return `${needs}, and GPUPool ${pool} has no GPUs`;

    const hosts = [...this.#hosts.values()];
    const whyExcluded = exclusionsFor(pod, hosts);
    const counts = new Map<string, number>();
    const lacking: GpuShares[] = [];
    for (const host of hosts) {
      const exclusion = whyExcluded(host);
      for (const gpu of host.gpus) {
        const why = exclusion ? `on nodes ${EXCLUSIONS[exclusion]}` : whyUnusable(gpu, share);
        const reason = why ?? `on nodes with fewer than ${count} that fit`;
        counts.set(reason, (counts.get(reason) ?? 0) + 1);
        if (why === LACKING) lacking.push(gpu);
      }
    }
    const reasons = sortedBy([...counts], ([reason, many]) => [-many, reason]);
    const [freest] = sortedBy(lacking, ({ free }) => [-free.vramBytes, -free.milliTflops]);
    const most =
      freest &&
      `. The most free of those is ${freest.gpu.metadata.name}, with ${describeAmount(freest.free)}`;
    return `${needs}; GPUPool ${pool} has ${reasons.map(([reason, many]) => `${many} ${reason}`).join(', ')}${most ?? ''}`;
  }
}

function isHigher(rank: readonly number[], than: readonly number[]): boolean {
  const at = rank.findIndex((value, index) => value !== than[index]);
  return at >= 0 && (rank[at] ?? 0) > (than[at] ?? 0);
}
