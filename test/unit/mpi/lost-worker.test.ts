import { describe, expect, test } from 'vitest';
import { configMaps } from '../../../src/api/core-kinds.ts';
import { MINUTE, SECOND, timestamp } from '../../../src/lib/time.ts';
import { simulateMpi } from '../../support/mpi-simulation.ts';
import { mpiJob, VERSIONS } from '../../support/mpi.ts';

function setContainer({ sim }, pod, status, phase = 'Running') {
  const containerStatuses = [{ ...pod.status.containerStatuses[0], ready: false, ...status }];
  sim.store.patch(pod, { status: { phase, containerStatuses } });
}

const ended = ({ sim }, pod, exitCode) => ({
  terminated: { exitCode, startedAt: pod.status.startTime, finishedAt: timestamp(sim.now) },
});

/** As a kubelet reports it, with its times. Like the others here, it leaves the operator to catch up later. */
function exitWith0(world) {
  const { launcher } = world;
  world.finish(0, { settle: false });
  setContainer(world, launcher, { state: ended(world, launcher, 0) }, 'Succeeded');
}

function restart(world, restartCount = 1, pod = world.worker(1)) {
  const state = { running: { startedAt: timestamp(world.sim.now) } };
  setContainer(world, pod, { restartCount, state, lastState: ended(world, pod, 137) });
}

const LOSSES = {
  deleted: (world) => world.sim.store.delete(world.worker(1)),
  'deleted, and slow to go'(world) {
    const end = world.linger(world.worker(1));
    setContainer(world, world.worker(1), { state: ended(world, world.worker(1), 0) });
    world.sim.store.delete(world.worker(1));
    return end;
  },
  restarted: (world) => restart(world),
};

function settled(world) {
  world.settle();
  world.sim.advance(5 * SECOND);
  return world.states.at(-1);
}

function run(version, { runPolicy, launcher, ...fields } = {}) {
  const world = simulateMpi(
    mpiJob(version, {
      runPolicy: { backoffLimit: 2, ...runPolicy },
      launcher: { restartPolicy: 'OnFailure', ...launcher },
      ...fields,
    }),
  );
  world.sim.advance(MINUTE);
  return world;
}

describe.for(VERSIONS)('a %s launcher that exits with 0', (version) => {
  const launches = (world) =>
    world.writes('create', version === 'v1' ? 'Pod' : 'Job').filter((name) => name === 'pi-launcher').length;

  describe.for(Object.entries(LOSSES))('after a worker was %s', ([, lose]) => {
    test.for(['up', 'down'])('is run again, and can then succeed, with the operator %s', (operator) => {
      const world = run(version);
      const end = lose(world);
      if (operator === 'up') world.settle();
      world.sim.advance(2 * SECOND);
      exitWith0(world);
      world.sim.restart();
      if (operator === 'down') world.sim.now += 60 * MINUTE;
      world.settle();
      expect(launches(world)).toBe(end ? 1 : 2);
      end?.();
      expect([settled(world), launches(world)]).toEqual(['Running', 2]);
      expect(world.events('WorkerLost')).toMatchObject([{ message: expect.stringContaining('pi-worker-1') }]);
      exitWith0(world);
      expect(settled(world)).toBe('Succeeded');
    });

    test('succeeds if it went on for a while, as an elastic job does', () => {
      const world = run(version);
      lose(world);
      world.settle();
      world.sim.advance(31 * SECOND);
      exitWith0(world);
      expect([settled(world), launches(world)]).toEqual(['Succeeded', 1]);
    });

    test("succeeds at once if it is elastic Horovod's", () => {
      const world = run(version, { launcher: { container: { args: ['--host-discovery-script', 'x'] } } });
      lose(world);
      exitWith0(world);
      expect(settled(world)).toBe('Succeeded');
    });

    test('succeeds if that was after it had ended, even if a TTL then removes its Job', () => {
      const world = run(version);
      exitWith0(world);
      world.settle();
      world.sim.advance(SECOND);
      if (lose === LOSSES.restarted) world.sim.now += 5 * SECOND;
      lose(world);
      if (world.launcherJob) world.sim.store.delete(world.launcherJob);
      expect(settled(world)).toBe('Succeeded');
    });
  });

  test('is run no more often than backoffLimit allows, whatever crashes or replaces the job', () => {
    const world = run(version);
    for (let losses = 0; losses < 3; losses++) {
      world.delete(world.worker(0));
      world.replace();
      exitWith0(world);
      while (world.sim.round(1)) world.sim.restart();
      world.replace();
      world.sim.advance(MINUTE);
    }
    expect([world.states.at(-1), launches(world)]).toEqual(['Failed', 3]);
    expect(world.condition('Failed').message).toMatch(/lost a worker: pod pi-worker-0 .* no more than 2/);
    expect(world.job.status.replicaStatuses.Launcher).toEqual({ failed: 1 });
  });

  test("waits for a worker's kubelet that reports later than its own", () => {
    const world = run(version);
    exitWith0(world);
    world.settle();
    world.sim.advance(3 * SECOND);
    restart(world);
    expect([settled(world), launches(world)]).toEqual(['Running', 2]);
  });

  test('is run again if later restarts hide the one that ended it', () => {
    const world = run(version);
    exitWith0(world);
    world.sim.now += 10 * MINUTE;
    const pod = {
      ...world.worker(1),
      status: { ...world.worker(1).status, startTime: timestamp(world.sim.now) },
    };
    restart(world, 4, pod);
    expect([settled(world), launches(world)]).toEqual(['Running', 2]);
  });

  test("is run again minutes after a worker's node died, though the worker was replaced", () => {
    const world = run(version);
    const conditions = [{ type: 'Ready', status: 'False', lastTransitionTime: timestamp(world.sim.now) }];
    world.patch(world.worker(1), { status: { conditions } });
    world.delete(world.worker(1));
    world.sim.advance(8 * MINUTE);
    exitWith0(world);
    expect([settled(world), launches(world)]).toEqual(['Running', 2]);
  });

  test.for([
    ['a scale-down', [1]],
    ['a scale-up', [3]],
    ['a scale-down and up', [1, 2]],
  ])('succeeds just after %s', ([, counts]) => {
    const world = run(version);
    for (const replicas of counts) world.edit({ mpiReplicaSpecs: { Worker: { replicas } } });
    exitWith0(world);
    expect(settled(world)).toBe('Succeeded');
  });

  test('succeeds if its workers end with it', () => {
    const world = run(version);
    setContainer(world, world.worker(0), { state: ended(world, world.worker(0), 0) }, 'Succeeded');
    exitWith0(world);
    world.sim.now += SECOND;
    setContainer(world, world.worker(1), { state: ended(world, world.worker(1), 1) }, 'Failed');
    expect(settled(world)).toBe('Succeeded');
  });

  test.for([
    [false, 1, 'Succeeded'],
    [true, 2, 'Running'],
  ])(
    'in a job from a release that kept no record is judged by its status (lost: %s)',
    ([loses, ...expected]) => {
      const world = run(version);
      for (const holder of [world.job, world.get(configMaps, 'pi-config')])
        world.sim.store.patch(holder, { metadata: { annotations: { 'muster.dev/attempt': null } } });
      if (loses) LOSSES.deleted(world);
      exitWith0(world);
      const state = settled(world);
      expect([launches(world), state]).toEqual(expected);
    },
  );
});

test('a v1 launcher that is never restarted fails the job', () => {
  const world = run('v1', { launcher: { restartPolicy: 'Never' } });
  world.delete(world.worker(0));
  exitWith0(world);
  expect(settled(world)).toBe('Failed');
});

test('a second launcher Job has what the first left of the limits', () => {
  const world = run('v2beta1', { runPolicy: { backoffLimit: 5, activeDeadlineSeconds: 100 } });
  world.patch(world.launcherJob, { status: { failed: 2 } });
  world.delete(world.worker(0));
  exitWith0(world);
  settled(world);
  expect(world.launcherJob.spec).toMatchObject({ backoffLimit: 2, activeDeadlineSeconds: 40 });
});
