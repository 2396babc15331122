import { expect, test } from 'vitest';
import { pods } from '../../../src/api/core-kinds.ts';
import { kai, kaiPodGroups } from '../../../src/common/gang/kai.ts';
import { served } from '../../support/model-serving-simulation.ts';
import { role } from '../../support/model-serving.ts';
import { simulateMpi } from '../../support/mpi-simulation.ts';
import { mpiJob } from '../../support/mpi.ts';
import { rayCluster, rayTemplate, simulateCluster, workerGroup } from '../../support/ray-cluster.ts';
import { simulatedJob } from '../../support/ray-job.ts';

const groupsIn = ({ store }) => store.list(kaiPodGroups);
const sizesOf = ({ spec }) => Object.fromEntries(spec.subGroups.map((each) => [each.name, each.minMember]));
const joinedBy = (members) => [
  ...new Set(members.map(({ metadata }) => metadata.annotations?.['pod-group-name'])),
];
const lacking = (...fields) => ({ serves: (_, field) => !fields.includes(field) });

function cluster({
  metadata = {},
  groups = [workerGroup('gpu', 8, { minReplicas: 1, maxReplicas: 20 })],
  ...assume
} = {}) {
  const manifest = rayCluster({ groups });
  Object.assign(manifest.metadata, metadata);
  return simulateCluster(manifest, { scheduler: kai, before: (sim) => Object.assign(sim.assume, assume) });
}

test('a cluster of a fixed size needs all its workers, whatever its minReplicas', () => {
  const world = cluster({
    groups: [workerGroup('gpu', 8, { minReplicas: 1, maxReplicas: 8 }), workerGroup('Odd.one', 1)],
  });
  const [group] = groupsIn(world.sim);
  expect(group.spec).toMatchObject({
    minMember: 10,
    priorityClassName: 'train',
    stalenessGracePeriod: '-1s',
  });
  expect(Object.values(sizesOf(group))).toEqual([1, 8, 1]);
  expect(joinedBy(world.pods())).toEqual([group.metadata.name]);
  const parts = world.pods().map(({ metadata }) => metadata.labels['kai.scheduler/subgroup-name']);
  expect(new Set(parts)).toEqual(new Set(Object.keys(sizesOf(group))));
  expect(parts.join()).toMatch(/^[-a-z\d,]+$/);
});

test('workloads of one name get different groups, in other namespaces and of other kinds', async () => {
  const job = await simulatedJob({}, { flags: { batchScheduler: 'kai-scheduler' } });
  const worlds = [
    ...['default', 'other'].map((namespace) => cluster({ metadata: { name: 'train', namespace } })),
    simulateMpi(mpiJob('v1', { name: 'train' }), { scheduler: kai }),
    job,
  ];
  expect(new Set(worlds.map(({ sim }) => groupsIn(sim)[0].metadata.name)).size).toBe(4);
  expect(joinedBy(job.store.list(pods))).toEqual([groupsIn(job)[0].metadata.name]);
  expect(sizesOf(groupsIn(job)[0])).toEqual({ headgroup: 1, work: 1, submittergroup: 0 });
});

test("the settings that KAI's grouper reads reach the group", () => {
  const place = (level) => ({
    'kai.scheduler/topology': 'site',
    'kai.scheduler/topology-required-placement': level,
  });
  const template = { ...rayTemplate(), metadata: { annotations: place('rack'), labels: { project: 'ml' } } };
  const labels = {
    'kai.scheduler/node-pool': 'a',
    priorityClassName: 'build',
    'kai.scheduler/preemptibility': 'preemptible',
  };
  const annotations = { ...place('zone'), 'kai.scheduler/staleness-grace-period': '1m30s' };
  const [group] = groupsIn(
    cluster({ metadata: { labels, annotations }, groups: [workerGroup('gpu', 2, { template })] }).sim,
  );
  expect(group).toMatchObject({
    metadata: { labels: { 'kai.scheduler/node-pool': 'a' } },
    spec: {
      queue: 'ml-a',
      priorityClassName: 'build',
      preemptibility: 'preemptible',
      stalenessGracePeriod: '1m30s',
      topologyConstraint: { topology: 'site', requiredTopologyLevel: 'zone' },
      subGroups: [{ name: 'headgroup' }, { topologyConstraint: { requiredTopologyLevel: 'rack' } }],
    },
  });
});

test.for([
  { annotations: { 'kai.scheduler/staleness-grace-period': '2 days' } },
  { annotations: { 'kai.scheduler/preemption-delay': '-1s' } },
  { labels: { 'kai.scheduler/preemptibility': 'no' } },
])('%j is refused by name', (metadata) => {
  const world = cluster({ metadata });
  expect(world.cause.message).toContain(Object.keys(Object.values(metadata)[0])[0]);
  expect([groupsIn(world.sim), world.pods()]).toEqual([[], []]);
});

test("a ModelServing's group takes its template's queue and priority", () => {
  const decode = role('decode', { podSpec: { priorityClassName: 'inference' } });
  decode.entryTemplate.metadata = { labels: { 'kai.scheduler/queue': 'serving' } };
  const [group] = groupsIn(served({ roles: [decode], schedulerName: 'kai-scheduler' }));
  expect(group.spec).toMatchObject({ minMember: 2, queue: 'serving', priorityClassName: 'inference' });
});

test("a ModelServing's group of an earlier release keeps its name", () => {
  const sim = served({ schedulerName: 'kai-scheduler' });
  const [group] = groupsIn(sim);
  const { labels, ownerReferences, namespace } = group.metadata;
  sim.store.delete(group);
  sim.store.create({ ...group, metadata: { name: 'llm-0', namespace, labels, ownerReferences } });
  expect(sim.lostBy(() => sim.restart())).toEqual([]);
  expect([sim.names(kaiPodGroups), joinedBy(sim.pods)]).toEqual([['llm-0'], ['llm-0']]);
});

test('before 0.15 the grouper keeps Ray', () => {
  const world = cluster(lacking('spec.minSubGroup'));
  expect([groupsIn(world.sim), joinedBy(world.pods())]).toEqual([[], [undefined]]);
  expect(world.head.spec.schedulerName).toBe('kai-scheduler');
});

test("a cluster that runs in the grouper's group stays there until it starts again", () => {
  const old = lacking('spec.minSubGroup');
  const world = cluster(old);
  world.sim.assume.serves = () => true;
  world.edit((spec) => (spec.workerGroupSpecs[0].replicas = 9));
  expect([groupsIn(world.sim), joinedBy(world.pods())]).toEqual([[], [undefined]]);
  for (const suspend of [true, false]) world.edit((spec) => (spec.suspend = suspend));
  expect(joinedBy(world.pods())).toEqual([groupsIn(world.sim)[0].metadata.name]);
});

test('where KAI would evict a gang below its minimum, that grows only as new pods get nodes', () => {
  const world = cluster({ ...lacking('spec.stalenessGracePeriod'), starts: () => false });
  const bindAll = () => world.pods().forEach((pod) => world.patch(pod, { spec: { nodeName: 'a' } }));
  bindAll();
  world.edit((spec) => (spec.workerGroupSpecs[0].replicas = 12));
  expect(groupsIn(world.sim)[0].spec).toMatchObject({ minMember: 9, subGroups: [{}, { minMember: 8 }] });
  bindAll();
  expect(groupsIn(world.sim)[0].spec).toMatchObject({ minMember: 13, subGroups: [{}, { minMember: 12 }] });
  expect(world.events('GangFieldUnsupported')).toEqual([]);
});
