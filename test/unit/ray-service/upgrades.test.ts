import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { services } from '../../../src/api/core-kinds.ts';
import { SECOND } from '../../../src/lib/time.ts';
import { healthyStatus } from '../../../src/simulate/assumed-health.ts';
import { workerGroup } from '../../support/ray-cluster.ts';
import { rayService, serveConfig, simulateService, useImage } from '../../support/ray-service.ts';
import { expectAlways } from '../../support/seeded.ts';

const pathsSentTo = (world, cluster) =>
  world.serve(cluster).accepted.map(({ applications }) => applications[0].import_path);
const groupsOf = (world) => world.cluster(world.active).spec.workerGroupSpecs;
const editGroup = (fields) => (spec) => Object.assign(spec.rayClusterConfig.workerGroupSpecs[0], fields);

/** The pending cluster's applications stay DEPLOYING. */
function midUpgrade(manifest = rayService()) {
  const world = simulateService(manifest);
  world.newHeads = { slow: true };
  world.edit(useImage('ray:2', 'model:v2'));
  return world;
}

describe('an upgrade', () => {
  test('sends the new config only to the new cluster, and switches once it runs', () => {
    const world = midUpgrade();
    const { active: old, pending: fresh } = world;
    expect([pathsSentTo(world, old), pathsSentTo(world, fresh)]).toEqual([['model:v1'], ['model:v2']]);
    expect(world.selected).toBe(old);
    expect(world.condition('UpgradeInProgress')).toMatchObject({
      status: 'True',
      message: expect.stringContaining('DEPLOYING'),
    });
    expect(world.status.activeServiceStatus.applicationStatuses).toBeUndefined();
    expect(world.writesAfterRestart()).toEqual([]);

    world.tell(fresh, { slow: false });
    expect([world.active, world.selected, world.pending]).toEqual([fresh, fresh, undefined]);
    expect(world.get(services, 'demo-head-svc').spec.selector['ray.io/cluster']).toBe(fresh);
    expect(pathsSentTo(world, old)).toEqual(['model:v1']);
  });

  test.for([
    [undefined, 60],
    [5, 5],
  ])('with a deletion delay of %s keeps the old cluster for %i s, across a restart', ([delay, seconds]) => {
    const world = simulateService(rayService({ rayClusterDeletionDelaySeconds: delay }));
    world.edit(useImage('ray:2'));
    world.sim.advance((seconds - 1) * SECOND);
    world.sim.restart();
    world.sim.settle();
    expect(world.clusters).toHaveLength(2);
    world.sim.advance(SECOND);
    expect(world.clusters).toEqual([world.active]);
  });

  test('waits for workers that stay unready after their applications run (kuberay#1559)', () => {
    const world = simulateService(rayService({ excludeHeadPodFromServeSvc: true }));
    const old = world.active;
    world.sim.assume.starts = ({ metadata }) => metadata.labels['ray.io/node-type'] === 'head';
    world.edit(useImage('ray:2'));
    world.sim.advance(20 * SECOND);
    expect(world.status.pendingServiceStatus.applicationStatuses.model.status).toBe('RUNNING');
    expect([world.selected, world.cause.reason]).toEqual([old, 'NoReadyEndpoint']);

    const fresh = world.pending;
    for (const pod of world.pods(fresh)) world.patch(pod, { status: healthyStatus(pod, world.sim.now) });
    expect(world.selected).toBe(fresh);
  });

  test('whose head a quota refuses says so, and finishes once corrected (kuberay#4686)', () => {
    const refuse = ({ draft }) =>
      draft?.spec?.containers?.[0].image === 'ray:huge'
        ? { problem: 'quota', message: 'exceeded quota: gpus' }
        : undefined;
    const world = simulateService(rayService(), { refuse });
    const old = world.active;
    world.edit(useImage('ray:huge'));
    expect(world.condition('Stalled')).toMatchObject({
      reason: 'QuotaExceeded',
      message: expect.stringContaining('exceeded quota: gpus'),
    });
    expect(world.cause.about).toMatchObject({ kind: 'RayCluster', name: world.pending });
    expect([world.selected, world.status.serviceStatus]).toEqual([old, 'Running']);

    world.edit(useImage('ray:2'));
    world.sim.advance(60 * SECOND);
    expect(world.clusters).toEqual([world.selected]);
    expect(world.head(world.selected).spec.containers[0].image).toBe('ray:2');
  });

  test('to a broken application never takes traffic, and goes on when only the config is corrected', () => {
    const world = simulateService(rayService());
    world.edit(useImage('ray:2', 'broken:app'));
    const { active: old, pending: fresh } = world;
    world.sim.advance(3600 * SECOND);
    expect(world.selected).toBe(old);
    expect(world.condition('Stalled')).toMatchObject({
      reason: 'ApplicationFailed',
      message: expect.stringContaining("No module named 'broken'"),
    });
    world.edit((spec) => (spec.serveConfigV2 = serveConfig('model:v2')));
    expect(world.selected).toBe(fresh);
  });

  test('does not take the applications of an earlier config for those of one that Ray refuses', () => {
    const world = midUpgrade();
    world.edit((spec) => (spec.serveConfigV2 = serveConfig('model')));
    world.tell(world.pending, { slow: false });
    expect(world.status.pendingServiceStatus.applicationStatuses.model.status).toBe('RUNNING');
    expect(world.selected).not.toBe(world.pending);
  });

  test('that is reverted drops the pending cluster, and makes no third', () => {
    const world = midUpgrade();
    const old = world.active;
    world.edit(useImage('ray:1', 'model:v1'));
    expect([world.active, world.pending, world.clusters.length]).toEqual([old, undefined, 2]);
    world.sim.advance(60 * SECOND);
    expect(world.clusters).toEqual([old]);
    expect(pathsSentTo(world, old)).toEqual(['model:v1']);
  });

  test('gives the old config back to an old head that is replaced meanwhile', () => {
    const world = midUpgrade();
    world.newHeads = {};
    world.delete(world.head(world.active));
    world.sim.advance(10 * SECOND);
    expect(pathsSentTo(world, world.active)).toEqual(['model:v1']);
  });

  test('makes a deleted pending cluster again, under its name', () => {
    const world = midUpgrade();
    const { metadata } = world.cluster(world.pending);
    world.delete(world.cluster(world.pending));
    expect(world.cluster(metadata.name).metadata.uid).not.toBe(metadata.uid);
  });

  test('replaces a deleted active cluster whatever the strategy, without initializing again', () => {
    const metadata = { annotations: { 'ray.io/initializing-timeout': '5' } };
    const world = simulateService(rayService({ metadata, upgradeStrategy: { type: 'None' } }));
    world.newHeads = { slow: true };
    world.delete(world.cluster(world.active));
    world.sim.advance(60 * SECOND);
    expect(world.condition('Ready').reason).toBe('ZeroServeEndpoints');
    expect(world.condition('UpgradeInProgress')).toMatchObject({
      status: 'Unknown',
      reason: 'NoActiveCluster',
    });
    world.tell(world.pending, { slow: false });
    expect(world.clusters).toEqual([world.selected]);
  });

  test('keeps the old cluster for as long as the serve Service cannot be moved off it', () => {
    const world = simulateService(rayService({ rayClusterDeletionDelaySeconds: 0 }));
    const old = world.active;
    world.sim.assume.refuse = ({ draft }) =>
      draft?.metadata.name === 'demo-serve-svc' ? { problem: 'forbidden', message: 'frozen' } : undefined;
    world.edit(useImage('ray:2'));
    world.sim.advance(600 * SECOND);
    expect([world.active, world.selected, world.cause.reason]).toEqual([old, old, 'Forbidden']);
    expect(world.clusters).toContain(old);
  });

  test('leads requests only to running applications, whatever the edits and crashes', () => {
    const edit = fc.record({
      image: fc.constantFrom('ray:1', 'ray:2', 'ray:broken'),
      writes: fc.array(fc.integer({ min: 1, max: 3 }), { maxLength: 25 }),
    });
    return expectAlways(
      fc.property(fc.array(edit, { maxLength: 4 }), (edits) => {
        const world = simulateService(rayService({ rayClusterDeletionDelaySeconds: 0 }));
        for (const { image, writes } of edits) {
          world.edit(useImage(image, `${image.slice(4)}:app`), { settle: false });
          for (const limit of writes) {
            world.sim.round(limit);
            world.sim.restart();
            expect(world.serve(world.selected).config.applications[0].import_path).not.toBe('broken:app');
            expect(world.head(world.selected).metadata.labels['ray.io/serve']).toBe('true');
          }
        }
        world.edit(useImage('ray:2', 'last:app'));
        expect(world.clusters).toEqual([world.selected]);
        expect(world.head(world.selected).spec.containers[0].image).toBe('ray:2');
        expect(pathsSentTo(world, world.selected).at(-1)).toBe('last:app');
      }),
      15,
    );
  });
});

describe('the strategy', () => {
  test.for([
    [undefined, false, 1],
    ['None', true, 1],
    ['NewCluster', false, 2],
  ])('%s with ENABLE_ZERO_DOWNTIME=%s leaves %i clusters after an edit', ([type, zeroDowntime, count]) => {
    const world = simulateService(rayService({ upgradeStrategy: { type } }), { settings: { zeroDowntime } });
    world.edit(useImage('ray:2', 'model:v2'));
    expect(world.clusters).toHaveLength(count);
    expect(pathsSentTo(world, world.active).at(-1)).toBe('model:v2');
    expect(world.condition('SpecNotApplied')?.reason).toBe(count === 1 ? 'NeedsNewCluster' : undefined);
  });
});

describe('an edit that needs no new cluster', () => {
  function autoscaledToFive() {
    const world = simulateService(rayService({ cluster: { enableInTreeAutoscaling: true } }));
    const [group] = groupsOf(world);
    const spec = { workerGroupSpecs: [{ ...group, replicas: 5, maxReplicas: 7 }] };
    world.patch(world.cluster(world.active), { metadata: { labels: { theirs: 'x' } }, spec });
    return world;
  }

  test('adds a group, and leaves what others changed', () => {
    const world = autoscaledToFive();
    world.edit((spec) => spec.rayClusterConfig.workerGroupSpecs.push(workerGroup('large', 2)));
    expect(world.clusters).toHaveLength(1);
    expect(groupsOf(world)).toMatchObject([
      { replicas: 5, maxReplicas: 7 },
      { groupName: 'large', replicas: 2 },
    ]);
    expect(world.cluster(world.active).metadata).toMatchObject({
      labels: { theirs: 'x' },
      annotations: { 'ray.io/num-worker-groups': '2' },
    });
    expect(world.condition('SpecNotApplied')).toBeUndefined();

    world.edit((spec) => spec.rayClusterConfig.workerGroupSpecs.pop());
    expect(world.clusters, 'removing it again rolls out').toHaveLength(2);
  });

  test('applies new bounds, and keeps the replicas', () => {
    const world = autoscaledToFive();
    world.edit(editGroup({ minReplicas: 2, maxReplicas: 9 }));
    expect(groupsOf(world)).toMatchObject([{ replicas: 5, minReplicas: 2, maxReplicas: 9 }]);
    expect(world.events('UpdatedRayCluster')).toHaveLength(1);
  });

  test('leaves the active cluster alone during an upgrade', () => {
    const world = midUpgrade();
    world.edit(editGroup({ maxReplicas: 9 }));
    expect(world.cluster(world.pending).spec.workerGroupSpecs[0].maxReplicas).toBe(9);
    expect(groupsOf(world)[0].maxReplicas).not.toBe(9);
  });

  test.for([
    ['spec.rayClusterConfig.workerGroupSpecs[0].replicas', editGroup({ replicas: 3 })],
    [
      'headGroupSpec.template.spec.tolerations',
      (spec) => (spec.rayClusterConfig.headGroupSpec.template.spec.tolerations = [{ key: 'gpu' }]),
    ],
    ['metadata.labels.team', (_spec, metadata) => (metadata.labels = { team: 'b' })],
  ])('of %s is reported until the next cluster has it', ([field, edit]) => {
    const world = simulateService(rayService());
    const before = world.cluster(world.active);
    world.edit(edit);
    expect(world.cluster(world.active)).toEqual(before);
    expect(world.condition('SpecNotApplied').message).toContain(field);
    expect(world.writesAfterRestart()).toEqual([]);
    expect(world.events('SpecNotApplied')).toHaveLength(1);
    world.edit(useImage('ray:2'));
    expect(world.condition('SpecNotApplied')).toBeUndefined();
  });

  test("leaves the cluster's suspend to Kueue once it is made", () => {
    const world = simulateService(rayService({ cluster: { suspend: true } }));
    expect(world.cause.reason).toBe('ClusterSuspended');
    world.patch(world.cluster(world.pending), { spec: { suspend: false } });
    expect([world.status.serviceStatus, world.clusters.length]).toEqual(['Running', 1]);
  });
});
