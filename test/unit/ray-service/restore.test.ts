import { describe, expect, test } from 'vitest';
import { rayClusters } from '../../../src/workloads/ray/cluster/api/index.ts';
import { rayCluster, simulateCluster, workerGroup } from '../../support/ray-cluster.ts';
import { incrementalService, rayService, simulateService, useImage } from '../../support/ray-service.ts';

const RESTORED = { 'velero.io/restore-name': 'nightly' };

/** As a backup gives an object back: with a new UID, and no owner or status. Pods go on running. */
function restore({ sim }, isLate = (_object) => false) {
  const objects = sim.store.all();
  const put = ({ metadata: { ownerReferences, uid, labels, ...metadata }, status, ...object }) =>
    sim.store.create({
      ...object,
      metadata: { ...metadata, labels: { ...labels, ...RESTORED }, ...(object.kind === 'Pod' && { uid }) },
      ...(object.kind === 'Pod' && { status }),
    });
  for (const object of objects)
    sim.store.patch(object, { metadata: { ownerReferences: null, finalizers: null } });
  for (const object of objects) sim.store.delete(object);
  sim.writes.length = 0;
  for (const late of [false, true]) {
    for (const object of objects.filter((each) => isLate(each) === late)) put(object);
    sim.restart();
    sim.settle();
  }
}

/** `kubectl delete --cascade=orphan`, then `kubectl apply`. */
function orphanAndApply({ sim }, manifest) {
  const owner = sim.store.find(manifest);
  for (const object of sim.store.all()) {
    if (object.metadata.ownerReferences?.[0].uid === owner.metadata.uid)
      sim.store.patch(object, { metadata: { ownerReferences: null } });
  }
  sim.store.delete(sim.store.patch(owner, { metadata: { finalizers: null } }));
  sim.writes.length = 0;
  sim.apply(manifest);
  sim.settle();
}

/** `kubectl replace`, which drops the annotations and finalizers. */
function replace({ sim }, manifest) {
  sim.writes.length = 0;
  sim.store.patch(sim.store.find(manifest), { metadata: { annotations: null, finalizers: null } });
  sim.settle();
}

const WAYS = [
  ['a restore', (world) => restore(world)],
  ['an orphaning delete', orphanAndApply],
  ['kubectl replace', replace],
] as const;

const madeOrDeleted = ({ sim }) =>
  sim.writes.filter(({ verb }) => verb === 'create' || verb === 'delete').map(({ object }) => object.kind);
const ownerless = ({ sim }) =>
  sim.store
    .all()
    .filter(({ metadata }) => !metadata.ownerReferences)
    .map(({ kind }) => kind);

describe.for(WAYS)('after %s', ([, happen]) => {
  test('a RayCluster has all that it had, and its next head finds the state in Redis', () => {
    const manifest = rayCluster({
      rayVersion: '2.61.0',
      authOptions: { mode: 'token' },
      enableInTreeAutoscaling: true,
      gcsFaultToleranceOptions: { redisAddress: 'redis:6379' },
      groups: [workerGroup('small', 2), workerGroup('slice', 1, { numOfHosts: 2 })],
    });
    const world = simulateCluster(manifest);
    const { uid } = world.cluster.metadata;
    happen(world, manifest);
    expect([madeOrDeleted(world), ownerless(world), world.cause]).toEqual([[], ['RayCluster'], undefined]);
    expect(world.cluster.metadata.finalizers).toHaveLength(1);

    world.delete(world.head);
    expect(world.head.spec.containers[0].env).toContainEqual({
      name: 'RAY_external_storage_namespace',
      value: uid,
    });
  });

  test('a RayService serves from the same cluster', () => {
    const world = simulateService(rayService());
    const { active } = world;
    happen(world, rayService());
    world.sim.advance(120_000);
    expect([madeOrDeleted(world), ownerless(world), world.cause]).toEqual([[], ['RayService'], undefined]);
    expect([world.active, world.pending, world.status.serviceStatus]).toEqual([active, undefined, 'Running']);
    expect(world.condition('SpecNotApplied')).toBeUndefined();
  });

  test('an upgrade goes on', () => {
    const world = simulateService(rayService());
    world.newHeads = { slow: true };
    world.edit(useImage('ray:2', 'model:v2'));
    const { active, pending } = world;
    happen(world, rayService(world.service.spec));
    expect([madeOrDeleted(world), world.selected, world.pending]).toEqual([[], active, pending]);
    expect(world.serve(active).config.applications[0].import_path).toBe('model:v1');
    world.tell(pending, { slow: false });
    expect(world.selected).toBe(pending);
  });

  test('an incremental upgrade keeps its weights, and goes on', () => {
    const world = simulateService(incrementalService());
    world.edit(useImage('ray:2', 'model:v2'));
    const { active, pending } = world;
    world.tell(pending, { slow: true });
    happen(world, rayService(world.service.spec));
    expect([madeOrDeleted(world), ownerless(world)]).toEqual([[], ['RayService']]);
    expect(world.weights).toEqual({ [active]: 75, [pending]: 25 });
    world.tell(pending, { slow: false });
    world.sim.advance(300_000);
    expect([world.weights, world.clusters]).toEqual([{ [pending]: 100 }, [pending]]);
  });
});

test('a restored RayService goes on with a first cluster that had yet to serve', () => {
  const world = simulateService(rayService(), { before: (early) => (early.newHeads = { slow: true }) });
  const { pending } = world;
  restore(world);
  expect([madeOrDeleted(world), world.pending]).toEqual([[], pending]);
});

test('a cluster that is restored after its RayService still serves', () => {
  const world = simulateService(rayService());
  const { active } = world;
  world.newHeads = { slow: true };
  restore(world, ({ kind }) => kind === 'RayCluster');
  expect([world.active, world.selected, world.status.serviceStatus]).toEqual([active, active, 'Running']);
});

test("a user's copy of a service's cluster is neither adopted nor retired", () => {
  const world = simulateService(rayService());
  const { metadata, status, ...rest } = world.cluster(world.active);
  const { labels, annotations, namespace } = metadata;
  world.sim.apply({ ...rest, metadata: { name: 'demo-debug', namespace, labels, annotations } });
  world.sim.settle();
  world.sim.advance(120_000);
  expect(world.get(rayClusters, 'demo-debug').metadata.ownerReferences).toBeUndefined();
});

test('a token Secret whose adoption is refused at first is adopted later', () => {
  const manifest = rayCluster({ rayVersion: '2.61.0', authOptions: { mode: 'token' } });
  const world = simulateCluster(manifest);
  world.sim.assume.refuse = ({ kind }) =>
    kind.kind === 'Secret' ? { problem: 'failed', message: 'busy' } : undefined;
  orphanAndApply(world, manifest);
  expect(ownerless(world)).toContain('Secret');
  world.sim.assume.refuse = undefined;
  world.sim.settle();
  expect(ownerless(world)).toEqual(['RayCluster']);
});
