// A day in 96 seconds, four to the hour. The scheduler is real, the GPUs are simulated, and a script plays the kubelet.
import { expect, inject, onTestFinished, test } from 'vitest';
import { nodes, pods } from '../../../src/api/core-kinds.ts';
import { withCluster } from '../../../src/cli/commands/setup.ts';
import { GPU_CAUSES, sumByCause, totalOf } from '../../../src/common/gpus/account.ts';
import { readGpuUsage } from '../../../src/inspect/gpus/read.ts';
import { simulatedNode } from '../../../src/sandbox/node/simulated-node.ts';
import { gpus } from '../../../src/workloads/gpu-pool/node/api.ts';
import { metric, until, untilIdle } from '../../support/cluster.ts';
import { gpuBed } from '../../support/gpu-pool-bed.ts';
import { gpuWorkload, tf } from '../../support/gpu-pool.ts';
import { GATED, GpuScript, SCRIPTED } from '../../support/gpu-script.ts';
import { modelServing, role } from '../../support/model-serving.ts';
import { mpiJob } from '../../support/mpi.ts';
import { rayCluster, rayTemplate } from '../../support/ray-cluster.ts';
import { kindOf } from '../../support/crds.ts';

const NODE = 'day';
const ON_NODE = { ...GATED, nodeSelector: { 'kubernetes.io/hostname': NODE } };
const DRA = 'resource.k8s.io/v1';
const DRIVER = 'gpu.example.com';
const limit = (name, count) => ({ resources: { limits: { [name]: count } } });

async function addGpus(bed) {
  const capacity = { 'amd.com/gpu': '16', 'nvidia.com/mig-3g.40gb': '14' };
  await bed.client.create(nodes, simulatedNode(NODE, { capacity, labels: { team: 'day' } }));
  const devices = ['gpu-0', 'gpu-1', 'gpu-2', 'gpu-3'].map((name) => ({ name }));
  const pool = { name: NODE, generation: 1, resourceSliceCount: 1 };
  for (const manifest of [
    { apiVersion: DRA, kind: 'DeviceClass', metadata: { name: DRIVER }, spec: {} },
    {
      apiVersion: DRA,
      kind: 'ResourceSlice',
      metadata: { name: NODE },
      spec: { driver: DRIVER, nodeName: NODE, pool, devices },
    },
    { apiVersion: 'tensor-fusion.ai/v1', kind: 'GPU', metadata: { name: 'day-0' } },
  ]) {
    await bed.create(manifest);
    onTestFinished(async () => {
      await bed.client.delete(await kindOf(bed.client, manifest), manifest.metadata);
    });
  }
  const status = { capacity: { tflops: '100', vram: '80Gi' } };
  await bed.client.patch(gpus, { name: 'day-0' }, { status }, { subresource: 'status' });
}

async function addWorkloads(bed) {
  const template = { metadata: SCRIPTED };
  const worker = { template, container: limit('amd.com/gpu', 8), spec: ON_NODE };
  await bed.create(mpiJob('v2beta1', { name: 'train', worker, launcher: { template } }));

  const decode = role('decode', { container: limit('nvidia.com/mig-3g.40gb', 7), podSpec: ON_NODE });
  decode.entryTemplate.metadata = decode.workerTemplate.metadata = SCRIPTED;
  await bed.create(
    modelServing({ schedulerName: 'default-scheduler', recoveryPolicy: 'None', roles: [decode] }),
  );

  const requests = [{ name: 'a', exactly: { deviceClassName: DRIVER, allocationMode: 'All' } }];
  const spec = { spec: { devices: { requests } } };
  await bed.create({ apiVersion: DRA, kind: 'ResourceClaimTemplate', metadata: { name: 'all' }, spec });
  const resourceClaims = [{ name: 'gpus', resourceClaimTemplateName: 'all' }];
  const head = { template: { ...rayTemplate({}, { ...ON_NODE, resourceClaims }), ...template } };
  await bed.create(rayCluster({ head, groups: [] }));

  // A local-mode client, as the webhook and the pool leave it.
  await bed.create(gpuWorkload('notebook', { replicas: 0 }));
  const share = { [tf('tflops-request')]: '10', [tf('vram-request')]: '20Gi', [tf('gpu-ids')]: 'day-0' };
  const labels = { [tf('component')]: 'worker', [tf('workload')]: 'notebook' };
  const metadata = { name: 'notebook', labels, annotations: { ...SCRIPTED.annotations, ...share } };
  await bed.create({ apiVersion: 'v1', kind: 'Pod', metadata, ...rayTemplate({}, ON_NODE) });
}

/** Each line is an hour of the day, what is done then, and what the workload holds from then on. */
function storiesOf(bed, script, names) {
  const [first, second, entry, worker] = ['train-worker-0', 'train-worker-1', ...names.serving];
  const all =
    (step, ...some) =>
    () =>
      Promise.all(some.map((name) => script.report(name, step)));
  const place =
    (step, ...some) =>
    async () => {
      await Promise.all(some.map((name) => script.place(name)));
      await all(step, ...some)();
    };
  const remove =
    (...some) =>
    () =>
      Promise.all(some.map((name) => bed.delete(pods, name, { gracePeriodSeconds: 0 })));
  const launcher = (step) => async () => {
    const [pod] = await until(async () => {
      const found = await bed.list(pods, 'job-name=train-launcher');
      return found[0]?.spec.nodeName && found;
    });
    await script.report(pod.metadata.name, step);
  };
  return {
    train: [
      [0, place('pulling', first, second), { pullingImages: 16 }],
      [3, all('ready', first), { pullingImages: 8, waitingForGang: 8 }],
      [8, all('ready', second), { starting: 16 }],
      [12, launcher('ready'), { running: 16 }],
      [17, launcher('succeeded'), { finished: 16 }],
      [23, remove(first, second), {}],
    ],
    llm: [
      [1, place('started', entry, worker), { starting: 6 }],
      [4, all('ready', entry, worker), { running: 6 }],
      [10, all('crashing', worker), { recovering: 3, waitingForGang: 3 }],
      [16, all('ready', worker), { running: 6 }],
    ],
    demo: [
      [2, place('pulling', names.head), { pullingImages: 4 }],
      [15, all('ready', names.head), { running: 4 }],
    ],
    notebook: [
      [5, place('ready', 'notebook'), { running: 0.25 }],
      [21, remove('notebook'), {}],
    ],
  };
}

async function countedBy(operator, namespace) {
  const { values } = await operator.metrics.registry.getSingleMetric('muster_gpu_seconds_total').get();
  return sumByCause(
    values
      .filter(({ labels }) => labels.namespace === namespace)
      .map(({ labels, value }) => ({ [labels.cause]: value })),
  );
}

function expectWithin2Percent(what, actual, expected) {
  const errors = GPU_CAUSES.filter((cause) => expected[cause]).map((cause) => [
    cause,
    (actual[cause] ?? 0) / expected[cause] - 1,
  ]);
  errors.push(['all', totalOf(actual) / totalOf(expected) - 1]);
  console.log(what, errors.map(([cause, error]) => `${cause} ${(100 * error).toFixed(2)}%`).join(', '));
  for (const [cause, error] of errors)
    expect
      .soft(Math.abs(error), `${what}, ${cause}: ${JSON.stringify({ actual, expected })}`)
      .toBeLessThan(0.02);
}

test("a scripted day gives totals within 2% of the script's, with no operator for five hours of it", async () => {
  const bed = await gpuBed({ controllers: '*,gpupool' });
  const { namespace } = bed;
  const start = () =>
    bed.startOperator({ flags: { enableLeaderElection: true, leaderElectionNamespace: namespace } });
  await addGpus(bed);
  await start();
  await addWorkloads(bed);
  const namesOf = (selector, count) =>
    until(async () => {
      const found = await bed.list(pods, selector);
      return found.length === count && found.map(({ metadata }) => metadata.name);
    });
  const [[head], serving] = await Promise.all([
    namesOf('ray.io/cluster', 1),
    namesOf('modelserving.volcano.sh/name', 2),
    namesOf('training.kubeflow.org/job-role=worker', 2),
  ]);
  await until(async () => (await metric(bed.operator, 'muster_gpus_pending')) >= 22);
  await countedBy(bed.operator, namespace);

  const script = new GpuScript(bed);
  const stories = Object.entries(storiesOf(bed, script, { head, serving })).map(async ([name, lines]) => {
    for (const [hour, act, held] of lines) {
      await script.at(hour * 4);
      await act();
      script.holds(name, held);
    }
  });
  await script.at(14 * 4);
  const beforeRestart = await countedBy(bed.operator, namespace);
  await bed.operator.stop();
  await script.at(19 * 4);
  await start();
  await script.at(22 * 4);
  await countedBy(bed.operator, namespace);
  await Promise.all([...stories, script.at(24 * 4)]);
  await untilIdle(bed.operator);

  const [now, afterRestart] = [Date.now(), await countedBy(bed.operator, namespace)];
  expectWithin2Percent('metrics', sumByCause([beforeRestart, afterRestart]), script.totals(now));
  await withCluster({ kubeconfig: inject('kubeconfig'), namespace }, async (snapshot) => {
    const { workloads } = await readGpuUsage(snapshot, namespace, { now });
    expectWithin2Percent('stored', sumByCause(workloads.map(({ seconds }) => seconds)), script.totals(now));
    expect(workloads.map(({ name, held }) => [name, held])).toEqual([
      ['llm', 6],
      ['demo', 4],
      ['train', 0],
      ['notebook', 0],
    ]);
    for (const { name, seconds } of workloads) {
      console.log(name, JSON.stringify([seconds, script.totals(now, name)]));
      expect
        .soft(Math.abs(totalOf(seconds) / totalOf(script.totals(now, name)) - 1), name)
        .toBeLessThan(0.02);
    }
  });

  await bed.operator.stop();
  await bed.startOperator();
  await bed.expectQuiet();
});
