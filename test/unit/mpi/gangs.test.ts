import { describe, expect, test } from 'vitest';
import { coscheduling, coschedulingPodGroups } from '../../../src/common/gang/coscheduling.ts';
import { kai } from '../../../src/common/gang/kai.ts';
import { volcano, volcanoPodGroups } from '../../../src/common/gang/volcano.ts';
import { yunikorn } from '../../../src/common/gang/yunikorn.ts';
import { MINUTE } from '../../../src/lib/time.ts';
import { simulateMpi } from '../../support/mpi-simulation.ts';
import { mpiJob, VERSIONS } from '../../support/mpi.ts';

const SIZED = {
  launcher: { container: { resources: { requests: { cpu: 1 } } } },
  worker: {
    replicas: 4,
    container: { resources: { requests: { cpu: 4 }, limits: { 'nvidia.com/gpu': 1 } } },
    spec: {
      initContainers: [
        { name: 'proxy', image: 'proxy', restartPolicy: 'Always', resources: { requests: { cpu: 1 } } },
      ],
    },
  },
};
const policy = (schedulingPolicy) => ({ runPolicy: { schedulingPolicy } });

function underVolcano(version, fields = {}, { phase = 'Inqueue', ...options } = {}) {
  const world = simulateMpi(mpiJob(version, fields), { scheduler: volcano, ...options });
  const group = () => world.get(volcanoPodGroups, 'pi');
  if (phase && group()) world.patch(group(), { status: { phase } });
  return Object.assign(world, { group });
}

describe.for(VERSIONS)('the gang of a %s job', (version) => {
  test('counts sidecars, and GPUs that have only a limit, and follows scaling', () => {
    const world = underVolcano(version, SIZED);
    expect(world.group().spec).toMatchObject({
      minMember: 5,
      minResources: { cpu: '21', 'nvidia.com/gpu': '4' },
    });
    expect(world.group().spec.minResources.memory).toBe(version === 'v1' ? '512Mi' : undefined);
    for (const { metadata, spec } of [world.launcher, world.worker(3)])
      expect([spec.schedulerName, metadata.annotations['scheduling.k8s.io/group-name']]).toEqual([
        'volcano',
        'pi',
      ]);
    world.edit({ mpiReplicaSpecs: { Worker: { replicas: 1 } } });
    expect(world.group()).toMatchObject({
      spec: { minMember: 2, minResources: { cpu: '6' } },
      status: { phase: 'Inqueue' },
    });
  });

  test.for([
    [0, 0, undefined],
    [3, 3, '11'],
    [9, 5, '21'],
  ])(
    'with minAvailable %i takes the launcher first, and no more pods than exist',
    ([minAvailable, minMember, cpu]) => {
      const { spec } = underVolcano(version, { ...SIZED, ...policy({ minAvailable }) }).group();
      expect([spec.minMember, spec.minResources?.cpu]).toEqual([minMember, cpu]);
    },
  );

  test('has the queue, priority and resources that the job names', () => {
    const named = { queue: 'research', priorityClass: 'high', minResources: { cpu: 2 } };
    expect(underVolcano(version, { ...SIZED, ...policy(named) }).group().spec).toEqual({
      minMember: 5,
      minResources: { cpu: '2' },
      queue: 'research',
      priorityClassName: 'high',
    });
  });

  test('gives up its place on suspension and at the end', () => {
    const world = underVolcano(version);
    world.edit({ runPolicy: { suspend: true } });
    expect(world.group()).toBeUndefined();
    world.edit({ runPolicy: { suspend: false } });
    world.patch(world.group(), { status: { phase: 'Inqueue' } });
    world.finish();
    expect([world.group(), world.podNames.length]).toEqual([undefined, 3]);
    expect(world.events('JobTerminated')).toHaveLength(version === 'v1' ? 1 : 0);
  });

  test.for([
    [
      'stays Pending',
      {
        phase: 'Pending',
        conditions: [{ type: 'Unschedulable', status: 'True', message: 'quota is spent' }],
      },
      'queue nowhere has not admitted it: quota is spent',
    ],
    ['names a missing queue', undefined, 'queue nowhere exists and is open'],
  ])('that %s has the reason on the job, and causes no more writes', ([, status, words]) => {
    const world = underVolcano(version, policy({ queue: 'nowhere' }), { phase: null, starts: () => false });
    world.patch(world.group(), { status });
    world.sim.advance(MINUTE);
    expect(world.condition('Stalled')).toMatchObject({
      reason: 'GangPending',
      message: expect.stringContaining(words),
    });
    world.sim.advance(60 * MINUTE);
    expect(world.noise()).toEqual([]);
  });

  test("does not take over, or delete, somebody else's group", () => {
    const metadata = { name: 'pi', namespace: 'default' };
    const before = (sim) =>
      sim.apply({
        apiVersion: 'scheduling.volcano.sh/v1beta1',
        kind: 'PodGroup',
        metadata,
        spec: { minMember: 7 },
      });
    const world = underVolcano(version, {}, { before });
    expect([world.events('ErrResourceExists').length, world.podNames]).toEqual([1, []]);
    world.edit({ runPolicy: { suspend: true } });
    expect(world.group().spec).toEqual({ minMember: 7 });
  });

  test('says that the CRD is missing, and gets its group when that comes', () => {
    const world = underVolcano(
      version,
      {},
      { serves: (kind) => kind !== volcanoPodGroups, starts: () => false },
    );
    expect(world.condition('Stalled').reason).toBe('GangSchedulerMissing');
    world.sim.assume.serves = undefined;
    world.settle();
    expect([world.group().spec.minMember, world.condition('Stalled')]).toEqual([3, undefined]);
  });

  test('leaves out running pods that another scheduler placed', () => {
    const world = underVolcano(version);
    world.patch(world.worker(0), { spec: { schedulerName: 'default-scheduler' } });
    expect(world.group().spec.minMember).toBe(2);
  });

  test('works under scheduler-plugins, YuniKorn and KAI', () => {
    const under = (scheduler, named) => simulateMpi(mpiJob(version, policy(named)), { scheduler });
    const plugins = under(coscheduling, { scheduleTimeoutSeconds: 30 });
    expect(plugins.get(coschedulingPodGroups, 'pi').spec).toMatchObject({
      minMember: 3,
      scheduleTimeoutSeconds: 30,
    });
    expect(plugins.launcher.metadata.labels['scheduling.x-k8s.io/pod-group']).toBe('pi');

    const { labels, annotations } = under(yunikorn, { queue: 'root.a' }).worker(0).metadata;
    expect(labels.queue).toBe('root.a');
    expect(JSON.parse(annotations['yunikorn.apache.org/task-groups'])).toMatchObject([
      { name: 'launcher', minMember: 1 },
      { name: 'worker', minMember: 2 },
    ]);
    expect(under(kai, { queue: 'a' }).launcher).toMatchObject({
      metadata: { labels: { 'kai.scheduler/queue': 'a' } },
      spec: { schedulerName: 'kai-scheduler' },
    });
  });
});

describe('in v1', () => {
  test('pods and the deadline wait for the queue, but a running job does not', () => {
    const world = underVolcano('v1', { runPolicy: { activeDeadlineSeconds: 60 } }, { phase: 'Pending' });
    world.sim.advance(10 * MINUTE);
    expect([world.podNames, world.job.status.startTime]).toEqual([[], undefined]);
    world.patch(world.group(), { status: { phase: 'Inqueue' } });
    world.patch(world.group(), { status: { phase: 'Pending' } });
    world.delete(world.worker(0));
    expect([world.podNames.length, world.states.at(-1)]).toEqual([3, 'Running']);
  });

  test('a role sent to another scheduler stays there, and is not counted', () => {
    const world = underVolcano('v1', {
      launcher: { spec: { schedulerName: 'other' } },
      worker: { spec: { schedulerName: 'volcano' } },
    });
    expect([world.launcher.spec.schedulerName, world.group().spec.minMember]).toEqual(['other', 2]);
    expect(world.events('SettedPodTemplateSchedulerName')).toHaveLength(1);
  });
});

describe('in v2beta1', () => {
  test('a launcher that waits for ready workers has room reserved, but is not waited for', () => {
    const world = underVolcano(
      'v2beta1',
      { ...SIZED, launcherCreationPolicy: 'WaitForWorkersReady' },
      { starts: () => false },
    );
    expect(world.podNames).toHaveLength(4);
    expect(world.group().spec).toMatchObject({ minMember: 4, minResources: { cpu: '21' } });
  });

  test('the queue may come from an annotation, and the priority from the pods', () => {
    const metadata = { annotations: { 'scheduling.volcano.sh/queue-name': 'research' } };
    const world = underVolcano('v2beta1', { metadata, worker: { spec: { priorityClassName: 'high' } } });
    expect(world.group().spec).toMatchObject({ queue: 'research', priorityClassName: 'high' });
  });
});
