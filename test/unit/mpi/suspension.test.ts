import { describe, expect, test } from 'vitest';
import { MINUTE, timestamp } from '../../../src/lib/time.ts';
import { simulateMpi } from '../../support/mpi-simulation.ts';
import { mpiJob, VERSIONS } from '../../support/mpi.ts';

const suspended = { runPolicy: { suspend: true } };
const resumed = { runPolicy: { suspend: false } };

describe.for(VERSIONS)('a suspended %s job', (version) => {
  test('has no pods from the start, and no start time', () => {
    const world = simulateMpi(mpiJob(version, suspended));
    expect(world.children.map(({ kind }) => kind)).toEqual(
      version === 'v1' ? [] : ['ConfigMap', 'Service', 'Secret', 'Job'],
    );
    expect(world.podNames).toEqual([]);
    expect(world.states).toEqual(
      version === 'v1' ? ['Created', 'Suspended'] : ['Created', 'Running=False', 'Suspended'],
    );
    expect(world.job.status.startTime).toBeUndefined();
    expect(world.noise()).toEqual([]);
  });

  test('loses its pods whatever the policy, and resumes with a new start time', () => {
    const world = simulateMpi(mpiJob(version));
    const { startTime } = world.job.status;
    world.sim.advance(MINUTE);
    world.edit(suspended);
    expect(world.podNames).toEqual([]);
    expect(world.states).toEqual(['Created', 'Running=False', 'Suspended']);
    expect(world.condition('Running').reason).toBe('MPIJobSuspended');
    expect(world.job.status).toMatchObject({ startTime });
    expect(world.job.status.replicaStatuses).toEqual({ Launcher: {}, Worker: {} });

    world.edit(resumed);
    expect(world.states).toEqual(['Created', 'Suspended=False', 'Running']);
    expect(world.job.status.startTime).toBe(timestamp(world.sim.now));
    expect(world.podNames).toHaveLength(3);
    expect([...world.events('MPIJobSuspended'), ...world.events('MPIJobResumed')]).toHaveLength(2);
  });

  test('is active, and not Suspended, until its last pod has ended', () => {
    const world = simulateMpi(mpiJob(version));
    const end = world.linger(world.worker(1));
    world.edit(suspended);
    expect(world.states.at(-1)).toBe('Suspended=False');
    expect(world.job.status.replicaStatuses).toEqual({ Launcher: {}, Worker: { active: 1 } });
    expect(world.cause.message).toContain('pi-worker-1');
    end();
    expect([world.states.at(-1), world.job.status.replicaStatuses.Worker]).toEqual(['Suspended', {}]);
  });

  test('resumes only once its old pods have ended, and has lost no worker by it', () => {
    const world = simulateMpi(mpiJob(version));
    const end = world.linger(world.worker(1));
    world.edit(suspended);
    world.edit(resumed);
    expect(world.podNames).toEqual(['worker-1']);
    end();
    world.finish();
    expect(world.states.at(-1)).toBe('Succeeded');
  });

  test('records a result that came before the suspension', () => {
    const world = simulateMpi(mpiJob(version));
    world.finish(0, { settle: false });
    world.edit(suspended);
    expect(world.states.at(-1)).toBe('Succeeded');
  });

  test('resumes with an image that was changed meanwhile', () => {
    const world = simulateMpi(mpiJob(version, suspended));
    const template = { spec: { containers: [{ name: 'launcher', image: 'newer' }] } };
    world.edit({ ...resumed, mpiReplicaSpecs: { Launcher: { template } } });
    expect(world.launcher.spec.containers[0].image).toBe('newer');
  });
});

describe('a v2beta1 job', () => {
  test('keeps its workers until the launcher is on its way out, which would otherwise fail', () => {
    const world = simulateMpi(mpiJob('v2beta1'));
    world.sim.store.patch(world.job, { spec: suspended });
    world.sim.settle();
    expect(world.launcherJob.spec.suspend).toBe(true);
    expect(world.podNames).toHaveLength(3);
  });

  test('created suspended, given a nodeSelector and resumed, has a launcher that waits and has the selector', () => {
    const job = mpiJob('v2beta1', { ...suspended, launcherCreationPolicy: 'WaitForWorkersReady' });
    const world = simulateMpi(job, { starts: () => false });
    const { uid } = world.launcherJob.metadata;
    const template = { spec: { nodeSelector: { pool: 'a' } } };
    world.edit({ ...resumed, mpiReplicaSpecs: { Launcher: { template } } });
    world.start(world.worker(0));
    expect(world.launcher).toBeUndefined();
    world.start(world.worker(1));
    expect(world.launcher.spec.nodeSelector).toEqual({ pool: 'a' });
    expect(world.launcherJob.metadata.uid).toBe(uid);
  });

  test('with cleanPodPolicy Running keeps a failed worker while suspended, and replaces it on resuming', () => {
    const world = simulateMpi(mpiJob('v2beta1', { runPolicy: { cleanPodPolicy: 'Running' } }));
    world.exit(world.worker(1), 1);
    world.edit(suspended);
    expect(world.podNames).toEqual(['worker-1']);
    world.edit(resumed);
    expect(world.job.status.replicaStatuses.Worker).toEqual({ active: 2 });
  });
});
