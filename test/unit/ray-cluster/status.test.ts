import fc from 'fast-check';
import { expect, test } from 'vitest';
import { compareText } from '../../../src/model/objects.ts';
import { MINUTE, SECOND, timestamp } from '../../../src/model/time.ts';
import { clusterGauges } from '../../../src/workloads/ray/cluster/metrics.ts';
import { summarizeCluster } from '../../../src/workloads/ray/cluster/summary.ts';
import { rayCluster, rayTemplate, simulateCluster, workerGroup } from '../../support/ray-cluster.ts';
import { expectAlways } from '../../support/seeded.ts';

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
  expect(summarizeCluster(world.cluster)).toEqual({ state: 'Ready', wantedPods: 3 });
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
  expect(summarizeCluster(world.cluster).state).toBe('HeadDown');
});

test('the time to provision is read from the status, so it survives a restart', () => {
  const world = simulateCluster(rayCluster({ suspend: true }));
  const duration = clusterGauges.find(({ name }) => name.endsWith('duration_seconds'));
  expect(duration.samples(world.cluster)).toEqual([]);
  world.sim.advance(42 * SECOND);
  world.edit((spec) => (spec.suspend = false));
  expect(duration.samples(world.cluster)).toMatchObject([{ value: 42 }]);
});

test('after any edits, faults and crashes, a cluster reaches its spec, never has two heads, and then writes nothing', () => {
  const small = fc.nat(4);
  const somePod = (world, index) => world.pods()[index % world.pods().length];
  const edit = (change) => (world, n) => world.edit((spec) => change(spec, n), { settle: false });
  const mishaps = {
    scale: edit((spec, n) => (spec.workerGroupSpecs[0].replicas = n)),
    scaleSlices: edit((spec, n) => (spec.workerGroupSpecs[1].replicas = n)),
    reshape: edit((spec, n) => (spec.workerGroupSpecs[1].numOfHosts = n + 1)),
    rename: edit((spec, n) => (spec.workerGroupSpecs[0].groupName = `small-${n}`)),
    reimage: edit((spec, n) => (spec.workerGroupSpecs[n % 2].template = rayTemplate({ image: `ray:${n}` }))),
    suspend: edit((spec, n) => (spec.suspend = n % 2 === 0)),
    fail: (world, n) =>
      somePod(world, n) && world.sim.store.patch(somePod(world, n), { status: { phase: 'Failed' } }),
    lose: (world, n) => somePod(world, n) && world.sim.store.delete(somePod(world, n)),
    restart: (world) => world.sim.restart(),
  };
  const steps = fc.array(fc.tuple(fc.constantFrom(...Object.keys(mishaps)), small, small), {
    maxLength: 12,
    size: 'max',
  });
  const property = fc.property(steps, (story) => {
    const metadata = { annotations: { 'muster.dev/rollout-max-unavailable': '1' } };
    const world = simulateCluster(
      rayCluster({ metadata, groups: [workerGroup('small', 2), workerGroup('tpu', 1, { numOfHosts: 2 })] }),
    );
    for (const [mishap, n, writes] of story) {
      mishaps[mishap](world, n);
      world.sim.round(writes);
      expect(world.pods('headgroup').length).toBeLessThan(2);
    }
    world.edit((spec) => delete spec.suspend);
    world.sim.advance(10 * MINUTE);

    const wanted = world.cluster.spec.workerGroupSpecs.flatMap(
      ({ groupName, replicas, numOfHosts, template }) =>
        Array(replicas * numOfHosts).fill(`${groupName} ${template.spec.containers[0].image} Running`),
    );
    const actual = world
      .pods()
      .map(
        (pod) => `${pod.metadata.labels['ray.io/group']} ${pod.spec.containers[0].image} ${pod.status.phase}`,
      );
    expect(actual.toSorted(compareText)).toEqual(
      ['headgroup ray:1 Running', ...wanted].toSorted(compareText),
    );
    expect([world.status.state, world.cause]).toEqual(['ready', undefined]);
    world.sim.restart();
    expect(world.sim.round()).toBe(false);
  });
  return expectAlways(property, 40);
});
