import {
  clientDeployment,
  clientTemplate,
  componentOf,
  gpuMachine,
  gpuPool,
  gpuWorkload,
  tagOf,
} from '../../support/gpu-pool.ts';
import { until } from '../cluster.ts';
import { POOL_NAMESPACE } from '../installation.ts';
import { HELD, holds, type Scenario, startHeld } from './scenario.ts';

const COMPONENTS = ['hypervisor', 'worker', 'client'];
const SYNCED = ['HypervisorSynced', 'WorkerSynced', 'ClientSynced'];
/** Keeps the pods of other scenarios off these nodes. */
const TAINT = { key: 'gpu', effect: 'NoSchedule' };

function poolOn(tag, batchInterval, metadata?) {
  const template = { metadata, spec: { tolerations: [{ ...TAINT, operator: 'Exists' }] } };
  return gpuPool({
    name: POOL_NAMESPACE,
    ...Object.fromEntries(COMPONENTS.map((component) => [component, tag])),
    policy: { batchPercentage: 50, batchInterval },
    config: { hypervisor: { podTemplate: { template } } },
  });
}

const eachHas = (world, count, tag) =>
  COMPONENTS.every(
    (component) =>
      world.all('Pod').filter((pod) => componentOf(pod) === component && tagOf(pod) === tag).length === count,
  );

const untilSynced = (world, tag) =>
  until(
    () =>
      world.runs(6) && eachHas(world, 2, tag) && SYNCED.every((type) => holds(world.one('GPUPool'), type)),
  );

/** The swap comes while the hypervisors' first batch is open, and workers and clients rest after theirs. */
export const gpuPoolRollout: Scenario = {
  name: POOL_NAMESPACE,
  onPod: startHeld,
  async start(world) {
    await world.create({ kind: 'ServiceAccount', metadata: { name: 'tensor-fusion-hypervisor-sa' } });
    for (const name of ['gpu-1', 'gpu-2'])
      await world.create({ ...gpuMachine(name, POOL_NAMESPACE), spec: { taints: [TAINT] } });
    await world.create(poolOn('1', '1h'));
    for (const name of ['model', 'other'])
      await world.create(gpuWorkload(name, { poolName: POOL_NAMESPACE }));
    const client = clientTemplate({ workload: 'model' });
    // The API server takes a moment to learn of a webhook.
    const trial = { kind: 'Pod', ...client, metadata: { ...client.metadata, name: 'trial' } };
    await until(async () => tagOf(await world.create(trial, { dryRun: 'All' })));
    await world.create(clientDeployment('app', 2, client));
    await untilSynced(world, '1');
    await world.edit('GPUPool', poolOn('2', '1h', HELD).spec);
    await until(() => eachHas(world, 1, '1') && eachHas(world, 1, '2') && world.ready().length === 5);
  },
  async finish(world) {
    await world.edit('GPUPool', poolOn('2', '100ms', HELD).spec);
    await untilSynced(world, '2');
  },
  async edit(world) {
    await world.edit('GPUPool', poolOn('3', '100ms', null).spec);
    await untilSynced(world, '3');
  },
  pods: { start: 9, finish: 3, edit: 6 },
};
