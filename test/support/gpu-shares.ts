// GPUs, and stand-ins for what reads and writes them.
import { pods } from '../../src/api/core-kinds.ts';
import { parseQuantity } from '../../src/lib/quantity.ts';
import { reportGpus, standInGpu } from '../../src/sandbox/gpu-pool.ts';
import { gpuNodes, gpus } from '../../src/workloads/gpu-pool/node/api.ts';
import { until } from './cluster.ts';
import { tf } from './gpu-pool.ts';

export const DISCOVERY = { nodeDiscovery: { image: 'discovery:1' } };

export const gpuDevice = (gpuNode, index, device?) =>
  standInGpu(gpuNode, index, { tflops: '100', ...device });

/** Stands in for discovery's program, once the node has joined a pool. */
export async function discover(client, node, count) {
  const gpuNode = await until(() => client.get(gpuNodes, { name: node }));
  // TensorFusion's CRD requires these, and its operator leaves them to discovery.
  const totals = { totalTFlops: `${100 * count}`, totalVRAM: `${24 * count}Gi` };
  const status = { phase: 'Pending', totalGPUs: 0, managedGPUs: 0, ...totals };
  await client.patch(gpuNodes, gpuNode.metadata, { status }, { subresource: 'status' });
  await reportGpus(client, gpuNode, count, { tflops: '100' });
}

export const idsOf = (pod) => pod.metadata.annotations?.[tf('gpu-ids')]?.split(',') ?? [];

export const pinnedNodeOf = ({ spec }) =>
  spec.affinity?.nodeAffinity?.requiredDuringSchedulingIgnoredDuringExecution?.nodeSelectorTerms[0].matchFields?.at(
    -1,
  ).values[0];

/** What is wrong with the pods' shares, reckoned from their annotations without the allocator's own accounting. */
export function wrongShares(devices, all) {
  const running = all.filter(
    ({ spec, status }) => !spec.schedulingGates && !['Succeeded', 'Failed'].includes(status?.phase),
  );
  const overcommitted = devices.flatMap(({ metadata: { name }, status }) =>
    ['tflops', 'vram'].flatMap((what) => {
      const asked = running
        .filter((pod) => idsOf(pod).includes(name))
        .reduce(
          (sum, { metadata }) => sum + parseQuantity(metadata.annotations[tf(`${what}-request`)]).nanos,
          0n,
        );
      return status?.capacity && asked > parseQuantity(status.capacity[what]).nanos
        ? `the ${what} of ${name} is overcommitted`
        : [];
    }),
  );
  const nodeOf = new Map(devices.map(({ metadata }) => [metadata.name, metadata.labels[tf('managed-by')]]));
  const misplaced = running
    .filter(({ metadata, spec }) => spec.nodeName && metadata.labels?.[tf('component')] === 'worker')
    .filter((pod) => {
      const ids = idsOf(pod);
      const isElsewhere = ids.some((id) => (nodeOf.get(id) ?? pod.spec.nodeName) !== pod.spec.nodeName);
      return isElsewhere || ids.length !== Number(pod.metadata.annotations[tf('gpu-count')]);
    });
  return [
    ...overcommitted,
    ...misplaced.map(({ metadata }) => `${metadata.name} is on a node without its GPUs`),
  ];
}

export const wrongSharesIn = async (client) => wrongShares(await client.list(gpus), await client.list(pods));
