import { expect, test } from 'vitest';
import { pods, services } from '../../../src/api/core-kinds.ts';
import { volcanoPodGroups } from '../../../src/common/gang/volcano.ts';
import { served, ServingSimulation } from '../../support/model-serving-simulation.ts';
import { byGroup, role } from '../../support/model-serving.ts';

const single = (changes = {}) => [role('decode', { workers: 0, ...changes })];
const groupsOf = (sim) => Object.keys(sim.images).map(Number);

function setCost(sim, name, cost) {
  const annotations = { 'controller.kubernetes.io/pod-deletion-cost': cost };
  sim.store.patch(sim.pod(name), { metadata: { annotations } });
}

test('groups go unready first, then cheapest, then highest; new ones fill the gaps', () => {
  const sim = served({ replicas: 5 });
  sim.makeUnready('llm-1-decode-0-1');
  setCost(sim, 'llm-1-decode-0-0', '100');
  setCost(sim, 'llm-0-decode-0-0', '5');
  setCost(sim, 'llm-0-decode-0-1', '-6');
  setCost(sim, 'llm-2-decode-0-0', 'cheap');
  const left = [4, 3, 2, 4].map((replicas) => groupsOf(sim.serve({ replicas })).join(''));
  expect(left).toEqual(['0234', '234', '23', '0123']);
});

test('protected groups go last', () => {
  const sim = served({ replicas: 3, ...byGroup({ partition: 1 }) });
  sim.makeUnready('llm-0-decode-0-0');
  expect(groupsOf(sim.serve({ replicas: 1, ...byGroup({ partition: 1 }) }))).toEqual([0]);
});

test('a removed group takes its PodGroup and Services along', () => {
  const sim = served({ replicas: 2 }).serve({ replicas: 1 });
  expect([sim.names(volcanoPodGroups), sim.names(services)]).toEqual([['llm-0'], ['llm-0-decode-0-0']]);
});

test('a group that is leaving keeps its place in the count until it is gone', () => {
  const sim = new ServingSimulation();
  sim.stopsSlowly = true;
  sim.serve({ replicas: 2 }).serve({ replicas: 1 }).serve({ replicas: 2 });
  expect(groupsOf(sim)).toEqual([0, 1]);
  expect(sim.status).toMatchObject({ replicas: 2, availableReplicas: 1, updatedReplicas: 1 });
  sim.finishDeletions();
  sim.settle();
  expect(sim.status.availableReplicas).toBe(2);
});

test('a role is resized in place, in every group but the protected ones', () => {
  const spec = (replicas) => ({ replicas: 3, ...byGroup({ partition: 1 }), roles: single({ replicas }) });
  const sim = served(spec(1));
  const { updateRevision } = sim.status;
  expect(sim.lostBy(() => sim.serve(spec(2)))).toEqual([]);
  expect([0, 1, 2].map((group) => sim.podGroup(`llm-${group}`).spec.minMember)).toEqual([1, 2, 2]);
  expect(sim.names(pods)).toHaveLength(5);
  expect(sim.status).toMatchObject({ updateRevision, availableReplicas: 3 });
});

test('the instance that the scale selector aims at is kept, and reported if it had to go', () => {
  const sim = served({ roles: single({ replicas: 3 }) });
  setCost(sim, 'llm-0-decode-0-0', '-9');
  setCost(sim, 'llm-0-decode-1-0', '-1');
  expect(sim.lostBy(() => sim.serve({ roles: single({ replicas: 2 }) }))).toEqual(['llm-0-decode-1-0']);

  sim.makeUnready('llm-0-decode-0-0');
  expect(sim.serve({ roles: single() }).names()).toEqual(['llm-0-decode-2-0']);
  expect(sim.condition('SelectorIncomplete').message).toContain('no instance decode-0: llm-0');
  expect(sim.serve({ roles: single({ replicas: 2 }) }).names()).toContain('llm-0-decode-0-0');
  expect(sim.condition('SelectorIncomplete')).toBeUndefined();
});

test('zero groups have a status too', () => {
  const sim = served({ replicas: 0, ...byGroup({ maxUnavailable: '25%' }) });
  expect(sim.status).toEqual({
    observedGeneration: 1,
    currentRevision: sim.status.updateRevision,
    updateRevision: expect.any(String),
    labelSelector:
      'modelserving.volcano.sh/entry=true,modelserving.volcano.sh/name=llm,modelserving.volcano.sh/role=decode,modelserving.volcano.sh/role-id=decode-0',
    conditions: [expect.objectContaining({ type: 'Available', status: 'True', reason: 'AllGroupsReady' })],
  });
});

test('a revision that was too large to run is not used to fill a partition', () => {
  const sim = served({ replicas: 0, roles: single({ replicas: 2_000_000_000 }) });
  sim.serve({ roles: single({ image: 'v2' }), ...byGroup({ partition: 1 }) });
  expect(sim.images).toEqual({ 0: 'v2' });
});
