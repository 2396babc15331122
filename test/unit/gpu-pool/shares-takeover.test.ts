import { expect, test } from 'vitest';
import { endpointSlices, services } from '../../../src/api/core-kinds.ts';
import { clientTemplate, gpuPool, tf } from '../../support/gpu-pool.ts';
import { GpuSharesSimulation } from '../../support/gpu-shares-simulation.ts';
import { DISCOVERY } from '../../support/gpu-shares.ts';

const FORMER = 'http://tensor-fusion.tensor-fusion-sys.svc.cluster.local:8080';
const connectionUrl = 'http://muster-connection.muster.svc:8080';

test("others' allocations count as they are, even where they overcommit a GPU", () => {
  const sim = new GpuSharesSimulation({ a: 2 });
  sim.ask('x', '60', '1Gi', { replicas: 2 });
  for (const pod of sim.holders('x'))
    sim.change(pod, { metadata: { annotations: { [tf('gpu-ids')]: 'gpu-a-1' } } });
  expect(sim.ask('y', '50', '1Gi', { replicas: 3 })).toEqual(['', 'gpu-a-0', 'gpu-a-0']);
  expect(sim.heldBy('x')).toEqual(['gpu-a-1', 'gpu-a-1']);
  expect(sim.gpu('gpu-a-1').status).toMatchObject({
    available: { tflops: '0' },
    message: expect.stringContaining('exceed'),
  });
});

test("a worker that TensorFusion's scheduler never placed is replaced, and such a client is reported", () => {
  const sim = new GpuSharesSimulation({ a: 1 });
  sim.ask('x', '1', '1Gi');
  const client = sim.createPod('y', clientTemplate({ 'is-local-gpu': 'true' }));
  const [worker] = sim.holders('x');
  const spec = {
    schedulerName: 'tensor-fusion-scheduler',
    nodeName: null,
    affinity: null,
    schedulingGates: null,
  };
  for (const pod of [worker, client])
    sim.store.patch(pod, { spec, status: { phase: 'Pending', conditions: null } });
  sim.settle();
  expect([sim.store.find(worker), sim.heldBy('x')]).toEqual([undefined, ['gpu-a-0']]);
  expect(sim.causeOf(sim.workload('y'))).toMatchObject({ reason: 'NotScheduled', about: { name: 'y' } });
});

test("clients get Muster's endpoint by default, and TensorFusion's Service leads to Muster's replicas", () => {
  const sim = new GpuSharesSimulation({}, { connectionUrl });
  const withEndpoint = (operatorEndpoint) =>
    sim.edit({ config: { ...DISCOVERY, client: { operatorEndpoint } } });
  const labels = {
    'kubernetes.io/service-name': 'muster-connection',
    'muster.dev/connection-endpoint': 'true',
  };
  const replicas = sim.store.create({
    apiVersion: 'discovery.k8s.io/v1',
    kind: 'EndpointSlice',
    metadata: { name: 'muster-connection-x', namespace: 'muster', labels },
    addressType: 'IPv4',
    ports: [{ name: 'connection', port: 8083 }],
  });
  const added = () =>
    sim.store.list(endpointSlices).filter(({ metadata }) => metadata.namespace === 'tensor-fusion-sys');
  withEndpoint(FORMER);
  const running = sim.createPod('running');
  withEndpoint(undefined);
  const endpoints = [{ addresses: ['10.0.0.7'], conditions: { ready: true } }];
  sim.change(replicas, { endpoints });
  expect(sim.store.get(services, 'tensor-fusion', 'tensor-fusion-sys').spec.ports).toEqual([{ port: 8080 }]);
  expect(added()).toMatchObject([
    {
      metadata: { labels: { 'kubernetes.io/service-name': 'tensor-fusion' } },
      endpoints,
      ports: [{ name: '', port: 8083 }],
    },
  ]);

  sim.remove(running);
  sim.settle();
  expect(added()).toEqual([]);
  const { env } = sim.createPod('new').spec.containers[0];
  expect(env.at(-1).value).toMatch(`${connectionUrl}/api/connection?name=new-`);
  withEndpoint('http://kubernetes.default.svc');
  expect(sim.store.list(endpointSlices)).toHaveLength(1);
});

test("a TensorFusionCluster's edits reach its pool, and the pool's own stand until then", () => {
  const sim = new GpuSharesSimulation();
  const cluster = (worker) => ({
    apiVersion: 'tensor-fusion.ai/v1',
    kind: 'TensorFusionCluster',
    metadata: { name: 'main' },
    spec: { gpuPools: [{ name: 'shared', specTemplate: gpuPool({ worker }).spec }] },
  });
  const { apiVersion, kind, metadata } = sim.apply(cluster('1'));
  const manifest = gpuPool({ name: 'main-shared', worker: 'own', config: DISCOVERY });
  const pool = sim.apply({
    ...manifest,
    metadata: {
      name: 'main-shared',
      ownerReferences: [{ apiVersion, kind, name: 'main', uid: metadata.uid }],
    },
  });
  sim.settle();
  expect(sim.store.find(pool).spec).toEqual(pool.spec);
  expect(sim.condition('OwnedByCluster', pool).message).toContain(
    'Deleting the cluster or its CRD deletes the pool',
  );
  sim.apply(cluster('2'));
  sim.settle();
  expect(sim.store.find(pool).spec).toEqual(gpuPool({ worker: '2' }).spec);
});

test('a pool of TensorFusion 2 is refused, and nothing of it is allocated', () => {
  const sim = new GpuSharesSimulation({ a: 1 });
  sim.change(sim.gpu('gpu-a-0'), { status: { vendor: 'NVIDIA' } });
  expect(sim.ask('x', '1', '1Gi')).toEqual(['']);
  expect(sim.causeOf(sim.pool)).toMatchObject({ reason: 'TensorFusion2', stuck: true });
});
