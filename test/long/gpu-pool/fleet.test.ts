import { expect, onTestFinished, test } from 'vitest';
import { pods } from '../../../src/api/core-kinds.ts';
import { isTerminating, oldestFirst } from '../../../src/api/objects.ts';
import { isAvailable } from '../../../src/common/pods/state.ts';
import { watch } from '../../../src/kube/watch.ts';
import { gpuNodes } from '../../../src/workloads/gpu-pool/node/api.ts';
import { gpuPools } from '../../../src/workloads/gpu-pool/pool/api.ts';
import { rolloutStates } from '../../../src/workloads/gpu-pool/rollout-state.ts';
import { workloads } from '../../../src/workloads/gpu-pool/workload/api.ts';
import { until, writesOf } from '../../support/cluster.ts';
import { gpuBed } from '../../support/gpu-pool-bed.ts';
import {
  clientDeployment,
  clientTemplate,
  componentOf,
  gpuMachine,
  gpuWorkload,
  tagOf,
  tf,
} from '../../support/gpu-pool.ts';

const SIZES = { hypervisor: 100, worker: 20, client: 20 };
const COMPONENTS = Object.keys(SIZES);
const INTERVAL = 1500;
const PATIENCE = 120_000;
const policy = { batchInterval: `${INTERVAL}ms`, maxDuration: '2s' };

const versionOf = ({ metadata }) => Number(metadata.resourceVersion);
const times = (count, make) => Promise.all(Array.from({ length: count }, (_, index) => make(index)));

/** Every version of every pod and of the pool. One etcd holds both, so their versions tell what came first. */
function record(bed) {
  const [history, stop] = [{ pods: [], pools: [] }, new AbortController()];
  onTestFinished(() => stop.abort());
  const follow = (kind, list) =>
    new Promise((listed) => {
      const changed = (object) => list.push(object);
      void watch(bed.client, kind, { signal: stop.signal }, { listed, changed, deleted: changed });
    });
  return Promise.all([follow(pods, history.pods), follow(gpuPools, history.pools)]).then(() => history);
}

/** Kills the operator, webhook and all, after a few writes and then ever more, until `isDone`. */
async function crashUntil(bed, isDone) {
  let crashes = 0;
  while (!(await isDone())) {
    const limit = 3 + 7 * crashes;
    await until(async () => (await writesOf(bed.operator)) >= limit || isDone(), PATIENCE);
    await bed.operator.kill();
    await bed.startOperator();
    crashes++;
  }
  return crashes;
}

/** The pods of a component in the order in which they are due. */
async function inOrder(bed, component) {
  const own = await bed.podsOf(component);
  if (component === 'client') return own.toSorted(oldestFirst);
  const targets = await (component === 'worker' ? bed.list(workloads) : bed.client.list(gpuNodes));
  return targets
    .toSorted(oldestFirst)
    .map(({ metadata }) => own.find((pod) => pod.metadata.ownerReferences[0].uid === metadata.uid));
}

function expectFourBatches(history, component, order) {
  const size = order.length / 4;
  const batchOf = (pool) => rolloutStates[component].read(pool).lastBatch;
  const openings = history.pools.filter(
    (pool, index, all) => batchOf(pool) > (index ? batchOf(all[index - 1]) : 0),
  );
  expect(openings, `${component} batches`).toHaveLength(4);
  const own = history.pods.filter((pod) => componentOf(pod) === component);
  const uidsBefore = (end, isWanted) =>
    new Set(own.filter((pod) => versionOf(pod) < end && isWanted(pod)).map(({ metadata }) => metadata.uid));

  for (const [done, opening] of openings.entries()) {
    const gone = uidsBefore(versionOf(opening), (pod) => tagOf(pod) === '1' && isTerminating(pod));
    expect(gone, `${component} pods gone after ${done} batches`).toEqual(
      new Set(order.slice(0, done * size).map(({ metadata }) => metadata.uid)),
    );
    if (done === 0) continue;
    const closedAt = (pool) => pool.metadata.annotations[tf(`${component}-batch-update-last-time`)];
    const closing = history.pools.find((pool) => closedAt(pool) === closedAt(opening));
    expect(uidsBefore(versionOf(closing), (pod) => tagOf(pod) === '2' && isAvailable(pod)).size).toBe(
      done * size,
    );
    expect(batchOf(opening) - Date.parse(closedAt(closing))).toBeGreaterThanOrEqual(INTERVAL);
  }
}

test('100 nodes roll in four batches and a bad image stops after one, however often the operator is killed', async () => {
  const bed = await gpuBed();
  await times(SIZES.hypervisor, (index) => bed.create(gpuMachine(`gpu-${index}`)));
  await bed.applyPool({ policy });
  await bed.startOperator();
  await times(SIZES.worker, (index) => bed.create(gpuWorkload(`workload-${index}`)));
  await bed.untilInjecting();
  await bed.create(clientDeployment('app', SIZES.client, clientTemplate({ workload: 'workload-0' })));
  for (const component of COMPONENTS) await bed.untilRunning(component, SIZES[component], '1');
  await until(async () => (await bed.pool()).status.readyNodes === 100);
  expect((await bed.pool()).status).toMatchObject({ phase: 'Running', totalGPUs: 800 });

  const orders = await Promise.all(COMPONENTS.map((component) => inOrder(bed, component)));
  const history = await record(bed);
  const good = { policy, hypervisor: '2', worker: '2', client: '2' };
  const conditionsSay =
    (reason, { metadata: { generation } }) =>
    async () => {
      const current =
        history.pools.at(-1)?.status.conditions.filter((each) => each.observedGeneration === generation) ??
        [];
      return current.filter((each) => each.reason === reason).length === COMPONENTS.length;
    };
  expect(await crashUntil(bed, conditionsSay('Synced', await bed.applyPool(good)))).toBeGreaterThan(5);
  for (const [index, component] of COMPONENTS.entries()) {
    await bed.untilRunning(component, SIZES[component], '2');
    expectFourBatches(history, component, orders[index]);
  }

  // The stand-in kubelet never starts a pod with this annotation.
  const metadata = { annotations: { 'muster.dev/simulate': 'manual' } };
  const template = { podTemplate: { template: { metadata } } };
  const config = { hypervisor: template, worker: template, client: { patchToPod: { metadata } } };
  const isOverdue = conditionsSay(
    'BatchOverdue',
    await bed.applyPool({ policy, hypervisor: 'bad', worker: 'bad', client: 'bad', config }),
  );
  const badPods = (component) =>
    new Set(
      history.pods
        .filter((pod) => componentOf(pod) === component && tagOf(pod) === 'bad')
        .map((pod) => pod.metadata.uid),
    ).size;
  await crashUntil(
    bed,
    async () => COMPONENTS.every((each) => badPods(each) >= SIZES[each] / 4) && isOverdue(),
  );
  await until(async () => (await bed.pool()).status.readyNodes === 75);
  await bed.expectQuiet();
  expect(COMPONENTS.map(badPods)).toEqual([25, 5, 5]);

  const untouched = (await bed.list(pods)).filter((pod) => tagOf(pod) === '2').map((pod) => pod.metadata.uid);
  await until(conditionsSay('Synced', await bed.applyPool(good)), PATIENCE);
  for (const component of COMPONENTS) await bed.untilRunning(component, SIZES[component], '2');
  expect(untouched).toHaveLength(105);
  expect((await bed.list(pods)).map((pod) => pod.metadata.uid)).toEqual(expect.arrayContaining(untouched));
});
