// The engine's part, on the real cache, with a stand-in for the API server and a clock that moves when told to.
import { pino } from 'pino';
import { expect, onTestFinished, test, vi } from 'vitest';
import { pods } from '../../../src/api/core-kinds.ts';
import { asCached } from '../../../src/api/kind.ts';
import { ownerReferenceTo } from '../../../src/api/objects.ts';
import { plannersFor } from '../../../src/cli/commands/setup.ts';
import { ACCOUNT, gpuTimeOf, sumByCause } from '../../../src/common/gpus/account.ts';
import { Cache } from '../../../src/engine/cache/cache.ts';
import { Meters } from '../../../src/engine/gpu-time/meters.ts';
import { Metrics } from '../../../src/engine/metrics.ts';
import { applyMergePatch } from '../../../src/lib/json.ts';
import { timestamp } from '../../../src/lib/time.ts';
import { accessOf } from '../../../src/plan/selection.ts';
import { rayClusters } from '../../../src/workloads/ray/cluster/api/index.ts';
import { rayJobs } from '../../../src/workloads/ray/job/api.ts';
import { statusIn } from '../../support/gpu-script.ts';

const { controllers } = await plannersFor({}, {});
const RUNNING = { jobDeploymentStatus: 'Running', jobStatus: 'RUNNING' };
const FOUR = { containers: [{ name: 'main', resources: { limits: { 'nvidia.com/gpu': '4' } } }] };

/** A running RayJob whose cluster has one pod with that spec. */
function jobWith(podSpec) {
  vi.useFakeTimers({ now: Date.UTC(2026, 0, 1) });
  onTestFinished(() => void vi.useRealTimers());
  let version = 0;
  const log = pino({ enabled: false });
  const client = {
    find: async () => ({ resources: [{ name: 'resourceclaims' }] }),
    get: vi.fn(),
    patch: vi.fn(async (_kind, _address, patch) => versioned(applyMergePatch(job(), patch))),
  };
  const versioned = (object) => ({
    ...object,
    metadata: { ...object.metadata, resourceVersion: `${++version}` },
  });
  const [cache, metrics] = [new Cache({ client, log }), new Metrics()];
  for (const access of controllers.flatMap(accessOf)) cache.watch(access);
  const meters = new Meters({ cache, client, log, metrics }, controllers);
  meters.followPods();

  const put = (kind, object) => cache.wrote(kind, asCached(kind, versioned(object)));
  const add = (kind, name, owner, more = {}) => {
    const labels = { 'ray.io/cluster': 'c' };
    const identity = { name, uid: name, namespace: 'ml', creationTimestamp: timestamp(Date.now()) };
    const metadata = { ...identity, labels, ownerReferences: owner && [ownerReferenceTo(owner)] };
    return put(kind, {
      apiVersion: kind.group ? `${kind.group}/v1` : 'v1',
      kind: kind.kind,
      metadata,
      spec: {},
      ...more,
    });
  };
  const job = () => cache.informersOf(rayJobs)[0].store.get('ml/job');
  const plan = (resource, status = RUNNING) => {
    const controller = controllers.find(({ kind }) => kind.kind === resource.kind);
    meters.planned(
      { controller, cache, client, log, mayWrite: () => true, writes: (send) => send() },
      resource,
      { status },
    );
  };
  const cluster = add(rayClusters, 'c', add(rayJobs, 'job'));
  plan(job());
  plan(cluster);
  const spec = { nodeName: 'a', ...podSpec };
  const pod = add(pods, 'head', cluster, { spec, status: statusIn('ready', { spec }, Date.now()) });
  const counted = async () => {
    const { values } = await metrics.registry.getSingleMetric('muster_gpu_seconds_total').get();
    return sumByCause(values.map(({ labels, value }) => ({ [labels.cause]: Math.round(value) })));
  };
  const pass = (seconds) => vi.advanceTimersByTimeAsync(seconds * 1000);
  return { client, cache, meters, job, cluster, pod, put, plan, counted, pass };
}

test('a workload without GPUs costs no request', async () => {
  const { client, pass, meters } = jobWith({ containers: [{ name: 'main' }] });
  expect(meters.isBusy('job')).toBe(false);
  await pass(60);
  expect([client.patch.mock.calls, client.get.mock.calls]).toEqual([[], []]);
});

test("a cluster's GPUs are saved on its job, once for each change, and again if the annotation is dropped", async () => {
  const { client, job, put, plan, pass } = jobWith(FOUR);
  await pass(3600);
  plan(job());
  await pass(3600);
  expect(client.patch.mock.calls.map(([{ kind }]) => kind)).toEqual(['RayJob']);

  plan(put(rayJobs, applyMergePatch(job(), { metadata: { annotations: null } })));
  await pass(10);
  plan(job(), { jobDeploymentStatus: 'Complete', jobStatus: 'SUCCEEDED' });
  await pass(10);
  expect(client.patch).toHaveBeenCalledTimes(3);
  expect(gpuTimeOf(job(), Date.now())).toEqual({ running: 4 * 7210, finished: 40 });
});

test('a write that fails is retried with a growing delay, and loses no time', async () => {
  const { client, job, pass } = jobWith(FOUR);
  for (let failures = 0; failures < 5; failures++) client.patch.mockRejectedValueOnce(new Error('down'));
  await pass(20);
  expect([client.patch.mock.calls.length, ACCOUNT.read(job())]).toEqual([5, undefined]);
  await pass(80);
  expect(gpuTimeOf(job(), Date.now())).toEqual({ running: 400 });
});

test("a deleted job's pods are counted until they are gone", async () => {
  const { cache, meters, job, cluster, pod, counted, pass } = jobWith(FOUR);
  await pass(100);
  await counted();
  cache.vanished(rayJobs, job());
  cache.vanished(rayClusters, cluster);
  meters.forget('job', true);
  await pass(30);
  cache.vanished(pods, pod);
  await pass(100);
  expect(await counted()).toEqual({ running: 400, finished: 120 });
  await pass(3600);
  await counted();
  expect(await counted()).toEqual({});
});

test('a cluster that its job leaves behind goes on counting, and no time is counted twice', async () => {
  const { cache, meters, job, cluster, put, plan, counted, pass } = jobWith(FOUR);
  meters.begin(controllers.find(({ kind }) => kind === rayClusters));
  await pass(100);
  await counted();
  const orphan = put(rayClusters, applyMergePatch(cluster, { metadata: { ownerReferences: null } }));
  cache.vanished(rayJobs, job());
  meters.forget('job', true);
  plan(orphan, { conditions: [{ type: 'RayClusterProvisioned', status: 'True' }] });
  await counted();
  await pass(0.5);
  expect(await counted()).toEqual({ running: 402 });
});

test('a claim is read once', async () => {
  const resourceClaims = [{ name: 'g', resourceClaimName: 'two' }];
  const { client, job, plan, pass } = jobWith({ containers: [{ name: 'main' }], resourceClaims });
  const results = ['gpu-0', 'gpu-1'].map((device) => ({ driver: 'gpu.amd.com', device }));
  const [metadata, status] = [{ name: 'two', namespace: 'ml' }, { allocation: { devices: { results } } }];
  client.get.mockResolvedValue({ apiVersion: 'resource.k8s.io/v1', kind: 'ResourceClaim', metadata, status });
  await pass(10);
  plan(job());
  await pass(10);
  expect([client.get.mock.calls.length, gpuTimeOf(job(), Date.now())]).toEqual([1, { running: 40 }]);
});
