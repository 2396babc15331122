import { describe, expect, test } from 'vitest';
import { configMaps, pods } from '../../../src/api/core-kinds.ts';
import { MINUTE, SECOND, timestamp } from '../../../src/lib/time.ts';
import { simulateMpi } from '../../support/mpi-simulation.ts';
import { mpiJob, VERSIONS } from '../../support/mpi.ts';

const ALL = ['launcher', 'worker-0', 'worker-1'];

describe.for(VERSIONS)('a %s job', (version) => {
  const run = (fields = {}, options = {}) => simulateMpi(mpiJob(version, fields), options);

  test('runs, succeeds, and is quiet at both stages', () => {
    const world = run();
    expect(world.states).toEqual(['Created', 'Running']);
    expect(world.job.status).toMatchObject({
      startTime: timestamp(world.sim.now),
      replicaStatuses: { Launcher: { active: 1 }, Worker: { active: 2 } },
    });
    expect(world.cause).toBeUndefined();
    expect(world.noise()).toEqual([]);

    world.sim.advance(MINUTE);
    world.finish();
    expect(world.states).toEqual(['Created', 'Running=False', 'Succeeded']);
    expect(world.condition('Running').reason).toBe('MPIJobRunning');
    expect(world.job.status.completionTime).toBe(timestamp(world.sim.now));
    expect(world.job.status.replicaStatuses).toEqual({ Launcher: { succeeded: 1 }, Worker: {} });
    for (const reason of ['MPIJobCreated', 'MPIJobRunning', 'MPIJobSucceeded'])
      expect(world.events(reason), reason).toHaveLength(1);
    expect(world.noise()).toEqual([]);
    expect(world.controller.summarize(world.job)).toMatchObject({ state: 'Succeeded', outcome: 'succeeded' });
  });

  test('fails with its launcher, and says with which code', () => {
    const world = run();
    world.finish(3);
    expect(world.condition('Failed')).toMatchObject({
      reason: version === 'v1' ? 'MPIJobFailed' : 'BackoffLimitExceeded',
      message: expect.stringContaining('exited with code 3'),
    });
    expect(world.job.status.replicaStatuses.Launcher).toEqual({ failed: 1 });
    expect(world.controller.summarize(world.job).cause.message).toContain('code 3');
  });

  test('never starts again once it has ended, whatever is deleted or edited', () => {
    const world = run();
    world.finish();
    const { status } = world.job;
    for (const child of world.children) world.delete(child);
    world.edit({ runPolicy: { suspend: true } });
    world.edit({ runPolicy: { suspend: false } });
    expect(world.children).toEqual([]);
    expect(world.job.status).toEqual(status);
  });

  test.for([
    ['None', ALL],
    ['Running', ['launcher', 'worker-1']],
    ['All', version === 'v1' ? [] : ['launcher']],
  ])('with cleanPodPolicy %s leaves %j', ([cleanPodPolicy, left]) => {
    const world = run({ runPolicy: { cleanPodPolicy } });
    world.exit(world.worker(1), 0);
    world.finish();
    expect(world.podNames).toEqual(left);
  });

  test('is failed for good by an evicted worker, and its launcher cannot make it succeed', () => {
    const world = run({ runPolicy: { cleanPodPolicy: 'Running' } });
    world.evict(world.worker(1));
    expect(world.condition('Failed')).toMatchObject({
      reason: 'MPIJobEvicted',
      message: expect.stringContaining('low on memory'),
    });
    expect(world.events('MPIJobEvicted')).toMatchObject([{ type: 'Warning' }]);
    expect(world.job.status.completionTime).toBeDefined();
    expect(world.podNames).toEqual(['worker-1']);
    if (world.launcherJob)
      world.patch(world.launcherJob, { status: { conditions: [{ type: 'Complete', status: 'True' }] } });
    expect(world.states.at(-1)).toBe('Failed');
  });

  test('makes a deleted child again, and does not take how a deleted pod ends for a result', () => {
    const world = run();
    const before = world.children.map(({ kind, metadata }) => `${kind} ${metadata.name}`).toSorted();
    world.patch(world.worker(0), { metadata: { finalizers: ['example.com/slow'] } });
    world.delete(world.worker(0));
    world.evict(world.worker(0));
    world.patch(world.worker(0), { metadata: { finalizers: null } });
    for (const child of world.children) world.delete(child);
    expect(world.children.map(({ kind, metadata }) => `${kind} ${metadata.name}`).toSorted()).toEqual(before);
    expect(world.states).toEqual(['Created', 'Running']);
  });

  test('follows its worker count without touching the launcher', () => {
    const world = run();
    const { uid } = world.launcher.metadata;
    const lines = (key) => world.get(configMaps, 'pi-config').data[key].match(/pi-worker-\d+/g);
    world.sim.assume.starts = ({ metadata }) => metadata.name !== 'pi-worker-3';
    world.edit({ mpiReplicaSpecs: { Worker: { replicas: 11 } } });
    expect(lines('hostfile')).toEqual(Array.from({ length: 11 }, (_, index) => `pi-worker-${index}`));
    expect(lines('discover_hosts.sh').slice(0, 5)).toEqual(
      [0, 1, 10, 2, 4].map((index) => `pi-worker-${index}`),
    );

    world.patch(world.worker(0), { metadata: { finalizers: ['example.com/slow'] } });
    world.delete(world.worker(0));
    world.edit({ mpiReplicaSpecs: { Worker: { replicas: 2 } } });
    expect(world.podNames).toEqual(ALL);
    expect(lines('discover_hosts.sh')).toEqual(['pi-worker-1']);
    expect(world.launcher.metadata.uid).toBe(uid);
  });

  test('gives a template edit only to pods made later', () => {
    const world = run();
    const template = { spec: { containers: [{ name: 'worker', image: 'newer' }] } };
    world.edit({ mpiReplicaSpecs: { Worker: { replicas: 3, template } } });
    expect([0, 1, 2].map((index) => world.worker(index).spec.containers[0].image)).toEqual([
      'mpi',
      'mpi',
      'newer',
    ]);
    expect(world.writes('delete')).toEqual([]);
  });

  test('says which pod is stuck, before its other conditions, until it is not', () => {
    const world = run({}, { starts: ({ metadata }) => metadata.name !== 'pi-worker-1' });
    expect(world.cause).toMatchObject({ stuck: false, message: '1 of 2 workers are ready' });
    const containerStatuses = [
      { name: 'worker', restartCount: 0, state: { waiting: { reason: 'ErrImagePull' } } },
    ];
    world.patch(world.worker(1), { status: { containerStatuses } });
    expect(world.states[0]).toBe('Stalled');
    expect(world.cause).toMatchObject({ reason: 'ImagePullFailed', about: { name: 'pi-worker-1' } });
    world.start(world.worker(1));
    expect(world.states).toEqual(['Created', 'Running']);
  });

  const held = (fields, starts = /worker/) => {
    const world = run(fields, { starts: ({ metadata }) => starts.test(metadata.name) });
    world.showLauncherWaiting();
    const goesOn = () => world.get(configMaps, 'pi-config').data['discover_hosts.sh'].includes('\n# go on\n');
    return { world, goesOn };
  };
  const elastic = {
    launcher: { container: { args: ['--host-discovery-script', '/etc/mpi/discover_hosts.sh'] } },
  };

  test.for([
    ['all workers are ready', 2, {}, /worker/],
    ['some workers of an elastic job are ready', 2, elastic, /worker-0/],
    ['some workers of any job are ready', 30, {}, /worker-0/],
  ])('tells its launcher to go on, with a warning, once %s for %i minutes', ([, minutes, fields, starts]) => {
    const { world, goesOn } = held(fields, starts);
    world.sim.advance(minutes * MINUTE - SECOND);
    expect(goesOn()).toBe(false);
    world.sim.advance(SECOND);
    expect(goesOn()).toBe(true);
    expect(world.events('WaitForWorkersEnded')).toMatchObject([{ type: 'Warning' }]);
    world.start(world.launcher);
    expect(goesOn()).toBe(false);
  });

  test('waits for a pending worker without limit if it asks to', () => {
    const { world, goesOn } = held(
      { metadata: { annotations: { 'muster.dev/wait-for-workers': 'true' } } },
      /worker-0/,
    );
    world.sim.advance(600 * MINUTE);
    expect(goesOn()).toBe(false);
  });

  test('says so when its launcher waits on all the same', () => {
    const { world } = held({});
    world.sim.advance(4 * MINUTE);
    expect(world.cause).toMatchObject({
      reason: 'WorkersUnreachable',
      about: { container: 'wait-for-workers' },
    });
  });

  test('is stuck with the name of a worker that never finishes terminating', () => {
    const world = run();
    world.linger(world.worker(1));
    world.delete(world.worker(1));
    world.sim.advance(10 * MINUTE);
    expect(world.condition('Stalled').message).toContain('pi-worker-1');
  });

  test('fails rather than wait for a worker that has ended', () => {
    const world = run({}, { starts: ({ metadata }) => metadata.name.includes('worker') });
    world.showLauncherWaiting();
    world.exit(world.worker(0), 0);
    expect(world.condition('Failed').message).toBe(
      'pod pi-worker-0 exited with code 0 before the launcher could reach it',
    );
  });

  test("stops at a child's name that is somebody else's, and changes nothing of it", () => {
    const stranger = {
      apiVersion: 'v1',
      kind: 'ConfigMap',
      metadata: { name: 'pi-config', namespace: 'default' },
      data: { a: 'b' },
    };
    const world = run({}, { before: (sim) => sim.apply(stranger) });
    expect(world.events('ErrResourceExists')).toMatchObject([
      { message: expect.stringContaining('ConfigMap pi-config') },
    ]);
    expect(world.get(configMaps, 'pi-config').data).toEqual({ a: 'b' });
    expect(world.podNames).toEqual([]);
    world.delete(world.get(configMaps, 'pi-config'));
    expect(world.states).toEqual(['Created', 'Running']);
  });

  test('quotes a quota that refuses its workers, and starts no launcher', () => {
    const refuse = ({ kind }) =>
      kind === pods ? { problem: 'quota', message: 'exceeded quota: small' } : undefined;
    const world = run({}, { refuse });
    expect(world.condition('Stalled')).toMatchObject({
      reason: 'QuotaExceeded',
      message: expect.stringContaining('small'),
    });
    expect(world.events('MPIJobFailed')).not.toEqual([]);
    expect(world.events('FailedCreatePod')).toHaveLength(version === 'v1' ? 1 : 0);
    expect(world.podNames).toEqual([]);
  });

  test('is left entirely alone when it is for MultiKueue', () => {
    const world = run({ runPolicy: { managedBy: 'kueue.x-k8s.io/multikueue' } });
    expect([...world.sim.writes, ...world.sim.events]).toEqual([]);
  });

  test.for(['kubeflow.org/mpi-operator', 'kubeflow.org/training-operator'])(
    'runs when managed by %s',
    (managedBy) => {
      expect(run({ runPolicy: { managedBy } }).podNames).toEqual(ALL);
    },
  );

  test('without workers is only its launcher, which waits for nothing', () => {
    const world = run({ worker: null });
    expect(world.states).toEqual(['Created', 'Running']);
    expect(JSON.stringify(world.launcher)).not.toContain('wait-for-workers');
  });
});
