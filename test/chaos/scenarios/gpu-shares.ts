// More is asked of two GPUs than they have. Every change of a pod is checked for overcommitment.
import { nodes, pods } from '../../../src/api/core-kinds.ts';
import { gpuNodes, gpus } from '../../../src/workloads/gpu-pool/node/api.ts';
import { gpuPools } from '../../../src/workloads/gpu-pool/pool/api.ts';
import { connections, workloads } from '../../../src/workloads/gpu-pool/workload/api.ts';
import { componentOf, gpuMachine, gpuPool, gpuWorkload, sized, tf } from '../../support/gpu-pool.ts';
import { gpuDevice, wrongShares } from '../../support/gpu-shares.ts';
import { labelled } from '../world.ts';
import { scenario } from './scenario.ts';

/** Keeps the pods of other scenarios off the node. */
const TAINT = { key: 'gpu', effect: 'NoSchedule' };
const TOLERANT = { podTemplate: { template: { spec: { tolerations: [{ ...TAINT, operator: 'Exists' }] } } } };

const of = (workload) => labelled(tf('workload'), workload);
const isHypervisor = (pod) => componentOf(pod) === 'hypervisor';
const isTold = ({ metadata }) => metadata.annotations['muster.dev/waiting-for-gpu']?.startsWith('needs');

function has(world, workload, running, waiting = 0) {
  const all = world.all(pods).filter(of(workload));
  return (
    all.length === running + waiting &&
    world.ready(of(workload)).length === running &&
    all.filter(isTold).length === waiting
  );
}

const ask = (world, name, replicas, tflops) =>
  world.create(gpuWorkload(name, { poolName: undefined, replicas, resources: sized(tflops, '1Gi') }));

/** They have no owner, since no discovery runs to make them again, and so they are deleted with the pool. */
async function addGpus({ client, namespace }, node) {
  for (const index of [0, 1]) {
    const { status, metadata } = gpuDevice(
      { metadata: { name: node, ownerReferences: [{ name: namespace }] } },
      index,
    );
    const name = `${node}-${index}`;
    await client.create(gpus, { metadata: { name, labels: metadata.labels } });
    await client.patch(gpus, { name }, { status }, { subresource: 'status' });
  }
}

async function deleteAll(world, ...kinds) {
  for (const kind of kinds)
    for (const { metadata } of world.all(kind)) await world.client.delete(kind, metadata);
}

const deleted = new WeakMap();

export const gpuSharesScenario = scenario({
  name: 'GPU shares',
  kind: gpuPools,
  stalls: [gpuPools, workloads],
  serial: true,
  late: ['actions', 'updates'],
  flags: { controllers: 'gpupool', watchNamespace: '', webhookBindAddress: '0' },
  // The worker's version, in its connection's URL.
  masks: [[/(\+8000\+own-)\d+/g, '$1*']],
  isPinned: isHypervisor,
  imitate: isHypervisor,
  onPod(world) {
    for (const problem of wrongShares(world.all(gpus), world.all(pods))) world.broken.add(problem);
  },
  async prepare(world) {
    const node = `${world.namespace}-node`;
    await world.create({
      apiVersion: 'v1',
      kind: 'ServiceAccount',
      metadata: { name: 'tensor-fusion-hypervisor-sa' },
    });
    await world.create({ ...gpuMachine(node), spec: { taints: [TAINT] } });
    await addGpus(world, node);
    return { gpuPoolNamespace: world.namespace };
  },
  create: (world) =>
    world.create(gpuPool({ name: world.namespace, team: 'pool', config: { worker: TOLERANT } })),
  created: (world) => world.one(gpuPools)?.status?.readyNodes === 1,
  stages: [
    {
      name: 'place a dedicated worker',
      async act(world) {
        await ask(world, 'dedicated', undefined, '20');
        const metadata = { name: 'own', labels: { [tf('workload')]: 'dedicated' } };
        const spec = { workloadName: 'dedicated', clientPod: 'client' };
        await world.create({ apiVersion: 'tensor-fusion.ai/v1', kind: connections.kind, metadata, spec });
      },
      done: (world) => has(world, 'dedicated', 1),
    },
    {
      name: 'ask for too much',
      act: (world) => ask(world, 'small', 4, '60'),
      done: (world) => has(world, 'small', 2, 2),
    },
    {
      name: 'bring the dedicated worker back under its name',
      async act(world) {
        const { metadata } = world.all(pods).find(of('dedicated'));
        deleted.set(world, metadata.uid);
        await world.client.delete(pods, metadata);
      },
      done: (world) =>
        has(world, 'dedicated', 1) &&
        world.all(pods).every(({ metadata }) => metadata.uid !== deleted.get(world)),
    },
    {
      name: 'hand the GPUs to others',
      // The stage at which the API server is restarted. `onPod` does the checking.
      budget: () => undefined,
      async act(world) {
        await ask(world, 'large', 3, '70');
        await world.client.patch(
          workloads,
          { namespace: world.namespace, name: 'small' },
          { spec: { replicas: 0 } },
        );
      },
      done: (world) => has(world, 'small', 0) && has(world, 'large', 2, 1),
    },
  ],
  delete: (world) => deleteAll(world, connections, workloads, gpuPools, gpus),
  deleted: (world) =>
    world.runs(0) && [gpuPools, gpuNodes, gpus, workloads].every((kind) => !world.one(kind)),
  cleanUp: (world) => deleteAll(world, gpuPools, gpuNodes, gpus, nodes),
});
