// Workers of mixed sizes, all asked for at once, fill about three quarters of a pool.
import {
  customResourceDefinitions as crds,
  namespaces,
  nodes,
  pods,
  serviceAccounts,
} from '../../src/api/core-kinds.ts';
import type { Pod } from '../../src/api/objects.ts';
import { isReady } from '../../src/common/pods/state.ts';
import { servedVersion } from '../../src/kube/discovery.ts';
import { SECOND } from '../../src/lib/time.ts';
import { customResourceDefinitions } from '../../src/operator/families.ts';
import { flags } from '../../src/sandbox/daemons.ts';
import { reportGpus } from '../../src/sandbox/gpu-pool.ts';
import { simulatedNode } from '../../src/sandbox/node/simulated-node.ts';
import { freeAddress } from '../../src/sandbox/operator.ts';
import { gpuPoolFamily } from '../../src/workloads/gpu-pool/index.ts';
import { gpuNodes, gpus } from '../../src/workloads/gpu-pool/node/api.ts';
import { gpuPools } from '../../src/workloads/gpu-pool/pool/api.ts';
import { DEFAULT_SETTINGS } from '../../src/workloads/gpu-pool/settings.ts';
import { covers, NOTHING, sharesByGpu } from '../../src/workloads/gpu-pool/shares/accounting.ts';
import { workloads } from '../../src/workloads/gpu-pool/workload/api.ts';
import { metricAt } from '../metrics.ts';
import { type Scenario, sidesOf } from '../scenario.ts';
import { secondsSince, type Stage } from '../stage.ts';

const GPUS_PER_NODE = 8;
const REPLICAS = 20;
/** TFLOPS and GiB of an L4's 121 and 24, and how many GPUs. */
const SIZES = [
  [10, 2, 1],
  [20, 6, 1],
  [40, 4, 1],
  [60, 12, 1],
  [20, 4, 2],
] as const;

const numbers = (length: number) => Array.from({ length }, (_, index) => index);

async function prepareCluster(stage: Stage, size: number): Promise<void> {
  const { client } = stage;
  const { namespace, nodeLabel } = DEFAULT_SETTINGS;
  for (const crd of customResourceDefinitions([gpuPoolFamily])) await client.apply(crds, crd);
  for (const { kind } of gpuPoolFamily.definitions)
    await stage.until('the CRDs', () => servedVersion(client, kind));
  await client.create(namespaces, { metadata: { name: namespace } });
  await client.create(serviceAccounts, { metadata: { name: 'tensor-fusion-hypervisor-sa', namespace } });
  const labels = { [nodeLabel.key]: nodeLabel.value };
  await stage.forEach(numbers(size), (index) =>
    client.create(nodes, simulatedNode(`node-${index}`, { labels })),
  );
}

async function startPool(stage: Stage, size: number): Promise<void> {
  const { client } = stage;
  const matchExpressions = [{ key: DEFAULT_SETTINGS.nodeLabel.key, operator: 'Exists' as const }];
  const spec = {
    nodeManagerConfig: { nodeSelector: { nodeSelectorTerms: [{ matchExpressions }] } },
    componentConfig: { hypervisor: { image: 'hypervisor' }, worker: { image: 'worker' } },
  };
  let [joined, ready] = [0, 0];
  await stage.follow(
    gpuPools,
    ({ status }) => ([joined, ready] = [status?.totalNodes ?? 0, status?.readyNodes ?? 0]),
  );
  await client.create(gpuPools, { metadata: { name: 'pool' }, spec });
  await stage.until('the nodes to join', () => joined === size);
  await stage.forEach(await client.list(gpuNodes), (node) => reportGpus(client, node, GPUS_PER_NODE));
  await stage.until('the pool to be ready', () => ready === size);
  await stage.untilQuiet();
}

function workload(index: number) {
  const [tflops, vram, gpuCount] = SIZES[index % SIZES.length] ?? SIZES[0];
  const share = { tflops, vram: `${vram}Gi` };
  const spec = {
    poolName: 'pool',
    replicas: REPLICAS,
    gpuCount,
    resources: { requests: share, limits: share },
  };
  return { metadata: { name: `workload-${index}`, namespace: 'default' }, spec };
}

/** Milliseconds so far, of the allocator and of all controllers together. */
async function planningTime(address: string) {
  const sum = async (controller?: string) =>
    SECOND * (await metricAt(address, 'muster_planning_seconds_total', controller));
  return { allocator: await sum('gpushares'), all: await sum() };
}

export const gpuShares: Scenario = {
  name: 'gpu-shares',
  title: '2,000 shares on 800 GPUs',
  peers: [],
  sides: sidesOf('muster'),
  figures: {
    planning: { title: 'Planning for each share', unit: 'ms' },
    allocator: { title: "The allocator's part of that", unit: 'ms' },
    cpu: { title: 'All CPU for each share', unit: 'ms' },
    seconds: { title: 'Until all run', unit: 's' },
  },
  targets: [{ figure: 'planning', limit: 2 }],
  async measure(stage, { small }) {
    const size = small ? 5 : 100;
    const shares = size * REPLICAS;
    await prepareCluster(stage, size);
    const metrics = await freeAddress();
    const operator = stage.startOperator({
      flags: flags({ controllers: 'gpupool', 'webhook-bind-address': 0, 'metrics-addr': metrics }),
    });
    await startPool(stage, size);

    const running = new Map<string, Pod>();
    await stage.follow(pods, (pod) => isReady(pod) && running.set(pod.metadata.name, pod), {
      namespace: 'default',
    });
    const [before, cpuBefore, start] = [await planningTime(metrics), operator.cpu(), performance.now()];
    await stage.forEach(numbers(size), (index) => stage.client.create(workloads, workload(index)));
    await stage.until('the workers to run', () => running.size === shares);
    const seconds = secondsSince(start);
    const [after, cpu] = [await planningTime(metrics), operator.cpu() - cpuBefore];

    const held = sharesByGpu(await stage.client.list(gpus), [...running.values()]);
    if (
      new Set(held.flatMap((gpu) => gpu.shares)).size !== shares ||
      held.some(({ free }) => !covers(free, NOTHING))
    )
      throw new Error('a worker runs without its share, or a GPU is overcommitted');
    return {
      planning: (after.all - before.all) / shares,
      allocator: (after.allocator - before.allocator) / shares,
      cpu: (cpu * SECOND) / shares,
      seconds,
    };
  },
};
