import { expect, test } from 'vitest';
import { controllerRevisions, services } from '../../../src/api/core-kinds.ts';
import { volcanoPodGroups } from '../../../src/common/gang/volcano.ts';
import { MINUTE, SECOND } from '../../../src/lib/time.ts';
import { served, ServingSimulation } from '../../support/model-serving-simulation.ts';
import { byGroup, imageOf, role } from '../../support/model-serving.ts';

const [ENTRY, WORKER] = ['llm-0-decode-0-0', 'llm-0-decode-0-1'];
const GRACE = { template: { restartGracePeriodSeconds: 60 } };

test.each([
  ['RoleRecreate', [ENTRY, WORKER], [ENTRY], []],
  [
    'ServingGroupRecreate',
    [ENTRY, WORKER, 'llm-0-decode-1-0', 'llm-0-decode-1-1'],
    [ENTRY, 'llm-0-decode-1-0'],
    ['llm-0'],
  ],
  ['None', [WORKER], [], []],
])(
  '%s applies to a worker deleted while the operator is down (kthena#682)',
  (recoveryPolicy, ...expected) => {
    const sim = served({ replicas: 2, recoveryPolicy, roles: [role('decode', { replicas: 2 })], ...GRACE });
    const lose = () => {
      sim.restart();
      sim.store.delete(sim.pod(WORKER));
    };
    expect([undefined, services, volcanoPodGroups].map((kind) => sim.lostBy(lose, kind))).toEqual(expected);
    expect(sim.status.availableReplicas).toBe(2);
  },
);

test('a rebuild waits until every pod of the instance is gone', () => {
  const sim = new ServingSimulation();
  sim.stopsSlowly = true;
  sim.serve().crash(WORKER);
  sim.settle();
  sim.finishDeletions();
  sim.settle();
  expect(sim.names()).toEqual([ENTRY]);
  sim.advance(2 * MINUTE);
  expect(sim.cause).toMatchObject({ reason: 'PodStuckTerminating', about: { name: ENTRY } });
  sim.finishDeletions();
  sim.settle();
  expect(sim.status.availableReplicas).toBe(1);
});

test('under None a pod whose container restarts stays (kthena#1661)', () => {
  const sim = served({ recoveryPolicy: 'None' });
  expect(sim.lostBy(() => sim.crash(WORKER))).toEqual([]);
  expect(sim.lostBy(() => sim.advance(60 * MINUTE))).toEqual([]);
  expect(sim.condition('Stalled').reason).toBe('CrashLoop');
});

test('a failed pod makes its group unavailable at once, and goes after a grace period that survives a restart', () => {
  const sim = served(GRACE);
  expect(sim.lostBy(() => sim.crash(WORKER))).toEqual([]);
  expect(sim.status.availableReplicas).toBeUndefined();
  sim.advance(30 * SECOND);
  sim.restart();
  sim.settle();
  expect(sim.lostBy(() => sim.advance(29 * SECOND))).toEqual([]);
  expect(sim.lostBy(() => sim.advance(SECOND))).toEqual([ENTRY, WORKER]);
});

test('a pod that recovers stays, and its next failure has a whole grace period', () => {
  const sim = served(GRACE);
  const lost = sim.lostBy(() => {
    for (const change of [() => sim.crash(WORKER), () => sim.start(WORKER), () => sim.crash(WORKER)]) {
      change();
      sim.settle();
      sim.advance(50 * SECOND);
    }
  });
  expect(lost).toEqual([]);
});

test('an evicted pod is a failure', () => {
  const sim = served();
  expect(sim.lostBy(() => sim.makeUnready(ENTRY, { phase: 'Failed', reason: 'Evicted' }))).toEqual([
    ENTRY,
    WORKER,
  ]);
});

const longAgo = { terminated: { exitCode: 1, finishedAt: '2025-12-01T00:00:00Z' } };
test.each([
  ['is merely unready', {}],
  ['has completed', { phase: 'Succeeded' }],
  [
    'cannot pull its image',
    { phase: 'Pending', containerStatuses: [{ restartCount: 0, state: { waiting: {} } }] },
  ],
  [
    'is unready and restarted long ago',
    { containerStatuses: [{ restartCount: 1, state: { running: {} }, lastState: longAgo }] },
  ],
])('a pod that %s makes its group unavailable, and nothing more', (_, status) => {
  const sim = served();
  expect(sim.lostBy(() => sim.makeUnready(WORKER, status))).toEqual([]);
  expect(sim.lostBy(() => sim.advance(60 * MINUTE))).toEqual([]);
  expect(sim.condition('Progressing')).toMatchObject({ status: 'True', reason: 'GroupProgressing' });
});

test('an init container that always fails is retried ever later, with its exit code in an event (lws#1048)', () => {
  const sim = served({ roles: [role('decode', { image: 'bad' })] });
  function secondsUntilRebuilt() {
    const [began, { uid }] = [sim.now, sim.pod(ENTRY).metadata];
    sim.crash(ENTRY, 'initContainerStatuses');
    sim.settle();
    while (sim.pod(ENTRY).metadata.uid === uid) sim.advance(10 * SECOND);
    return (sim.now - began) / SECOND;
  }
  expect(Array.from({ length: 8 }, secondsUntilRebuilt)).toEqual([0, 10, 20, 40, 80, 160, 300, 300]);
  expect(sim.messages('DeletingFailedPod')[1]).toBe(
    `container main of pod ${ENTRY} keeps exiting with code 3; rebuild 2`,
  );
  sim.advance(11 * MINUTE);
  expect(secondsUntilRebuilt()).toBe(0);
});

test.each(['RoleRecreate', 'ServingGroupRecreate', 'None'])(
  'under %s a group that loses a worker mid-rollout keeps its revision (kthena#1795)',
  (recoveryPolicy) => {
    const on = (image) => ({ replicas: 2, recoveryPolicy, roles: [role('decode', { image })] });
    const sim = served(on('v1')).serve(on('bad'));
    expect(sim.lostBy(() => sim.store.delete(sim.pod(WORKER)))).toContain(WORKER);
    expect([ENTRY, WORKER].map((name) => imageOf(sim.pod(name)))).toEqual(['v1', 'v1']);
  },
);

test('an instance whose revision has no copy left is replaced whole', () => {
  const sim = served().serve({
    roles: [role('decode', { image: 'v2' })],
    recoveryPolicy: 'None',
    ...byGroup({ partition: 1 }),
  });
  expect(sim.lostBy(() => sim.store.delete(sim.store.list(controllerRevisions)[0]))).toEqual([]);
  sim.store.delete(sim.pod(ENTRY));
  sim.settle();
  expect(sim.pods.map(imageOf)).toEqual(['v2', 'v2']);
});

test('a pod that a quota kept from being created is not taken for lost', () => {
  const quota = { problem: 'quota', message: 'exceeded quota' };
  const sim = served({}, { refuse: ({ draft }) => (draft?.metadata.name === WORKER ? quota : undefined) });
  expect(sim.condition('Stalled').reason).toBe('QuotaExceeded');
  sim.restart();
  expect(sim.lostBy(() => (sim.assume.refuse = undefined))).toEqual([]);
  expect(sim.status.availableReplicas).toBe(1);
});
