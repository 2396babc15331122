import { describe, expect, test } from 'vitest';
import { services } from '../../../src/api/core-kinds.ts';
import { volcano } from '../../../src/common/gang/volcano.ts';
import { namesOf, rayCluster, rayTemplate, simulateCluster, workerGroup } from '../../support/ray-cluster.ts';

const VERSION = 'ray.io/kuberay-version';
const RECREATE_HASH = 'ray.io/upgrade-strategy-recreate-hash';

const without = (map, pattern) =>
  Object.fromEntries(Object.entries(map ?? {}).filter(([key]) => !pattern.test(key)));

function asKubeRay17(object) {
  const { metadata } = object;
  metadata.labels = without(metadata.labels, /^muster/);
  metadata.annotations = without(metadata.annotations, /^muster/);
  if (metadata.annotations[VERSION])
    Object.assign(metadata.annotations, {
      [VERSION]: 'v1.7.0',
      [RECREATE_HASH]: '4S1CSJUGT1RGUABFF1FECQO2EGPDEL4H',
    });
}

function asKubeRay11(object) {
  const { metadata, spec } = object;
  metadata.labels = without(metadata.labels, /^muster|replica/);
  metadata.annotations = without(metadata.annotations, /^muster|kuberay-version|recreate-hash/);
  if (metadata.name === 'demo-headless') metadata.name = 'demo-headless-worker-svc';
  if (metadata.name === 'demo-head-svc') {
    metadata.name = 'rmo-head-svc';
    Object.assign(spec, { clusterIP: '10.96.0.7', publishNotReadyAddresses: undefined });
  }
}

/** Runs a cluster, has `age` make its objects look like an older operator's, and starts afresh on those. */
function takeOver(manifest, age, options = {}) {
  const objects = structuredClone(simulateCluster(manifest, options).sim.store.all());
  objects.forEach(age);
  const [cluster] = objects;
  const before = (sim) => objects.forEach((object) => sim.store.create(object));
  return simulateCluster(cluster, { ...options, before });
}

const expectOnlyPatches = ({ sim }) =>
  expect(sim.writes.filter(({ verb }) => verb === 'create' || verb === 'delete')).toEqual([]);

describe.for([
  ['1.7', asKubeRay17],
  ['1.1', asKubeRay11],
] as const)('a cluster made by KubeRay %s', ([, age]) => {
  const groups = [workerGroup('small', 3), workerGroup('tpu', 2, { numOfHosts: 2 })];

  test.for([
    ['by default', {}, {}],
    ['under Recreate', { upgradeStrategy: { type: 'Recreate' } }, {}],
    ['under --forced-cluster-upgrade', {}, { forcedClusterUpgrade: true }],
    ['with autoscaling', { enableInTreeAutoscaling: true, rayVersion: '2.54.0', authOptions: {} }, {}],
  ] as const)('keeps all of its children %s', ([, spec, settings]) => {
    const world = takeOver(rayCluster({ groups, ...spec }), age, { settings });
    expectOnlyPatches(world);
    expect(world.status).toMatchObject({ state: 'ready', readyWorkerReplicas: 7 });
    expect(world.condition('OutdatedPods')).toBeUndefined();
    expect(world.head.metadata.annotations[VERSION]).toBe('muster');
  });

  test('is recreated once by the next real edit', () => {
    const world = takeOver(rayCluster({ groups, upgradeStrategy: { type: 'Recreate' } }), age);
    const before = namesOf(world.pods());
    world.edit((spec) => (spec.workerGroupSpecs[0].template = rayTemplate({ image: 'ray:2' })));
    expect(namesOf(world.writes('delete'))).toEqual(before);
  });

  test('keeps the pods of a group removed earlier until the next edit, and says so', () => {
    const world = takeOver(rayCluster({ groups }), (object) => {
      age(object);
      if (object.kind === 'RayCluster') object.spec.workerGroupSpecs.shift();
    });
    expect(world.events('GroupRemoved')).toMatchObject([{ type: 'Warning' }]);
    world.sim.restart();
    world.sim.settle();
    expectOnlyPatches(world);
    expect(world.condition('OutdatedPods')).toMatchObject({
      reason: 'GroupRemoved',
      message: expect.stringContaining('3 of the removed group small'),
    });
    world.edit((spec) => (spec.workerGroupSpecs[0].replicas = 3));
    expect(world.pods('small')).toEqual([]);
  });
});

test("the autoscaler's edits do not end the reprieve of a removed group", () => {
  const groups = [workerGroup('removed', 1), workerGroup('small', 1)];
  const world = takeOver(rayCluster({ groups, enableInTreeAutoscaling: true }), (object) => {
    asKubeRay17(object);
    if (object.kind === 'RayCluster') object.spec.workerGroupSpecs.shift();
  });
  world.edit((spec) => (spec.workerGroupSpecs[0].replicas = 2));
  expect(world.pods('removed')).toHaveLength(1);
});

test('an older head Service keeps its name and address, and new workers are given that name', () => {
  const world = takeOver(rayCluster(), asKubeRay11);
  world.edit((spec) => (spec.workerGroupSpecs[0].replicas = 3));
  expect(world.get(services, 'rmo-head-svc').spec.publishNotReadyAddresses).toBeUndefined();
  expect(world.status.head).toMatchObject({ serviceName: 'rmo-head-svc', serviceIP: '10.96.0.7' });
  expect(world.writes('create')[0].spec.containers[0].args[0]).toContain(
    '--address=rmo-head-svc.default.svc',
  );
});

test('unlabelled multi-host pods become replicas by the slice that the TPU webhook gave them', () => {
  let serial = 0;
  const world = takeOver(rayCluster({ groups: [workerGroup('tpu', 2, { numOfHosts: 2 })] }), (object) => {
    asKubeRay11(object);
    if (object.metadata.labels['ray.io/group'] !== 'tpu') return;
    object.metadata.name = `tpu-${serial}`;
    object.metadata.labels.replicaIndex = `tpu-${serial++ % 2}`;
  });
  world.kill(world.pods('tpu')[0]);
  expect(namesOf(world.writes('delete'))).toEqual(['tpu-0', 'tpu-2']);
});

test('labelling multi-host pods survives a crash after every write', () => {
  const manifest = rayCluster({ groups: [workerGroup('tpu', 2, { numOfHosts: 3 })] });
  const world = simulateCluster(manifest);
  for (const pod of structuredClone(world.pods())) {
    asKubeRay11(pod);
    world.sim.store.replace(pod);
  }
  while (world.sim.round(1)) world.sim.restart();
  expect(world.writes('delete')).toEqual([]);
  expect(
    new Set(world.pods('tpu').map(({ metadata }) => metadata.labels['ray.io/worker-group-replica-name']))
      .size,
  ).toBe(2);
});

test("a RayJob's cluster that has its own PodGroup goes on using it", () => {
  const ownerReferences = [
    { apiVersion: 'ray.io/v1', kind: 'RayJob', name: 'job', uid: 'j', controller: true },
  ];
  const age = (object) => object.kind === 'RayCluster' && Object.assign(object.metadata, { ownerReferences });
  const world = takeOver(rayCluster(), age, { scheduler: volcano });
  world.edit((spec) => (spec.workerGroupSpecs[0].replicas = 3));
  expect(world.writes('create')[0].metadata.annotations['scheduling.k8s.io/group-name']).toBe('ray-demo-pg');
  expect(world.writes('update', 'PodGroup')[0].spec.minMember).toBe(4);
});
