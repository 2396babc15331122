// Each GPU's shares, as facts for `muster why`.
import { pods } from '../../api/core-kinds.ts';
import { isOfKind } from '../../api/kind.ts';
import { type KubeObject, labelOf } from '../../api/objects.ts';
import { listSome } from '../../plan/cause.ts';
import type { MemoryStore } from '../../simulate/store.ts';
import { MANAGED_BY, POOL } from '../../workloads/gpu-pool/names.ts';
import { gpuNodes, gpus } from '../../workloads/gpu-pool/node/api.ts';
import { gpuPools } from '../../workloads/gpu-pool/pool/api.ts';
import {
  describeAmount,
  type GpuShares,
  type Share,
  shareOf,
  sharesByGpu,
} from '../../workloads/gpu-pool/shares/accounting.ts';
import { workloads } from '../../workloads/gpu-pool/workload/api.ts';
import type { Evidence } from './evidence.ts';

const MAX_LINES = 16;

function describeGpu({ gpu, node, free, shares }: GpuShares): string {
  const holders = shares.map(
    ({ pod: { metadata }, request }) => `${metadata.namespace}/${metadata.name} (${describeAmount(request)})`,
  );
  return `${gpu.metadata.name} on ${node}: ${describeAmount(free)} free${shares.length > 0 ? `; held by ${listSome(holders)}` : ''}`;
}

const describeShare = ({ pod, request, gpus: names }: Share) =>
  `${pod.metadata.name}: ${describeAmount(request)} of ${names.length > 1 ? 'each of ' : ''}${names.join(', ')}`;

function listing(fact: string, all: readonly string[]): Evidence[] {
  const more = all.length > MAX_LINES ? [`and ${all.length - MAX_LINES} more`] : [];
  return all.length > 0 ? [{ fact, lines: [...all.slice(0, MAX_LINES), ...more] }] : [];
}

export function gpuShareEvidence(root: KubeObject, store: MemoryStore): Evidence[] {
  const { name, namespace } = root.metadata;
  if (root.kind === workloads.kind) {
    const shares = store.list(pods).flatMap((pod) => shareOf(pod) ?? []);
    const held = shares.filter(
      (each) => each.workload === name && each.pod.metadata.namespace === namespace && each.gpus.length > 0,
    );
    return listing('Its pods hold:', held.map(describeShare));
  }
  if (!isOfKind(gpuPools, root) && !isOfKind(gpuNodes, root)) return [];
  const devices = store
    .list(gpus)
    .filter((gpu) => labelOf(gpu, root.kind === gpuPools.kind ? POOL : MANAGED_BY) === name);
  return listing('Its GPUs:', sharesByGpu(devices, store.list(pods)).map(describeGpu));
}
