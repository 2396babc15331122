import { expect, test } from 'vitest';
import { controllerRevisions } from '../../../src/api/core-kinds.ts';
import { kthenaGroup, kthenaRevision, kthenaStatus } from '../../support/kthena.ts';
import { served, ServingSimulation } from '../../support/model-serving-simulation.ts';
import { BY_ROLE, byGroup, label, labelOf, modelServing, role } from '../../support/model-serving.ts';

const [V1, V2, V3] = ['v1', 'v2', 'v3'].map((image) => [role('decode', { image })]);

/** A simulation that has not planned yet, holding what `childrenOf(serving)` lists. */
function leftByKthena(spec, childrenOf, status = {}) {
  const sim = new ServingSimulation();
  const serving = sim.apply(modelServing(spec));
  sim.store.patch(serving, { status: { ...kthenaStatus(serving, 'new'), ...status } });
  for (const child of childrenOf(serving).flat()) sim.store.create(child);
  for (const name of sim.names()) sim.start(name);
  return sim;
}

const lostInTakeover = (sim) => sim.lostBy(() => {});
const podDeletions = (sim) =>
  sim.writes.filter(({ verb, object }) => verb === 'delete' && object.kind === 'Pod');

test.each([
  ['a stored copy', true, { observedGeneration: 0 }],
  ['only the status', false, {}],
])(
  "with %s, Kthena's hashes are kept, no pod restarts, and the next edit rolls once (kthena#1803)",
  (_, isStored, status) => {
    const childrenOf = (serving) => [
      isStored ? kthenaRevision(serving, 'new', V1) : [],
      ...[4, 7].map((ordinal) => kthenaGroup(serving, ordinal, 'new', V1)),
    ];
    const sim = leftByKthena({ replicas: 2, roles: V1 }, childrenOf, status);
    expect(lostInTakeover(sim)).toEqual([]);
    expect(sim.lostBy(() => sim.serve({ replicas: 3, roles: V1 }))).toEqual([]);
    expect(sim.status).toMatchObject({ updateRevision: 'new', currentRevision: 'new', availableReplicas: 3 });
    expect(sim.names(controllerRevisions)).toEqual(['llm-new']);
    const added = sim.pod('llm-0-decode-0-1');
    expect([labelOf(added, 'revision'), labelOf(added, 'role-template-hash')]).toEqual(['new', 'decode-v1']);

    expect(sim.serve({ replicas: 3, roles: V2 }).images).toEqual({ 0: 'v2', 1: 'v2', 2: 'v2' });
    expect(podDeletions(sim)).toHaveLength(6);
  },
);

test("a stored copy that went through Go's types still equals the spec", () => {
  const env = (divisor) => [
    { name: 'CPUS', valueFrom: { resourceFieldRef: { resource: 'limits.cpu', divisor } } },
    {
      name: 'BYTES',
      valueFrom: { resourceFieldRef: { resource: 'limits.memory', divisor: divisor ? '1' : 1 } },
    },
  ];
  const written = role('decode', {
    podSpec: { hostNetwork: false, volumes: [{ name: 'shm', emptyDir: { sizeLimit: '1024Mi' } }] },
    container: { env: env(undefined), args: [], resources: { limits: { cpu: '0.5', 'nvidia.com/gpu': 1 } } },
  });
  const stored = role('decode', {
    replicas: 5,
    podSpec: { volumes: [{ name: 'shm', emptyDir: { sizeLimit: '1Gi' } }] },
    container: { env: env('0'), resources: { limits: { cpu: '500m', 'nvidia.com/gpu': '1' } } },
  });
  const sim = leftByKthena({ roles: [written] }, (serving) => [
    { ...kthenaRevision(serving, 'new', []), data: [stored] },
    kthenaGroup(serving, 0, 'new', [written]),
  ]);
  expect([lostInTakeover(sim), sim.status.updateRevision, sim.cause]).toEqual([[], 'new', undefined]);
});

test('pods that a rollout by role left at an earlier, unstored revision stay', () => {
  const [prefill, decode] = [role('prefill'), role('decode', { image: 'v2' })];
  const sim = leftByKthena({ ...BY_ROLE, roles: [prefill, decode] }, (serving) => [
    kthenaGroup(serving, 0, 'old', [prefill]),
    kthenaGroup(serving, 0, 'new', [decode]),
  ]);
  expect(lostInTakeover(sim)).toEqual([]);
  const lost = sim.lostBy(() => sim.serve({ ...BY_ROLE, roles: [prefill, ...V3] }));
  expect(lost).toEqual(['llm-0-decode-0-0', 'llm-0-decode-0-1']);
});

const halfRolled = (serving) => [
  kthenaRevision(serving, 'old', V1),
  kthenaGroup(serving, 0, 'old', V1),
  kthenaGroup(serving, 2, 'new', V2),
];
const HALF = { updatedReplicas: 1, currentRevision: 'old' };

test('a rollout under way goes on, and a partition holds', () => {
  const takeOver = (pace) => leftByKthena({ replicas: 2, roles: V2, ...byGroup(pace) }, halfRolled, HALF);
  expect(lostInTakeover(takeOver({}))).toEqual(['llm-0-decode-0-0', 'llm-0-decode-0-1']);
  const held = takeOver({ partition: 1 });
  expect([lostInTakeover(held), held.cause.reason]).toEqual([[], 'WaitingAtPartition']);
});

test('a rollout that Kthena had stalled on a percentage waits for the next edit', () => {
  const spec = { replicas: 2, roles: V2, ...byGroup({ maxUnavailable: '25%' }) };
  const sim = leftByKthena(spec, halfRolled, HALF);
  expect(lostInTakeover(sim)).toEqual([]);
  expect(sim.lostBy(() => sim.restart())).toEqual([]);
  expect(sim.condition('Stalled')).toMatchObject({
    reason: 'RolloutHeld',
    message: expect.stringContaining('llm-0'),
  });
  expect(sim.serve({ ...spec, recoveryPolicy: 'None' }).images).toEqual({ 0: 'v2', 2: 'v2' });
});

test('an instance in which Kthena mixed revisions is reported, and replaced at the next edit', () => {
  const sim = leftByKthena({ roles: V2 }, (serving) => [
    kthenaRevision(serving, 'old', V1),
    kthenaGroup(serving, 0, 'new', V2).with(1, kthenaGroup(serving, 0, 'old', V1)[1]),
  ]);
  expect([lostInTakeover(sim), sim.cause.reason]).toEqual([[], 'RolloutHeld']);
  expect(sim.lostBy(() => sim.serve({ replicas: 2, roles: V2 }))).toHaveLength(2);
});

test('what Kthena had yet to create is added, and pods that it left out of their PodGroup join it', () => {
  const roles = [role('prefill'), ...V1];
  const sim = leftByKthena({ roles, ...byGroup({ partition: 1 }) }, (serving) =>
    kthenaGroup(serving, 0, 'new', roles).slice(0, 1),
  );
  expect(lostInTakeover(sim)).toEqual([]);
  expect(sim.pods.map(({ metadata }) => metadata.annotations['scheduling.k8s.io/group-name'])).toEqual(
    Array(4).fill('llm-0'),
  );
});

test('pods whose template overwrote their group label are taken over, and relabelled', () => {
  const sim = leftByKthena({}, (serving) => kthenaGroup(serving, 0, 'new', V1));
  for (const pod of sim.pods)
    sim.store.patch(pod, { metadata: { labels: { [label('group-name')]: 'group-7' } } });
  expect(lostInTakeover(sim)).toEqual([]);
  expect(sim.pods.map((pod) => labelOf(pod, 'group-name'))).toEqual(['llm-0', 'llm-0']);
});

test('correcting a spec that Kthena accepted and Muster refuses restarts nothing', () => {
  const sim = leftByKthena({ plugins: [{ name: 'unknown' }] }, (serving) =>
    kthenaGroup(serving, 0, 'new', V1),
  );
  expect([lostInTakeover(sim), sim.cause.reason]).toEqual([[], 'InvalidSpec']);
  expect([sim.lostBy(() => sim.serve()), sim.cause]).toEqual([[], undefined]);
});

test.each([
  ['removed', () => null],
  ['damaged', () => '{"groups":'],
  ['boundless', (roster) => roster.replace('"0-1"', '"0-999999999"')],
  ['put back as it was in mid-rollout', (_, earlier) => earlier],
])('no pod restarts when the roster annotation is %s', (_, replacement) => {
  const ROSTER = 'muster.dev/roster';
  const sim = served({ replicas: 2 });
  sim.apply(modelServing({ replicas: 2, roles: V2 }));
  sim.round();
  const earlier = sim.serving.metadata.annotations[ROSTER];
  sim.serve({ replicas: 2, roles: V2 });
  const roster = sim.serving.metadata.annotations[ROSTER];
  const annotations = { [ROSTER]: replacement(roster, earlier) };
  expect(annotations[ROSTER]).not.toBe(roster);
  expect(sim.lostBy(() => sim.store.patch(sim.serving, { metadata: { annotations } }))).toEqual([]);
  expect(sim.serving.metadata.annotations[ROSTER]).toBe(roster);
});
