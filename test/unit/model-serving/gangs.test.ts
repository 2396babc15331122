import { expect, test } from 'vitest';
import { coschedulingPodGroups } from '../../../src/common/gang/coscheduling.ts';
import { volcanoPodGroups } from '../../../src/common/gang/volcano.ts';
import { MINUTE } from '../../../src/lib/time.ts';
import { served, ServingSimulation } from '../../support/model-serving-simulation.ts';
import { label, role } from '../../support/model-serving.ts';

const GROUP_NAME = 'scheduling.k8s.io/group-name';
const gpu = { resources: { requests: { cpu: '1' }, limits: { 'nvidia.com/gpu': 2 } } };
const sidecar = {
  name: 'proxy',
  image: 'v1',
  restartPolicy: 'Always',
  resources: { requests: { cpu: '500m' } },
};
const roles = [
  role('prefill', { replicas: 3, container: gpu, podSpec: { initContainers: [sidecar] } }),
  role('decode', { replicas: 2, workers: 0, container: gpu }),
];
const networkTopology = {
  groupPolicy: { highestTierAllowed: 2 },
  rolePolicy: { mode: 'soft', highestTierAllowed: 1 },
};
const inQueue = (name) => ({ metadata: { annotations: { 'scheduling.volcano.sh/queue-name': name } } });

test('a PodGroup asks for what the scheduler will charge for the fewest instances that will do', () => {
  const template = { gangPolicy: { minRoleReplicas: { prefill: 2 } }, networkTopology };
  const sim = served({ replicas: 2, roles, template, ...inQueue('gpus') });
  const subGroup = (name, subGroupSize) => ({
    name,
    labelSelector: { matchLabels: { [label('name')]: 'llm', [label('role')]: name } },
    matchLabelKeys: [label('role-id')],
    subGroupSize,
    minSubGroups: 2,
    networkTopology: networkTopology.rolePolicy,
  });
  expect(sim.podGroup('llm-1').spec).toEqual({
    minMember: 6,
    minResources: { cpu: '8', 'nvidia.com/gpu': '12' },
    queue: 'gpus',
    networkTopology: { mode: 'hard', highestTierAllowed: 2 },
    subGroupPolicy: [subGroup('prefill', 2), subGroup('decode', 1)],
  });
  expect(sim.pod('llm-1-prefill-2-1')).toMatchObject({
    metadata: { annotations: { [GROUP_NAME]: 'llm-1', 'volcano.sh/task-spec': 'prefill-2' } },
    spec: { schedulerName: 'volcano' },
  });
});

test('queue and topology are changed in place', () => {
  const sim = served({ template: { networkTopology }, ...inQueue('first') });
  expect(sim.lostBy(() => sim.serve(inQueue('second')), volcanoPodGroups)).toEqual([]);
  expect(sim.podGroup('llm-0').spec.queue).toBe('second');
  expect(JSON.stringify(sim.podGroup('llm-0').spec)).not.toContain('networkTopology');
  expect(sim.serve(inQueue(null)).podGroup('llm-0').spec.queue).toBe('default');
  sim.store.patch(sim.podGroup('llm-0'), { spec: { queue: 'chosen-by-volcano' } });
  expect(sim.serve().podGroup('llm-0').spec.queue).toBe('chosen-by-volcano');
});

test('a deleted PodGroup comes back', () => {
  const sim = served();
  expect(sim.lostBy(() => sim.store.delete(sim.podGroup('llm-0')))).toEqual([]);
  expect(sim.names(volcanoPodGroups)).toEqual(['llm-0']);
});

test("another owner's PodGroup is left alone and reported, and holds up no pod", () => {
  const sim = new ServingSimulation();
  const metadata = { name: 'llm-0', namespace: 'default' };
  const foreign = sim.store.create({
    apiVersion: 'scheduling.volcano.sh/v1beta1',
    kind: 'PodGroup',
    metadata,
  });
  sim.serve();
  expect([sim.pods.length, sim.podGroup('llm-0')]).toEqual([2, foreign]);
  expect(sim.condition('Stalled')).toMatchObject({
    reason: 'NameTaken',
    message: expect.stringContaining('PodGroup llm-0'),
  });
  expect(sim.serve({ replicas: 0 }).podGroup('llm-0')).toEqual(foreign);
});

test('a CRD without sub-groups gets none, and a warning', () => {
  const sim = served(
    { template: { networkTopology } },
    { serves: (_, field) => field !== 'spec.subGroupPolicy' },
  );
  expect(sim.podGroup('llm-0').spec).not.toHaveProperty('subGroupPolicy');
  expect(sim.messages('GangFieldUnsupported')).toEqual([expect.stringContaining('spec.subGroupPolicy')]);
});

test('without the CRD pods are made and the resource says what is missing; with it they get their PodGroup', () => {
  const sim = served({}, { serves: ({ kind }) => kind !== 'PodGroup', starts: () => false });
  expect([sim.pods.length, sim.names(volcanoPodGroups)]).toEqual([2, []]);
  expect(sim.condition('Stalled').reason).toBe('GangSchedulerMissing');
  expect(sim.lostBy(() => (sim.assume.serves = undefined))).toEqual([]);
  expect(sim.podGroup('llm-0').spec.minMember).toBe(2);
});

test('scheduler-plugins gets a PodGroup of its own kind for each group', () => {
  const sim = served({ replicas: 2, roles, schedulerName: 'scheduler-plugins-scheduler' });
  expect(sim.store.list(coschedulingPodGroups).map(({ spec }) => spec.minMember)).toEqual([8, 8]);
  expect(sim.pod('llm-1-decode-0-0').metadata.labels['scheduling.x-k8s.io/pod-group']).toBe('llm-1');
  expect(sim.names(volcanoPodGroups)).toEqual([]);
});

test('KAI gets a PodGroup for each group, and running pods move there from the one that KAI made', () => {
  const sim = served({ replicas: 2, roles, schedulerName: 'kai-scheduler' });
  const groups = sim.store.all().filter(({ apiVersion }) => apiVersion.startsWith('scheduling.run.ai'));
  expect(groups).toMatchObject(
    ['llm-0', 'llm-1'].map((name) => ({
      metadata: { labels: { [label('group-name')]: name } },
      spec: { minMember: 8 },
    })),
  );
  const pod = () => sim.pod('llm-1-decode-0-0');
  expect(
    sim.lostBy(() => sim.store.patch(pod(), { metadata: { annotations: { 'pod-group-name': 'pg-llm' } } })),
  ).toEqual([]);
  expect(pod().metadata.annotations['pod-group-name']).toBe(groups[1].metadata.name);
});

test('the overhead of a runtime class that a plugin chooses is reserved', () => {
  const sim = new ServingSimulation();
  const overhead = { podFixed: { cpu: '250m' } };
  sim.store.create({
    apiVersion: 'node.k8s.io/v1',
    kind: 'RuntimeClass',
    metadata: { name: 'kata' },
    overhead,
  });
  sim.serve({
    plugins: [{ name: 'demo-pod-tweaks', config: { runtimeClassName: 'kata' }, scope: { target: 'Worker' } }],
  });
  expect(sim.podGroup('llm-0').spec.minResources).toEqual({ cpu: '250m' });
});

test('YuniKorn gets an application for each group, with a task group for each shape of pod', () => {
  const sim = served({ replicas: 2, roles, schedulerName: 'yunikorn' });
  expect(new Set(sim.pods.map(({ metadata }) => metadata.labels.applicationId)).size).toBe(2);
  const { annotations } = sim.pod('llm-0-prefill-0-1').metadata;
  expect(annotations['yunikorn.apache.org/task-group-name']).toBe('prefill-worker');
  expect(JSON.parse(annotations['yunikorn.apache.org/task-groups'])).toMatchObject([
    { name: 'prefill-entry', minMember: 3 },
    { name: 'prefill-worker', minMember: 3 },
    { name: 'decode-entry', minMember: 2 },
  ]);
});

test.each([
  ['', undefined],
  ['mine', 'mine'],
])('schedulerName "%s" means no gang', (schedulerName, onPods) => {
  const sim = served({ schedulerName, roles: [role('decode', { podSpec: { schedulerName: 'overruled' } })] });
  expect(sim.pods.map(({ spec }) => spec.schedulerName)).toEqual([onPods, onPods]);
  expect([sim.names(volcanoPodGroups), sim.pods[0].metadata.annotations]).toEqual([[], undefined]);
});

test('a change of scheduler removes the PodGroups, and rebuilds only what was never placed', () => {
  const sim = served();
  sim.startsSlowly = true;
  sim.serve({ replicas: 2 });
  const lost = sim.lostBy(() => sim.serve({ replicas: 2, schedulerName: 'mine' }));
  expect([lost, sim.names(volcanoPodGroups)]).toEqual([['llm-1-decode-0-0', 'llm-1-decode-0-1'], []]);
  sim.advance(MINUTE);
  expect(sim.condition('Stalled').message).toBe('scheduler mine has not looked at pod llm-1-decode-0-0');
});
