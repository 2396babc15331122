// Undo, pause and resume, for each kind.
import { describe, expect, test } from 'vitest';
import { MINUTE } from '../../../src/lib/time.ts';
import { gpuPools } from '../../../src/workloads/gpu-pool/pool/api.ts';
import { modelServings } from '../../../src/workloads/model-serving/api.ts';
import { rayClusters } from '../../../src/workloads/ray/cluster/api/index.ts';
import { rayServices } from '../../../src/workloads/ray/service/api.ts';
import { GpuPoolSimulation } from '../../support/gpu-pool-simulation.ts';
import { served } from '../../support/model-serving-simulation.ts';
import { BY_ROLE, role } from '../../support/model-serving.ts';
import { rayCluster, simulateCluster, workerGroup } from '../../support/ray-cluster.ts';
import {
  incrementalService,
  rayService,
  serveConfig,
  simulateService,
  useImage,
} from '../../support/ray-service.ts';
import { rolloutIn } from '../../support/rollout.ts';

describe.each([
  ['by group', {}],
  ['by role', BY_ROLE],
])('a ModelServing that rolls %s', (_, strategy) => {
  const at = (image, replicas = 2) => ({
    replicas,
    roles: [role('decode', { image, workers: 0 })],
    ...strategy,
  });

  test('while paused, keeps, recovers and adds groups at the earlier revision', () => {
    const sim = served(at('v1'));
    const rollout = rolloutIn(sim, modelServings);
    rollout.pause();
    expect(rollout.status).toMatchObject({ state: 'Complete', paused: true });
    expect(sim.lostBy(() => sim.serve(at('v2', 3)))).toEqual([]);
    sim.lostBy(() => sim.store.delete(sim.pods[0]));
    expect(sim.images).toEqual({ 0: 'v1', 1: 'v1', 2: 'v1' });
    expect([rollout.status.state, sim.cause.reason]).toEqual(['Waiting', 'RolloutPaused']);

    sim.store.patch(rollout.live, { metadata: { annotations: { 'muster.dev/rollout-paused': null } } });
    expect(rollout.status.state).toBe('Progressing');
    sim.settle();
    expect([sim.images, rollout.status.state]).toEqual([{ 0: 'v2', 1: 'v2', 2: 'v2' }, 'Complete']);
  });

  test('is undone, and resumed by that', () => {
    const sim = served(at('v1')).serve(at('bad'));
    const rollout = rolloutIn(sim, modelServings);
    rollout.pause();
    expect(rollout.undo().notes).toEqual([expect.stringContaining('resumes')]);
    expect(sim.images).toEqual({ 0: 'v1', 1: 'v1' });
    expect(rollout.status).toMatchObject({ revision: 3, state: 'Complete', paused: false });
  });
});

describe("a RayCluster's workers", () => {
  const ROLLS = { metadata: { annotations: { 'muster.dev/rollout-max-unavailable': '1' } } };
  const useWorkerImage = (spec) => (spec.workerGroupSpecs[0].template.spec.containers[0].image = 'ray:2');
  const imagesOf = (world) => world.pods('small').map(({ spec }) => spec.containers[0].image);

  test.each([
    ['a bound', ROLLS, {}],
    ['Recreate', { upgradeStrategy: { type: 'Recreate' } }, {}],
    ['a forced upgrade', {}, { forcedClusterUpgrade: true }],
  ])('are not replaced under %s until the pause ends', (_, options, settings) => {
    const world = simulateCluster(rayCluster(options), { settings });
    const rollout = rolloutIn(world.sim, rayClusters);
    rollout.pause();
    world.edit(useWorkerImage);
    expect([world.writes('delete'), rollout.status.state]).toEqual([[], 'Waiting']);
    rollout.pause(false);
    expect([imagesOf(world), rollout.status.state]).toEqual([['ray:2', 'ray:2'], 'Complete']);
  });

  test('go back at their present size, and no status on the way says that it is over', () => {
    const world = simulateCluster(rayCluster(ROLLS));
    const rollout = rolloutIn(world.sim, rayClusters);
    world.edit(useWorkerImage, { settle: false });
    const whenComplete = new Set();
    while (world.sim.round())
      if (rollout.status.state === 'Complete') whenComplete.add(imagesOf(world).join());
    expect([...whenComplete]).toEqual(['ray:2,ray:2']);
    world.edit((spec) => (spec.workerGroupSpecs[0].replicas = 3));
    world.edit((spec) => spec.workerGroupSpecs.push(workerGroup('extra', 1)));
    const { head } = world;
    rollout.undo(1);
    expect([imagesOf(world), world.pods('extra'), world.head]).toEqual([Array(3).fill('ray:1'), [], head]);
    expect(rollout.revisions).toBe('1+ 2+ 3+ 4+');
  });
});

test('a GPUPool is paused between batches, and a bad config is undone', () => {
  const sim = GpuPoolSimulation.of('hypervisor', 4);
  const rollout = rolloutIn(sim, gpuPools);
  sim.edit({ hypervisor: '2' });
  expect(rollout.status).toMatchObject({ state: 'Progressing', message: expect.stringContaining('25%') });
  rollout.pause();
  sim.advance(10 * MINUTE);
  expect([sim.tags('hypervisor'), rollout.status.state]).toEqual([{ 1: 3, 2: 1 }, 'Waiting']);
  rollout.pause(false);
  sim.advance(10 * MINUTE);
  sim.edit({ hypervisor: 'bad' });
  expect([sim.tags('hypervisor'), rollout.revisions]).toEqual([{ 2: 3, bad: 1 }, '1+ 2+ 3']);
  rollout.undo();
  sim.advance(10 * MINUTE);
  expect([sim.tags('hypervisor'), rollout.status.state]).toEqual([{ 2: 4 }, 'Complete']);
});

describe('a RayService', () => {
  const AUTO = 'muster.dev/auto-rollback';
  function running(manifest = rayService(), annotations = {}) {
    const world = simulateService({ ...manifest, metadata: { ...manifest.metadata, annotations } });
    return {
      world,
      rollout: rolloutIn(world.sim, rayServices),
      deploy: (path, options?) => world.edit((spec) => (spec.serveConfigV2 = serveConfig(path)), options),
      sent: () => world.serve(world.active).accepted.map(({ applications }) => applications[0].import_path),
    };
  }

  test('is not complete until Ray runs the new config, and stays on a bad one until it is undone', () => {
    const { world, rollout, deploy, sent } = running();
    deploy('broken:app', { settle: false });
    do expect(rollout.status.state).not.toBe('Complete');
    while (world.sim.round());
    expect([rollout.status.state, sent()]).toEqual(['Stuck', ['model:v1', 'broken:app']]);
    rollout.undo();
    expect([rollout.status.state, sent().at(-1), rollout.revisions]).toEqual([
      'Complete',
      'model:v1',
      '1+ 2 3+',
    ]);
    expect(world.writesAfterRestart()).toEqual([]);
  });

  test('while paused, gets no new config and no new cluster', () => {
    const { world, rollout, deploy, sent } = running();
    rollout.pause();
    expect([rollout.status.state, world.condition('SpecNotApplied')]).toEqual(['Complete', undefined]);
    deploy('model:v2');
    expect([rollout.status.state, sent()]).toEqual(['Waiting', ['model:v1']]);
    world.edit(useImage('ray:2'));
    expect([world.clusters.length, world.writesAfterRestart()]).toEqual([1, []]);
    rollout.pause(false);
    expect([rollout.status.state, sent()]).toEqual(['Complete', ['model:v2']]);
  });

  test('while paused, does not switch to a new cluster that is ready; an undo drops that', () => {
    const { world, rollout } = running();
    const first = world.active;
    world.newHeads = { slow: true };
    world.edit(useImage('ray:2'));
    rollout.pause();
    world.tell(world.pending, { slow: false });
    expect([world.selected, rollout.status.state]).toEqual([first, 'Waiting']);
    rollout.undo();
    expect([world.selected, world.pending, rollout.status.state]).toEqual([first, undefined, 'Complete']);
  });

  test('while paused, moves no more requests in an incremental upgrade', () => {
    const { world, rollout } = running(incrementalService());
    world.edit(useImage('ray:2'));
    rollout.pause();
    const { weights, pending } = world;
    world.sim.advance(5 * MINUTE);
    expect([world.weights, weights[pending], rollout.status.state]).toEqual([weights, 25, 'Waiting']);
    rollout.pause(false);
    expect(world.weights[pending]).toBe(50);
  });

  test('on request goes back to the last good config by itself, says so, and stays there', () => {
    const { world, rollout, deploy, sent } = running(rayService(), { [AUTO]: 'true' });
    deploy('model:v2');
    deploy('crashing:app');
    expect(sent().slice(2)).toEqual(['crashing:app', 'model:v2']);
    const message = expect.stringMatching(/config of revision 2, since revision 3 failed: .*truncated/);
    expect(world.condition('Stalled')).toMatchObject({ reason: 'RolledBack', message });
    expect(rollout.status).toMatchObject({ state: 'RolledBack', message });
    expect([world.status.serviceStatus, world.service.spec.serveConfigV2]).toEqual([
      'Running',
      serveConfig('crashing:app'),
    ]);
    expect(world.writesAfterRestart()).toEqual([]);

    deploy('broken:app');
    expect(sent().slice(4)).toEqual(['broken:app', 'model:v2']);
    deploy('model:v5');
    expect([rollout.status.state, rollout.revisions, world.cause]).toEqual([
      'Complete',
      '1+ 2+ 3 4 5+',
      undefined,
    ]);
  });

  test('goes back when asked in the same edit, with the operator restarting all the time', () => {
    const { world, rollout, deploy, sent } = running();
    world.edit((_, metadata) => (metadata.annotations[AUTO] = 'true'), { settle: false });
    deploy('broken:app', { settle: false });
    do world.sim.restart();
    while (world.sim.round(2));
    expect([rollout.status.state, sent().at(-1)]).toEqual(['RolledBack', 'model:v1']);
    rollout.annotate({ [AUTO]: null });
    expect([rollout.status.state, sent().at(-1)]).toEqual(['Stuck', 'broken:app']);
  });

  test('with a deadline gives up on a config that never runs, but not on one that has', () => {
    const { world, rollout, deploy, sent } = running(rayService(), { [AUTO]: '5m' });
    deploy('model:v2');
    world.tell(world.active, { slow: true });
    world.sim.advance(10 * MINUTE);
    expect(sent().at(-1)).toBe('model:v2');
    deploy('model:v3');
    world.sim.advance(4 * MINUTE);
    expect(rollout.status.state).toBe('Progressing');
    world.sim.advance(MINUTE);
    expect([rollout.status.state, sent().at(-1)]).toEqual(['RolledBack', 'model:v2']);
  });

  test('says when it has nothing to go back to, and when the request cannot be read', () => {
    const { world, rollout, deploy } = running(rayService(), {
      [AUTO]: 'true',
      'muster.dev/revision-history-limit': '0',
    });
    deploy('broken:app');
    expect(world.cause.message).toContain('so it is not rolled back');
    rollout.annotate({ [AUTO]: 'yes' });
    expect(world.condition('SpecNotApplied').message).toContain('a duration such as 10m');
  });
});
