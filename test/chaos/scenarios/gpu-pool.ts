import { nodes } from '../../../src/api/core-kinds.ts';
import { gpuNodes } from '../../../src/workloads/gpu-pool/node/api.ts';
import { gpuPools } from '../../../src/workloads/gpu-pool/pool/api.ts';
import { workloads } from '../../../src/workloads/gpu-pool/workload/api.ts';
import { until } from '../../support/cluster.ts';
import { freeAddress } from '../../support/gpu-pool-bed.ts';
import {
  clientDeployment,
  clientTemplate,
  componentOf,
  gpuMachine,
  gpuPool,
  gpuWorkload,
  tagOf,
} from '../../support/gpu-pool.ts';
import { atLeast } from '../world.ts';
import { scenario } from './scenario.ts';

const COMPONENTS = ['hypervisor', 'worker', 'client'];
const deployments = { group: 'apps', version: 'v1', kind: 'Deployment', plural: 'deployments' };
/** Keeps the pods of other scenarios off these nodes, which are deleted at the end. */
const TAINT = { key: 'gpu', effect: 'NoSchedule' };

const is = (component) => (pod) => componentOf(pod) === component;

function poolOf({ namespace }, tag) {
  const spec = { tolerations: [{ ...TAINT, operator: 'Exists' }] };
  return gpuPool({
    name: namespace,
    team: 'pool',
    ...Object.fromEntries(COMPONENTS.map((component) => [component, tag])),
    policy: { batchPercentage: 50, batchInterval: '100ms' },
    config: { hypervisor: { podTemplate: { template: { spec } } } },
  });
}

const addNode = (world, index) =>
  world.create({ ...gpuMachine(`${world.namespace}-${index}`), spec: { taints: [TAINT] } });

const runs = (counts, tag) => (world) =>
  world.one(gpuPools)?.status?.readyNodes === counts.hypervisor &&
  world.one(gpuPools).status.conditions.filter(({ reason }) => reason === 'Synced').length === 3 &&
  COMPONENTS.every(
    (component) =>
      world.runs(counts[component], is(component)) &&
      world.ready(is(component)).every((pod) => tagOf(pod) === tag),
  );

const TWO_OF_EACH = { hypervisor: 2, worker: 2, client: 2 };

/** The API server takes a moment to learn of a webhook. */
function untilInjecting({ client, namespace }) {
  const { metadata, spec } = clientTemplate({ workload: 'model' });
  const body = JSON.stringify({ metadata: { ...metadata, name: 'dry-run' }, spec });
  const request = {
    method: 'POST',
    path: `/api/v1/namespaces/${namespace}/pods`,
    query: { dryRun: 'All' },
    body,
  };
  return until(async () => tagOf(await client.json(request)));
}

const removeClients = ({ client, namespace }) => client.delete(deployments, { namespace, name: 'app' });

export const gpuPoolScenario = scenario({
  name: 'GPUPool',
  kind: gpuPools,
  stalls: [gpuPools, workloads],
  /** Its operator sees the whole cluster, so its runs take turns. */
  serial: true,
  flags: {
    controllers: 'gpupool',
    watchNamespace: '',
    gpuWorkerScheduler: 'default-scheduler',
    // Otherwise a client that is made while the operator is down starts without the GPU library, as documented.
    webhookFailurePolicy: 'Fail',
  },
  // A connection's random name, and the worker's version in its URL.
  masks: [
    [/tf-vgpu-\w+/g, 'tf-vgpu-*'],
    [/(tf-worker-\*-)\d+/g, '$1*'],
  ],
  /** A restore drops a pod's `nodeName`, so these land on the wrong node and are rightly replaced. */
  isPinned: is('hypervisor'),
  imitate: is('hypervisor'),
  async prepare(world) {
    const address = await freeAddress();
    const metadata = { name: 'tensor-fusion-hypervisor-sa' };
    await world.create({ apiVersion: 'v1', kind: 'ServiceAccount', metadata });
    await addNode(world, 1);
    return {
      gpuPoolNamespace: world.namespace,
      webhookBindAddress: address,
      webhookUrl: `https://${address}`,
    };
  },
  create: (world) => world.create(poolOf(world, '1')),
  created: runs({ hypervisor: 1, worker: 0, client: 0 }, '1'),
  stages: [
    {
      name: 'add a node, a workload and clients',
      async act(world) {
        await addNode(world, 2);
        await world.create(gpuWorkload('model', { poolName: undefined, replicas: 2 }));
        await untilInjecting(world);
        await world.create(clientDeployment('app', 2, clientTemplate({ workload: 'model' })));
      },
      done: runs(TWO_OF_EACH, '1'),
    },
    {
      name: 'roll',
      evictsClients: true,
      act: (world) => world.edit(gpuPools, poolOf(world, '2').spec),
      budget: (world) => COMPONENTS.map((each) => atLeast(1, `${each}s`, is(each))(world)).find(Boolean),
      done: runs(TWO_OF_EACH, '2'),
    },
  ],
  async delete(world) {
    await removeClients(world);
    await world.delete(workloads);
    await world.delete(gpuPools);
  },
  deleted: (world) => world.runs(0) && [gpuPools, gpuNodes, workloads].every((kind) => !world.one(kind)),
  async cleanUp(world) {
    await removeClients(world);
    for (const kind of [gpuPools, gpuNodes, nodes])
      for (const { metadata } of world.all(kind)) await world.client.delete(kind, metadata);
  },
});
