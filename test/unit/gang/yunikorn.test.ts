import { expect, test } from 'vitest';
import { pods } from '../../../src/api/core-kinds.ts';
import { taskGroupsOf } from '../../../src/common/gang/placeholders.ts';
import { yunikorn } from '../../../src/common/gang/yunikorn.ts';
import { MINUTE } from '../../../src/lib/time.ts';
import { served } from '../../support/model-serving-simulation.ts';
import { simulateMpi } from '../../support/mpi-simulation.ts';
import { mpiJob, VERSIONS } from '../../support/mpi.ts';
import { rayCluster, simulateCluster, workerGroup } from '../../support/ray-cluster.ts';
import { simulatedJob } from '../../support/ray-job.ts';

const OPTED_IN = { 'ray.io/gang-scheduling-enabled': 'true' };
const CHOSEN = { 'yunikorn.apache.org/app-id': 'mine' };
const PARAMETERS = 'yunikorn.apache.org/schedulingPolicyParameters';
const TIMED_OUT = { status: { phase: 'Failed', reason: 'ResourceReservationTimeout' } };

const idsIn = ({ store }) => [
  ...new Set(store.list(pods).map(({ metadata }) => metadata.labels.applicationId)),
];

function onlyId(sim) {
  expect(idsIn(sim)).toEqual([expect.any(String)]);
  return idsIn(sim)[0];
}

function cluster({ labels, annotations } = {}, options = {}) {
  const manifest = rayCluster({ groups: [workerGroup('gpu', 2, { maxReplicas: 5 })] });
  Object.assign(manifest.metadata, { labels: { ...OPTED_IN, ...labels }, annotations });
  return simulateCluster(manifest, { scheduler: yunikorn, ...options });
}

test.for([{}, CHOSEN])(
  'with the labels %j, a cluster keeps its ID while it has pods, and not after',
  (labels) => {
    const world = cluster({ labels });
    const first = onlyId(world.sim);
    expect(first).toMatch(labels === CHOSEN ? /^mine$/ : /^demo-/);
    world.sim.restart();
    world.kill(world.head);
    world.edit((spec) => (spec.workerGroupSpecs[0].replicas = 3));
    expect(onlyId(world.sim)).toBe(first);
    for (const suspend of [true, false]) world.edit((spec) => (spec.suspend = suspend));
    expect(onlyId(world.sim)).not.toBe(first);
  },
);

test("a RayJob's retry has a new ID, which its submitter shares", async () => {
  const metadata = { labels: { ...OPTED_IN, ...CHOSEN } };
  const run = await simulatedJob({ backoffLimit: 1 }, { flags: { batchScheduler: 'yunikorn' }, metadata });
  expect(onlyId(run)).toBe('mine');
  run.ends('FAILED');
  run.wait(60);
  expect([run.store.list(pods).length, onlyId(run)]).toEqual([3, expect.stringMatching(/^mine-/)]);
});

test.for(VERSIONS)('a %s MPIJob that resumes has a new ID', (version) => {
  const world = simulateMpi(mpiJob(version), { scheduler: yunikorn });
  const first = onlyId(world.sim);
  for (const suspend of [true, false]) world.edit({ runPolicy: { suspend } });
  expect(onlyId(world.sim)).not.toBe(first);
});

test("each of a ModelServing's groups has its own ID, and a rebuilt one a new ID", () => {
  const sim = served({ replicas: 2, schedulerName: 'yunikorn', metadata: { labels: CHOSEN } });
  const before = idsIn(sim);
  expect(before).toHaveLength(2);
  sim.lostBy(() => sim.store.delete(sim.pod('llm-1-decode-0-1')));
  expect(idsIn(sim)).toEqual([before[0], expect.not.stringMatching(before[1])]);
});

test('a cluster whose gang timed out asks again, though not all its pods have been failed yet', () => {
  const world = cluster({}, { before: (sim) => (sim.assume.starts = () => false) });
  const first = onlyId(world.sim);
  world.sim.advance(15 * MINUTE);
  expect(world.cause.next).toContain(`yunikorn.apache.org/app-id=${first}`);
  for (const pod of world.pods().toReversed()) world.patch(pod, TIMED_OUT);
  expect(onlyId(world.sim)).not.toBe(first);
  expect(world.pods()).toHaveLength(3);
});

test.for(['RoleRecreate', 'None'])(
  'under %s, a serving group that timed out asks again',
  (recoveryPolicy) => {
    const sim = served({ schedulerName: 'yunikorn', recoveryPolicy }, { starts: () => false });
    const first = onlyId(sim);
    expect(sim.lostBy(() => sim.pods.forEach((pod) => sim.store.patch(pod, TIMED_OUT)))).toHaveLength(2);
    expect(onlyId(sim)).not.toBe(first);
  },
);

test("a gang is hard unless the user's own parameters, which come later, say otherwise", () => {
  const parameters = (annotations) => cluster({ annotations }).head.metadata.annotations[PARAMETERS];
  expect(parameters()).toBe('gangSchedulingStyle=Hard');
  expect(parameters({ [PARAMETERS]: 'gangSchedulingStyle=Soft' })).toMatch(/ gangSchedulingStyle=Soft$/);
});

function placeholderOf(spec) {
  const metadata = { labels: { app: 'llm', unread: 'yes' } };
  const [group] = taskGroupsOf({
    name: 'job',
    roles: [{ name: 'work', count: 2, metadata, spec: { containers: [], ...spec } }],
  });
  return JSON.parse(JSON.stringify(group));
}
const required = (...terms) => ({ requiredDuringSchedulingIgnoredDuringExecution: terms });
const selecting = (app, more = {}) => ({
  topologyKey: 'host',
  labelSelector: { matchLabels: { app } },
  ...more,
});
const keysOf = (rules) =>
  rules.map((rule) => rule.labelSelector.matchExpressions.map(({ key, operator }) => `${key} ${operator}`));

test("placeholders avoid each other and other gangs' pods, by labels that no Service selects", () => {
  const { labels, affinity, topologySpreadConstraints } = placeholderOf({
    affinity: { podAntiAffinity: required(selecting('llm')), podAffinity: required(selecting('cache')) },
    topologySpreadConstraints: [{ topologyKey: 'zone', labelSelector: {}, matchLabelKeys: ['app'] }],
  });
  const [key] = Object.keys(labels);
  expect(Object.entries(labels)).toEqual([[expect.stringMatching(/^muster\.dev\/placeholder-/), 'llm']]);
  const ofPlaceholders = [`${key} In`, 'muster.dev/gang-id DoesNotExist'];
  expect(keysOf(affinity.podAntiAffinity.requiredDuringSchedulingIgnoredDuringExecution)).toEqual([
    ofPlaceholders,
    ['app In', 'muster.dev/gang-id NotIn'],
  ]);
  expect(keysOf(affinity.podAffinity.requiredDuringSchedulingIgnoredDuringExecution)).toEqual([['app In']]);
  expect(keysOf(topologySpreadConstraints)).toEqual([ofPlaceholders]);
});

test('a rule about a label that differs among the pods is left to the real ones', () => {
  const podAntiAffinity = required(selecting('llm', { matchLabelKeys: ['instance'] }));
  expect(placeholderOf({ affinity: { podAntiAffinity } }).affinity).toEqual({ podAntiAffinity: required() });
});
