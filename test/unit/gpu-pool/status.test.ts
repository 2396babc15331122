// What is Running can serve, and what waits says why.
import { expect, test } from 'vitest';
import { gpuNodes } from '../../../src/workloads/gpu-pool/node/api.ts';
import { summarize } from '../../../src/workloads/gpu-pool/pool/status.ts';
import { workloads } from '../../../src/workloads/gpu-pool/workload/api.ts';
import { GpuPoolSimulation } from '../../support/gpu-pool-simulation.ts';
import { clientTemplate } from '../../support/gpu-pool.ts';

const phases = (sim, kind) => sim.store.list(kind).map(({ status }) => status.phase);

test('a paused rollout is the cause of its pool', () => {
  const sim = GpuPoolSimulation.of('worker', 1).edit({ worker: '2', policy: { autoUpdateWorker: false } });
  expect([sim.causeOf(sim.pool).reason, summarize(sim.pool).cause.reason]).toEqual([
    'AutoUpdateOff',
    'AutoUpdateOff',
  ]);
});

test('a workload none of whose clients has a ready worker is not Running', () => {
  const sim = GpuPoolSimulation.of('client', 2, { worker: 'bad' });
  expect(phases(sim, workloads)).toEqual(['Pending']);
  sim.edit();
  expect(phases(sim, workloads)).toEqual(['Running']);
});

test('a workload with an invalid spec is Running only while its workers are', () => {
  const sim = GpuPoolSimulation.of('worker', 1);
  sim.change(sim.store.list(workloads)[0], { spec: { gpuCount: -1 } });
  expect(phases(sim, workloads)).toEqual(['Running']);
  sim.remove(sim.podsOf('worker')[0]);
  sim.settle();
  expect(phases(sim, workloads)).toEqual(['Pending']);
});

test('a pool with a malformed spec still follows its nodes', () => {
  const sim = GpuPoolSimulation.of('hypervisor', 1);
  sim.change(sim.pool, {
    spec: { nodeManagerConfig: { nodePoolRollingUpdatePolicy: { batchPercentage: 'all' } } },
  });
  sim.setNodeReady('node-001', 'False');
  expect([sim.condition('Stalled').reason, sim.pool.status.phase, sim.condition('Ready').status]).toEqual([
    'InvalidSpec',
    'Updating',
    'False',
  ]);
});

test('a node without its pool is not Running', () => {
  const sim = GpuPoolSimulation.of('hypervisor', 1);
  sim.change(sim.store.list(gpuNodes)[0], {
    metadata: { labels: { 'tensor-fusion.ai/managed-by': 'gone' } },
  });
  expect(phases(sim, gpuNodes)).toEqual(['Pending']);
});

test.each([
  [undefined, undefined, undefined],
  [
    { runAsNonRoot: true, runAsUser: 7 },
    { capabilities: { drop: ['ALL'], add: ['NET_BIND_SERVICE'] } },
    { capabilities: { drop: ['ALL'] } },
  ],
  [{ runAsNonRoot: true }, undefined, { runAsUser: 65534 }],
  [undefined, { privileged: true, runAsUser: 7 }, { runAsUser: 7 }],
])(
  'the injected init container takes the restrictions of a pod with %j and %j, and no privilege',
  (shared, own, expected) => {
    const containers = [{ name: 'app', image: 'app:1', securityContext: own }];
    const pod = new GpuPoolSimulation()
      .edit()
      .createPod('app', clientTemplate({}, { securityContext: shared, containers }));
    expect(pod.spec.initContainers[0].securityContext).toEqual(expected);
  },
);
