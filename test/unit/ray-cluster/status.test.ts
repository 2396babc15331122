import { expect, test } from 'vitest';
import { MINUTE, SECOND, timestamp } from '../../../src/lib/time.ts';
import { clusterGauges } from '../../../src/workloads/ray/cluster/metrics.ts';
import { summarize } from '../../../src/workloads/ray/cluster/status.ts';
import { rayCluster, rayTemplate, simulateCluster, workerGroup } from '../../support/ray-cluster.ts';

test('the totals add up the head and the clamped, unsuspended groups', () => {
  const sized = (limits) =>
    rayTemplate({ resources: { requests: { cpu: '500m' }, limits: { cpu: '4', memory: '1Gi', ...limits } } });
  const groups = [
    workerGroup('gpu', 9, { minReplicas: 1, maxReplicas: 2, template: sized({ 'nvidia.com/gpu': 2 }) }),
    workerGroup('tpu', 1, { minReplicas: 1, numOfHosts: 2, template: sized({ 'google.com/tpu': '4' }) }),
    workerGroup('off', 5, { minReplicas: 5, suspend: true, template: sized({}) }),
  ];
  const world = simulateCluster(rayCluster({ groups, head: { template: sized({}) } }));
  expect(world.status).toMatchObject({
    desiredWorkerReplicas: 4,
    minWorkerReplicas: 3,
    maxWorkerReplicas: 2 ** 31 - 1,
    desiredCPU: '2500m',
    desiredMemory: '5Gi',
    desiredGPU: '4',
    desiredTPU: '8',
  });
  world.edit((spec) => (spec.headGroupSpec.template = rayTemplate()));
  expect(world.status).toMatchObject({ desiredCPU: '2', observedGeneration: 2 });
});

test('state and Provisioned stay when the head is lost, and HeadPodReady tells', () => {
  const world = simulateCluster(rayCluster());
  const { stateTransitionTimes } = world.status;
  expect(stateTransitionTimes).toEqual({ ready: timestamp(world.sim.now) });
  expect(summarize(world.cluster)).toEqual({ state: 'Ready', wantedPods: 3 });
  world.sim.advance(MINUTE);
  world.sim.assume.starts = () => false;
  world.delete(world.head);
  expect(world.status).toMatchObject({
    state: 'ready',
    stateTransitionTimes,
    lastUpdateTime: timestamp(world.sim.now),
  });
  expect(['RayClusterProvisioned', 'HeadPodReady'].map((type) => world.condition(type).status)).toEqual([
    'True',
    'False',
  ]);
  expect(world.cause).toMatchObject({
    stuck: false,
    message: '2 of 3 pods are ready',
    about: { name: world.head.metadata.name },
  });
  expect(summarize(world.cluster).state).toBe('HeadDown');
});

test('the time to provision is read from the status, so it survives a restart', () => {
  const world = simulateCluster(rayCluster({ suspend: true }));
  const duration = clusterGauges.find(({ name }) => name.endsWith('duration_seconds'));
  expect(duration.samples(world.cluster)).toEqual([]);
  world.sim.advance(42 * SECOND);
  world.edit((spec) => (spec.suspend = false));
  expect(duration.samples(world.cluster)).toMatchObject([{ value: 42 }]);
});
