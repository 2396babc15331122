// What the GPU objects and the GPUNodes say of their shares. Nothing is allocated from these figures.
import { sortedBy } from '../../../common/replicas.ts';
import { type Action, patch } from '../../../plan/actions.ts';
import { type GpuNode, gpuNodes, gpus } from '../node/api.ts';
import {
  type Amount,
  amountOf,
  covers,
  type GpuShares,
  minus,
  NOTHING,
  plus,
  quantitiesOf,
  type Share,
} from './accounting.ts';

const OVERCOMMITTED = 'the requests of the pods that name this GPU exceed its capacity';

/** How many of the shares each workload has. Null removes the field. */
function byWorkload(shares: readonly Share[]) {
  const apps = new Map<string, { name: string; namespace?: string; count: number }>();
  for (const { pod, workload: name = pod.metadata.name } of shares) {
    const { namespace } = pod.metadata;
    const key = `${namespace}/${name}`;
    apps.set(key, { name, namespace, count: (apps.get(key)?.count ?? 0) + 1 });
  }
  return apps.size > 0 ? sortedBy([...apps], ([key]) => [key]).map(([, app]) => app) : null;
}

function atLeastNothing({ milliTflops, vramBytes }: Amount) {
  return quantitiesOf({ milliTflops: Math.max(milliTflops, 0), vramBytes: Math.max(vramBytes, 0) });
}

function reportGpu({ gpu, free, shares }: GpuShares): Action {
  const cleared = gpu.status?.message === OVERCOMMITTED ? '' : undefined;
  const message = covers(free, NOTHING) ? cleared : OVERCOMMITTED;
  const status = { available: atLeastNothing(free), runningApps: byWorkload(shares), message };
  return patch(gpus, gpu, { status }, { subresource: 'status' });
}

function reportNode(node: GpuNode, shares: readonly Share[]): Action {
  const virtual = amountOf({ tflops: node.status?.virtualTFlops, vram: node.status?.virtualVRAM });
  const { tflops, vram } = atLeastNothing(
    minus(
      virtual,
      shares.reduce((sum, { limit }) => plus(sum, limit), NOTHING),
    ),
  );
  const allocationInfo = byWorkload([...new Set(shares)]);
  const status = { allocationInfo, virtualAvailableTFlops: tflops, virtualAvailableVRAM: vram };
  return patch(gpuNodes, node, { status }, { subresource: 'status' });
}

export function* reportShares(all: readonly GpuShares[], members: readonly GpuNode[]): Iterable<Action> {
  const byNode = new Map<string, Share[]>();
  for (const gpu of all) {
    yield reportGpu(gpu);
    byNode.set(gpu.node, [...(byNode.get(gpu.node) ?? []), ...gpu.shares]);
  }
  for (const node of members) {
    const shares = byNode.get(node.metadata.name);
    if (shares && node.status?.virtualVRAM !== undefined) yield reportNode(node, shares);
  }
}
