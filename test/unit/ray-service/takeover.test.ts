import { describe, expect, test } from 'vitest';
import { pods, services } from '../../../src/api/core-kinds.ts';
import { SECOND } from '../../../src/lib/time.ts';
import { hashOf, revisionFor } from '../../../src/workloads/ray/service/revisions.ts';
import { rayTemplate, workerGroup } from '../../support/ray-cluster.ts';
import { incrementalService, rayService, simulateService, useImage } from '../../support/ray-service.ts';

const STAMPS = {
  'ray.io/hash-without-replicas-and-workers-to-delete': 'FUO23BQ32FN8028PN67GGS825LI4NFPR',
  'ray.io/num-worker-groups': '1',
  'ray.io/kuberay-version': 'v1.7.0',
};

const withoutOurs = (map = {}) =>
  Object.fromEntries(Object.entries(map).filter(([key]) => !key.startsWith('muster.dev/')));
const podsOf = (world) => world.sim.store.list(pods).map(({ metadata }) => metadata.uid);

/** Leaves the objects as KubeRay would have them: with its stamps, and nothing of Muster's. */
function asKubeRayLeftIt(world) {
  for (const { metadata, ...object } of world.sim.store.all()) {
    const annotations = { ...withoutOurs(metadata.annotations), ...(object.kind === 'RayCluster' && STAMPS) };
    world.sim.store.replace({
      ...object,
      metadata: { ...metadata, labels: withoutOurs(metadata.labels), annotations },
    });
  }
  world.sim.restart();
  return world;
}

function editCluster(world, change) {
  const cluster = structuredClone(world.cluster(world.active));
  change(cluster.spec);
  world.sim.store.replace(cluster);
}

function expectUndisturbed(world) {
  const before = [world.active, world.clusters, podsOf(world), world.cluster(world.active).spec];
  world.sim.settle();
  world.sim.advance(600 * SECOND);
  expect([world.active, world.clusters, podsOf(world), world.cluster(world.active).spec]).toEqual(before);
  expect(world.cluster(world.active).metadata.annotations).toMatchObject(STAMPS);
  expect(world.writesAfterRestart()).toEqual([]);
}

describe('a service that KubeRay ran', () => {
  test('keeps its cluster, scaled from 1 to 5 workers, and rolls once at the next edit (kuberay#2315)', () => {
    const world = simulateService(rayService({ cluster: { enableInTreeAutoscaling: true } }));
    editCluster(world, (spec) => (spec.workerGroupSpecs[0].replicas = 5));
    world.sim.settle();
    expectUndisturbed(asKubeRayLeftIt(world));
    expect(world.pods(world.active)).toHaveLength(6);
    expect(world.condition('SpecNotApplied')).toBeUndefined();

    world.edit(useImage('ray:2'));
    expect(world.clusters).toHaveLength(2);
  });

  test('is not thought edited for what a typed client or a webhook did to the cluster', () => {
    const template = rayTemplate(
      { resources: { limits: { cpu: 0.5 } }, env: [{ name: 'A', value: '' }] },
      { hostNetwork: false },
    );
    const world = asKubeRayLeftIt(simulateService(rayService({ cluster: { headGroupSpec: { template } } })));
    editCluster(world, ({ headGroupSpec }) => {
      const env = [{ name: 'INJECTED', value: '1' }, { name: 'A' }];
      headGroupSpec.template = {
        metadata: {},
        ...rayTemplate({ resources: { limits: { cpu: '500m' } }, env }),
      };
    });
    expectUndisturbed(world);
    expect(world.condition('SpecNotApplied')).toBeUndefined();
  });

  test.for([
    ['ray:1', 1],
    ['ray:3', 2],
  ])(
    'reports an edit made while no operator ran; an edit to %s then leaves %i clusters',
    ([image, count]) => {
      const world = asKubeRayLeftIt(simulateService(rayService()));
      world.edit(useImage('ray:2'), { settle: false });
      expectUndisturbed(world);
      expect(world.condition('SpecNotApplied').message).toMatch(
        /differed from spec.rayClusterConfig when it was taken over/,
      );
      world.edit(useImage(image));
      expect([world.clusters.length, world.condition('SpecNotApplied')]).toEqual([count, undefined]);
    },
  );

  test('does not get the Serve config that came with an edit it missed, unless it runs nothing', () => {
    for (const isBare of [false, true]) {
      const world = asKubeRayLeftIt(simulateService(rayService()));
      if (isBare) world.serve(world.active).config = undefined;
      world.edit(useImage('ray:2', 'model:v2'));
      world.sim.advance(10 * SECOND);
      expect(world.serve(world.active).config.applications[0].import_path).toBe(
        isBare ? 'model:v2' : 'model:v1',
      );
      world.edit(useImage('ray:2', 'model:v3'));
      expect([world.serve(world.active).config.applications[0].import_path, world.clusters.length]).toEqual([
        'model:v3',
        1,
      ]);
    }
  });

  test("keeps KubeRay's stamps when a group is added", () => {
    const world = asKubeRayLeftIt(simulateService(rayService()));
    world.sim.settle();
    world.edit((spec) => spec.rayClusterConfig.workerGroupSpecs.push(workerGroup('large', 1)));
    expect(world.cluster(world.active)).toMatchObject({
      metadata: { annotations: STAMPS },
      spec: { workerGroupSpecs: [{}, {}] },
    });
  });

  test("keeps the shortened names and the address of 1.1's Services, and replaces its status words", () => {
    const name = `a${'b'.repeat(45)}`;
    const world = asKubeRayLeftIt(simulateService(rayService({ metadata: { name } })));
    for (const suffix of ['head-svc', 'serve-svc']) {
      const { metadata, spec, ...service } = world.get(services, `${name}-${suffix}`);
      world.sim.store.delete({ ...service, metadata });
      const old = { ...spec, clusterIP: '10.96.0.7', publishNotReadyAddresses: undefined };
      world.sim.store.create({
        ...service,
        metadata: { ...metadata, name: metadata.name.slice(-50) },
        spec: old,
      });
    }
    world.sim.store.patch(world.service, {
      status: { serviceStatus: 'FailedToUpdateService', conditions: null },
    });
    expectUndisturbed(world);
    world.edit(useImage('ray:2'));
    const stable = world.sim.store
      .list(services)
      .filter(({ metadata }) => metadata.ownerReferences[0].kind === 'RayService');
    const expected = { clusterIP: '10.96.0.7', selector: { 'ray.io/cluster': world.active } };
    expect(stable).toMatchObject([{ spec: expected }, { spec: expected }]);
    expect(world.status.serviceStatus).toBe('Running');
  });

  test.for([
    ['goes on', undefined],
    ['can be reverted', useImage('ray:1', 'model:v1')],
  ])('in the middle of an upgrade %s', ([, edit]) => {
    const world = simulateService(rayService());
    world.newHeads = { slow: true };
    world.edit(useImage('ray:2', 'model:v2'));
    const { active: old, pending: fresh } = world;
    expectUndisturbed(asKubeRayLeftIt(world));
    expect(world.serve(old).accepted).toHaveLength(1);
    if (edit) world.edit(edit);
    world.tell(fresh, { slow: false });
    world.sim.advance(60 * SECOND);
    expect(world.clusters).toEqual([edit ? old : fresh]);
  });

  test.for(['upgrade', 'rollback'])(
    'in the middle of an incremental %s finishes it, with each config on its own cluster',
    (course) => {
      const world = simulateService(incrementalService());
      world.edit(useImage('ray:2', 'model:v2'));
      world.sim.advance(10 * SECOND);
      if (course === 'rollback') world.edit(useImage('ray:1', 'model:v1'));
      const [old, fresh] = [world.active, world.pending];
      const serves = [world.serve(old), world.serve(fresh)];
      asKubeRayLeftIt(world).sim.settle();
      world.sim.advance(180 * SECOND);
      expect(world.clusters).toEqual([course === 'rollback' ? old : fresh]);
      const paths = serves.map(({ accepted }) => [
        ...new Set(accepted.map(({ applications }) => applications[0].import_path)),
      ]);
      expect(paths).toEqual([['model:v1'], ['model:v2']]);
      expect(serves.map(({ config }) => config.target_capacity)).toEqual(
        course === 'rollback' ? [100, 0] : [0, 100],
      );
    },
  );
});

test("a cluster's hash is fixed for good, and is the same under any CRD's defaults", () => {
  const { rayClusterConfig: bare } = rayService().spec;
  const defaults = {
    minReplicas: 0,
    maxReplicas: 2 ** 31 - 1,
    numOfHosts: 1,
    priority: 0,
    rayStartParams: {},
    scaleStrategy: {},
  };
  const defaulted = { ...bare, workerGroupSpecs: [{ ...bare.workerGroupSpecs[0], ...defaults }] };
  expect(revisionFor(defaulted)).toEqual(revisionFor(bare));
  expect(hashOf(revisionFor(bare))).toBe('cae723f225');
});
