import fc from 'fast-check';
import { expect, test } from 'vitest';
import { controllerRevisions, services } from '../../../src/api/core-kinds.ts';
import { isTerminating } from '../../../src/api/objects.ts';
import { volcanoPodGroups } from '../../../src/common/gang/volcano.ts';
import { isAvailable } from '../../../src/common/pods/state.ts';
import { MINUTE } from '../../../src/lib/time.ts';
import { ServingSimulation } from '../../support/model-serving-simulation.ts';
import {
  BY_ROLE,
  byGroup,
  envOf,
  groupedBy,
  imageOf,
  labelOf,
  modelServing,
  role,
} from '../../support/model-serving.ts';
import { expectAlways } from '../../support/seeded.ts';

const between = (min, max) => fc.integer({ min, max });
const range = (count) => [...Array(count).keys()];
const step = (type, fields = {}) => fc.record({ type: fc.constant(type), ...fields });

const FIRST = {
  image: 'a',
  replicas: 3,
  instances: 2,
  workers: 1,
  roles: 2,
  maxUnavailable: 1,
  partition: 0,
};
const CHOICES = {
  image: fc.constantFrom('a', 'b', 'c', 'bad'),
  replicas: between(0, 4),
  instances: between(1, 3),
  workers: between(0, 2),
  roles: between(1, 2),
  maxUnavailable: between(1, 2),
  partition: fc.constantFrom(0, 0, 1, 2),
  recoveryPolicy: fc.constantFrom('RoleRecreate', 'ServingGroupRecreate', 'None'),
};

function scripts(choices, ...more) {
  const steps = fc.oneof(
    { weight: 3, arbitrary: step('edit', { changes: fc.record(choices, { requiredKeys: [] }) }) },
    { weight: 5, arbitrary: step('plan') },
    { weight: 2, arbitrary: step('die', { afterWrites: between(1, 8) }) },
    { weight: 4, arbitrary: step('kubelet', { skip: between(0, 40) }) },
    {
      weight: 2,
      arbitrary: step('fail', { pod: fc.nat(), how: fc.constantFrom('crash', 'vanish', 'unready') }),
    },
    { weight: 1, arbitrary: step('wait') },
    ...more.map((arbitrary) => ({ weight: 1, arbitrary })),
  );
  return fc.array(steps, { minLength: 5, maxLength: 30, size: 'max' });
}

const groupSize = ({ instances, workers, roles }) => instances * (1 + workers) + roles - 1;

function specOf(state, image = state.image) {
  const { replicas, instances, workers, maxUnavailable, partition, recoveryPolicy, byRole } = state;
  const pace = byRole && { maxUnavailable: Math.min(maxUnavailable, instances) };
  return {
    replicas,
    recoveryPolicy: byRole && recoveryPolicy === 'ServingGroupRecreate' ? 'None' : recoveryPolicy,
    ...(byRole ? BY_ROLE : byGroup({ maxUnavailable, partition })),
    roles: [
      role('prefill', { image, workers, replicas: instances, ...pace }),
      role('decode', { image, workers: 0 }),
    ].slice(0, state.roles),
  };
}

const groupOf = (pod) => labelOf(pod, 'group-name');
const instanceOf = (pod) => `${groupOf(pod)}-${labelOf(pod, 'role-id')}`;

/** The keys under which exactly the expected pods are all ready. */
function readyUnits(pods, keyOf, sizeOf): string[] {
  return [...groupedBy(pods, keyOf)]
    .filter(([, members]) => members.length === sizeOf(members[0]) && members.every(isAvailable))
    .map(([key]) => key);
}

function expectUnmixed(pods) {
  const mixed = [...groupedBy(pods, instanceOf)].filter(
    ([, members]) => new Set(members.map((pod) => labelOf(pod, 'revision') + imageOf(pod))).size > 1,
  );
  expect(mixed.map(([name]) => name)).toEqual([]);
}

function playKubelet(sim, skip = -1) {
  const pods = sim.pods.filter((_, index) => index !== skip);
  for (const pod of pods) {
    if (!isAvailable(pod) && !imageOf(pod).startsWith('bad')) sim.start(pod.metadata.name);
  }
  sim.finishDeletions(pods);
}

function fail(sim, { pod: index, how }) {
  const name = sim.names()[index % sim.pods.length];
  if (!name) return;
  if (how === 'crash') return sim.crash(name);
  if (how === 'unready') return sim.makeUnready(name);
  sim.store.delete(sim.pod(name));
  sim.finishDeletions([sim.pod(name)]);
}

/** Plays a script, showing `beforeDeleting` each pod that the operator deletes. Then rolls once more, undisturbed. */
function expectToConverge(
  script,
  first,
  { toSpec = specOf, beforeDeleting = (_pod, _pods, _state) => {} } = {},
) {
  let state = first;
  const sim = new ServingSimulation();
  sim.stopsSlowly = true;
  sim.serve(toSpec(state));
  sim.startsSlowly = true;
  sim.assume.refuse = ({ type, target }) => {
    if (type === 'delete' && target.kind === 'Pod') beforeDeleting(target, sim.pods, state);
    return undefined;
  };
  const edit = (changes) => sim.apply(modelServing(toSpec((state = { ...state, ...changes }))));

  for (const next of script) {
    sim.now += next.type === 'wait' ? 6 * MINUTE : 400;
    if (next.type === 'edit') edit(next.changes);
    else if (next.type === 'kubelet') playKubelet(sim, next.skip);
    else if (next.type === 'fail') fail(sim, next);
    else if (next.type === 'forget') sim.store.patch(sim.serving, { metadata: { annotations: null } });
    else sim.round(next.afterWrites);
    if (next.type === 'die') sim.restart();
    expectUnmixed(sim.pods);
  }

  edit({ image: 'last', partition: 0 });
  for (let version; version !== sim.store.version;) {
    version = sim.store.version;
    sim.settle();
    expectUnmixed(sim.pods);
    playKubelet(sim);
  }
  const groups = readyUnits(sim.pods, groupOf, () => groupSize(state)).sort();
  // A rollout by role replaces no group, so it closes no gap between them.
  const nameOf = (ordinal) => (state.byRole ? groups[ordinal] : `llm-${ordinal}`);
  expect(groups).toEqual(range(state.replicas).map(nameOf));
  expect(sim.names(volcanoPodGroups)).toEqual(groups);
  expect(sim.pods.filter((pod) => !imageOf(pod).startsWith('last') || isTerminating(pod))).toEqual([]);
  expect(sim.pods).toHaveLength(state.replicas * groupSize(state));
  const ordinals = sim.pods.map((pod) => Number(labelOf(pod, 'role-id').split('-')[1]));
  expect(Math.max(...ordinals)).toBeLessThan(state.instances);
  expect(sim.names(services)).toHaveLength(state.workers && state.replicas * state.instances);
  expect(sim.names(controllerRevisions)).toEqual([`llm-${sim.status.updateRevision}`]);
  expect([sim.status.availableReplicas ?? 0, sim.cause]).toEqual([state.replicas, undefined]);
}

test('under edits, failures and restarts, no deletion leaves fewer than replicas - maxUnavailable ready groups', async () => {
  // Each pod's image tells the size of its group, so that this test can count ready groups by itself.
  const toSpec = (state) => specOf(state, `${state.image}:${groupSize(state)}:${state.instances}`);
  let checked = 0;
  function beforeDeleting(pod, pods, { replicas, maxUnavailable, partition }) {
    const ready = readyUnits(pods, groupOf, (member) => Number(imageOf(member).split(':')[1]));
    if (!ready.includes(groupOf(pod))) return;
    // Scaling down keeps protected groups, ready or not.
    if (partition > 0 && groupedBy(pods, groupOf).size > replicas) return;
    checked++;
    expect(ready.length - 1).toBeGreaterThanOrEqual(replicas - maxUnavailable);
  }
  await expectAlways(
    fc.property(scripts(CHOICES), (script) => expectToConverge(script, FIRST, { toSpec, beforeDeleting })),
    60,
  );
  expect(checked).toBeGreaterThan(50);
});

test('a rollout by role holds the same bound for the instances of each group', async () => {
  const { replicas: _fixed, roles: _kept, ...choices } = CHOICES;
  let checked = 0;
  function beforeDeleting(pod, pods, { instances, maxUnavailable }) {
    const peers = pods.filter((peer) => instanceOf(peer).startsWith(`${groupOf(pod)}-prefill`));
    const ready = readyUnits(peers, instanceOf, (member) => Number(envOf(member, 'GROUP_SIZE')));
    if (!ready.includes(instanceOf(pod))) return;
    checked++;
    expect(ready.length - 1).toBeGreaterThanOrEqual(instances - maxUnavailable);
  }
  const first = { ...FIRST, replicas: 2, byRole: true };
  await expectAlways(
    fc.property(scripts(choices), (script) => expectToConverge(script, first, { beforeDeleting })),
    30,
  );
  expect(checked).toBeGreaterThan(30);
});

test("it converges when the strategy changes too, and when the resource's annotations are wiped", async () => {
  await expectAlways(
    fc.property(scripts({ ...CHOICES, byRole: fc.boolean() }, step('forget')), (script) =>
      expectToConverge(script, FIRST),
    ),
    30,
  );
});
