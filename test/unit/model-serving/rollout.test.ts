import { describe, expect, test } from 'vitest';
import { controllerRevisions } from '../../../src/api/core-kinds.ts';
import { volcanoPodGroups } from '../../../src/common/gang/volcano.ts';
import { MINUTE } from '../../../src/lib/time.ts';
import { summarize } from '../../../src/workloads/model-serving/status.ts';
import { served } from '../../support/model-serving-simulation.ts';
import { BY_ROLE, byGroup, imageOf, labelOf, modelServing, role } from '../../support/model-serving.ts';

describe('by group', () => {
  const on = (image, pace = {}, replicas = 4) => ({
    replicas,
    roles: [role('decode', { image })],
    ...byGroup(pace),
  });
  const imagesOf = (sim) => Object.values(sim.images).join(' ');
  const replaced = (sim) =>
    sim.writes
      .filter(({ verb, object }) => verb === 'delete' && object.kind === 'PodGroup')
      .map(({ object }) => object.metadata.name);

  test('groups are replaced from the highest, under their own ordinals', () => {
    const sim = served(on('v1')).serve(on('v2'));
    expect(replaced(sim)).toEqual(['llm-3', 'llm-2', 'llm-1', 'llm-0']);
    expect(sim.images).toEqual({ 0: 'v2', 1: 'v2', 2: 'v2', 3: 'v2' });
    const { updateRevision } = sim.status;
    expect(sim.status).toMatchObject({
      currentRevision: updateRevision,
      currentReplicas: 4,
      updatedReplicas: 4,
    });
    expect(sim.names(controllerRevisions)).toEqual([`llm-${updateRevision}`]);
  });

  test.each([
    [1, 'v1 v1 v1 bad'],
    [3, 'v1 bad bad bad'],
    ['70%', 'v1 v1 bad bad'],
    ['10%', 'v1 v1 v1 bad'],
  ])(
    'with maxUnavailable %s a broken template halts at %s, and the next edit repairs it',
    (maxUnavailable, halted) => {
      const sim = served(on('v1')).serve(on('bad', { maxUnavailable }));
      sim.advance(60 * MINUTE);
      expect(imagesOf(sim)).toBe(halted);
      expect(imagesOf(sim.serve(on('v2', { maxUnavailable })))).toBe('v2 v2 v2 v2');
    },
  );

  test('going back replaces only the groups that had moved on', () => {
    const sim = served(on('v1')).serve(on('bad'));
    expect(sim.lostBy(() => sim.serve(on('v1')))).toEqual(['llm-3-decode-0-0', 'llm-3-decode-0-1']);
  });

  test('when all groups are on a bad image, correcting it converges, broken groups first (kthena#743)', () => {
    const sim = served(on('bad'));
    sim.start('llm-3-decode-0-0');
    sim.start('llm-3-decode-0-1');
    expect(imagesOf(sim.serve(on('v2')))).toBe('v2 v2 v2 v2');
    expect(replaced(sim)).toEqual(['llm-2', 'llm-1', 'llm-0', 'llm-3']);
  });

  test('a partition keeps the lowest groups, and lowering it resumes', () => {
    const sim = served(on('v1'));
    const steps = [9, '51%', 1, 0].map((partition) => imagesOf(sim.serve(on('v2', { partition }))));
    expect(steps).toEqual(['v1 v1 v1 v1', 'v1 v1 v1 v2', 'v1 v2 v2 v2', 'v2 v2 v2 v2']);
  });

  test('a partition protects by position, when ordinals have gaps', () => {
    const sim = served(on('v1'));
    sim.makeUnready('llm-0-decode-0-0');
    sim.serve(on('v1', {}, 3)).serve(on('v2', { partition: 1 }, 3));
    expect(sim.images).toEqual({ 1: 'v1', 2: 'v2', 3: 'v2' });
    expect(sim.serve(on('v3', {}, 3)).images).toEqual({ 0: 'v3', 1: 'v3', 2: 'v3' });
  });

  test('groups added below a partition are made from the current revision', () => {
    const sim = served(on('v1', { partition: 2 }, 1)).serve(on('v2', { partition: 2 }, 3));
    expect(imagesOf(sim)).toBe('v1 v1 v2');
  });

  test('an unready protected group uses up the budget', () => {
    const sim = served(on('v1'));
    sim.makeUnready('llm-0-decode-0-0');
    expect(imagesOf(sim.serve(on('v2', { partition: 1 })))).toBe('v1 v1 v1 v1');
  });

  test('an outdated group is judged and gang-sized by its own revision', () => {
    const sim = served(on('v1', {}, 2));
    sim.serve({ replicas: 2, roles: [role('decode', { image: 'bad', workers: 3, replicas: 2 })] });
    expect([0, 1].map((group) => sim.podGroup(`llm-${group}`).spec.minMember)).toEqual([2, 8]);
    expect(sim.status.availableReplicas).toBe(1);
  });

  test('a group that was marked for deletion but still serves is kept if another has failed meanwhile', () => {
    const sim = served(on('v1'));
    sim.apply(modelServing(on('bad')));
    sim.round(1);
    sim.restart();
    expect(sim.lostBy(() => sim.makeUnready('llm-0-decode-0-0'))).toEqual([
      'llm-0-decode-0-0',
      'llm-0-decode-0-1',
    ]);
  });

  test('status and conditions follow a rollout', () => {
    const sim = served(on('v1'));
    const first = sim.status.updateRevision;
    const conditions = () => sim.status.conditions.map(({ type, status }) => `${type}=${status}`).sort();
    sim.startsSlowly = true;
    sim.serve(on('v2'));
    expect(sim.status).toMatchObject({
      availableReplicas: 3,
      currentReplicas: 3,
      updatedReplicas: 1,
      currentRevision: first,
    });
    expect(conditions()).toEqual(['Available=False', 'Progressing=False', 'UpdateInProgress=True']);
    expect(sim.condition('Available')).toMatchObject({
      reason: 'GroupsUpdating',
      message: 'not ready: llm-3',
      observedGeneration: 2,
      lastTransitionTime: '2026-01-01T00:00:02Z',
    });
    expect(summarize(sim.serving)).toEqual({
      state: 'UpdateInProgress',
      wantedPods: 8,
      rollout: '1/4 groups',
    });

    sim.startsSlowly = false;
    for (const name of sim.names()) sim.start(name);
    sim.settle();
    expect(conditions()).toEqual(['Available=True', 'Progressing=False', 'UpdateInProgress=False']);
    expect(summarize(sim.serving)).toEqual({ state: 'Available', wantedPods: 8 });
  });
});

test('only the roles make a revision, and only by what they mean', () => {
  const cpu = (cpu) => [role('a', { container: { resources: { limits: { cpu } } } }), role('b')];
  const sim = served({ roles: cpu('0.5') });
  const lost = sim.lostBy(() =>
    sim.serve({
      roles: cpu('500m'),
      schedulerName: 'other',
      recoveryPolicy: 'None',
      plugins: [{ name: 'demo-pod-tweaks', config: { runtimeClassName: 'kata' } }],
      template: { restartGracePeriodSeconds: 5, networkTopology: { groupPolicy: {} } },
    }),
  );
  expect(lost).toEqual([]);
  expect(sim.lostBy(() => sim.serve({ roles: cpu('0.5').reverse() }))).toHaveLength(4);
});

describe('by role', () => {
  const decodeOn = (image, changes = {}) => ({
    replicas: 2,
    ...BY_ROLE,
    roles: [role('prefill'), role('decode', { image, workers: 0, replicas: 3, ...changes })],
  });
  const onImage = (sim, image) =>
    sim.pods.filter((pod) => imageOf(pod) === image).map((pod) => pod.metadata.name);

  test('only the changed role is replaced, and the PodGroups stay', () => {
    const sim = served(decodeOn('v1'));
    const first = sim.status.updateRevision;
    expect(sim.lostBy(() => sim.serve(decodeOn('v2')), volcanoPodGroups)).toEqual([]);
    expect(onImage(sim, 'v2')).toHaveLength(6);
    expect(labelOf(sim.pod('llm-0-prefill-0-0'), 'revision')).toBe(first);
    expect(sim.status).toMatchObject({ updatedReplicas: 2, currentRevision: sim.status.updateRevision });
    expect(sim.names(controllerRevisions)).toContain(`llm-${sim.status.updateRevision}`);
  });

  test('all groups move at once, each within the budget of the role', () => {
    const sim = served(decodeOn('v1')).serve(decodeOn('bad', { maxUnavailable: 1 }));
    expect(onImage(sim, 'bad')).toEqual(['llm-0-decode-2-0', 'llm-1-decode-2-0']);
    expect(sim.status.availableReplicas).toBeUndefined();
    expect(onImage(sim.serve(decodeOn('bad')), 'bad')).toHaveLength(6);
  });

  test("a role's partition keeps its lowest instances", () => {
    const sim = served(decodeOn('v1')).serve(decodeOn('v2', { partition: 2 }));
    expect(onImage(sim, 'v2')).toEqual(['llm-0-decode-2-0', 'llm-1-decode-2-0']);
  });

  test('roles are dropped and added in place', () => {
    const sim = served({ ...BY_ROLE, roles: [role('a'), role('b')] });
    const lost = sim.lostBy(() => sim.serve({ ...BY_ROLE, roles: [role('b'), role('c', { workers: 2 })] }));
    expect(lost).toEqual(['llm-0-a-0-0', 'llm-0-a-0-1']);
    expect(sim.podGroup('llm-0').spec).toMatchObject({
      minMember: 5,
      subGroupPolicy: [{ name: 'b' }, { name: 'c' }],
    });
  });

  test('changing the strategy afterwards restarts nothing', () => {
    const sim = served(decodeOn('v1')).serve(decodeOn('v2'));
    expect(sim.lostBy(() => sim.serve({ ...decodeOn('v2'), ...byGroup({}) }))).toEqual([]);
  });
});
