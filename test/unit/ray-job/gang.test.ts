import { expect, test } from 'vitest';
import { pods } from '../../../src/api/core-kinds.ts';
import { volcanoPodGroups } from '../../../src/common/gang/volcano.ts';
import { ON_SHARED, simulatedJob } from '../../support/ray-job.ts';

const volcano = { flags: { batchScheduler: 'volcano' } };
const groupsOf = (run) => run.store.list(volcanoPodGroups);
const sizeOf = (run) => groupsOf(run).map(({ spec }) => [spec.minMember, spec.minResources.cpu]);

test.for([
  ['K8sJobMode', '2500m'],
  ['SidecarMode', '2500m'],
  ['HTTPMode', '2'],
])('in %s the job keeps one group, with room for its submitter', async ([submissionMode, cpu]) => {
  const run = await simulatedJob({ submissionMode }, volcano);
  expect(sizeOf(run)).toEqual([[2, cpu]]);
  expect(groupsOf(run)[0].metadata).toMatchObject({
    name: 'ray-train-pg',
    ownerReferences: [{ kind: 'RayJob' }],
  });
  expect(run.sim.writes.find(({ verb }) => verb === 'create').object.kind).toBe('PodGroup');
  const joined = run.store
    .list(pods)
    .map(({ metadata }) => metadata.annotations['scheduling.k8s.io/group-name']);
  expect(new Set(joined)).toEqual(new Set(['ray-train-pg']));
});

test('after the job the group shrinks with what is left of the cluster', async () => {
  const deletionRules = [
    { policy: 'DeleteWorkers', condition: { jobStatus: 'SUCCEEDED', ttlSeconds: 10 } },
    { policy: 'DeleteCluster', condition: { jobStatus: 'SUCCEEDED', ttlSeconds: 20 } },
  ];
  const run = await simulatedJob({ deletionStrategy: { deletionRules } }, volcano);
  run.ends('SUCCEEDED');
  expect(sizeOf(run)).toEqual([[2, '2']]);
  run.wait(10);
  expect(sizeOf(run)).toEqual([[1, '1']]);
  run.wait(10);
  expect(sizeOf(run)).toEqual([]);
  expect(run.events).toContain('BatchSchedulerCleanedUp');
});

test('a suspended job holds no place in the queue', async () => {
  const run = await simulatedJob({ shutdownAfterJobFinishes: true }, volcano);
  run.edit({ suspend: true });
  expect(groupsOf(run)).toEqual([]);
  run.edit({ suspend: false });
  expect(groupsOf(run)).toHaveLength(1);
});

test('a job on a selected cluster has no gang', async () => {
  const run = await simulatedJob(ON_SHARED, volcano);
  expect(groupsOf(run).map(({ metadata }) => metadata.name)).toEqual(['ray-shared-pg']);
  expect(run.submitter.spec.template.spec.schedulerName).toBeUndefined();
});

test("the scheduler's reason for a wait reaches the job", async () => {
  const run = await simulatedJob({}, { ...volcano, starts: () => false });
  run.store.patch(groupsOf(run)[0], { status: { phase: 'Pending' } });
  run.sim.settle();
  expect(run.status.message).toMatch(/queue default has not admitted it/);
});

test('a label that the scheduler cannot read is named before a cluster is made', async () => {
  const run = await simulatedJob(
    {},
    { ...volcano, metadata: { labels: { 'volcano.sh/network-topology-mode': 'firm' } } },
  );
  expect(run.status.message).toMatch(/network-topology-mode: must be hard or soft/);
  expect(run.cluster).toBeUndefined();
});

test.for([
  ['yunikorn', 'yunikorn'],
  ['kai-scheduler', 'kai-scheduler'],
  ['scheduler-plugins', 'scheduler-plugins-scheduler'],
])(
  'under %s the submitter goes to the same scheduler as the cluster',
  async ([batchScheduler, schedulerName]) => {
    const metadata = { labels: { 'ray.io/gang-scheduling-enabled': 'true' } };
    const run = await simulatedJob({}, { flags: { batchScheduler }, metadata });
    expect(run.store.list(pods).map(({ spec }) => spec.schedulerName)).toEqual(Array(3).fill(schedulerName));
  },
);

test("under YuniKorn every pod lists the same task groups, the submitter's among them", async () => {
  const metadata = { labels: { 'ray.io/gang-scheduling-enabled': 'true' } };
  const run = await simulatedJob({}, { flags: { batchScheduler: 'yunikorn' }, metadata });
  const lists = new Set(
    run.store.list(pods).map((pod) => pod.metadata.annotations['yunikorn.apache.org/task-groups']),
  );
  expect([...lists].map((list) => JSON.parse(list).map(({ name }) => name))).toEqual([
    ['headgroup', 'work', 'submittergroup'],
  ]);
});
