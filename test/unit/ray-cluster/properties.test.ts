import fc from 'fast-check';
import { expect, test } from 'vitest';
import { compareText } from '../../../src/api/objects.ts';
import { MINUTE, SECOND } from '../../../src/lib/time.ts';
import { rayCluster, rayTemplate, simulateCluster, workerGroup } from '../../support/ray-cluster.ts';
import { expectAlways } from '../../support/seeded.ts';
import {
  expectOneHeadEach,
  expectQuiet,
  plantStranger,
  POD_MISHAPS,
  storiesOf,
  tell,
} from '../../support/stories.ts';

const edit = (change) => (world, n) => world.edit((spec) => change(spec, n), { settle: false });
const onGroup = (change) => edit(({ workerGroupSpecs: all }, n) => change(all[n % all.length], n));
const reimage = (group, n) => (group.template = rayTemplate({ image: `ray:${n}` }));
const imageOf = ({ spec }) => spec.containers[0].image;
const rolling = (budget) => ({
  metadata: { annotations: { 'muster.dev/rollout-max-unavailable': `${budget}` } },
});

const MISHAPS = {
  ...POD_MISHAPS,
  scale: edit(({ workerGroupSpecs: [group] }, n) => (group.replicas = n)),
  scaleLast: edit(({ workerGroupSpecs: all }, n) => (all.at(-1).replicas = n)),
  reshape: edit(({ workerGroupSpecs: all }, n) => (all.at(-1).numOfHosts = (n % 3) + 1)),
  bound: onGroup((group, n) => Object.assign(group, { minReplicas: n >> 1, maxReplicas: n })),
  rename: edit(({ workerGroupSpecs: [group] }, n) => (group.groupName = `renamed-${n}`)),
  reimage: onGroup(reimage),
  suspend: edit((spec, n) => (spec.suspend = n % 2 === 0)),
  wait: ({ sim }, n) => (sim.now += n * 20 * SECOND),
  linger({ sim, head }) {
    if (head) sim.store.delete(sim.store.patch(head, { metadata: { finalizers: ['example.com/slow'] } }));
  },
  release({ sim: { store } }) {
    for (const object of store.all()) store.patch(object, { metadata: { finalizers: null } });
  },
};

test('after any edits, failures and crashes a cluster reaches its spec and is quiet, with one head and strangers unharmed', () => {
  const shapes = fc.array(fc.tuple(fc.nat(3), fc.constantFrom(1, 2)), { minLength: 1, maxLength: 3 });
  const strategy = fc.constantFrom(rolling(1), rolling('50%'), { upgradeStrategy: { type: 'Recreate' } });
  const property = fc.property(shapes, strategy, storiesOf(MISHAPS), (sizes, upgrades, story) => {
    const groups = sizes.map(([replicas, numOfHosts], index) =>
      workerGroup(`g${index}`, replicas, { numOfHosts }),
    );
    const world = simulateCluster(rayCluster({ groups, ...upgrades }));
    const labels = { 'ray.io/cluster': 'demo', 'ray.io/group': 'g0', 'ray.io/node-type': 'worker' };
    const expectUnharmed = plantStranger(world.sim, {
      ...world.head,
      metadata: { namespace: 'default', labels },
    });
    tell(story, MISHAPS, world, () => expectOneHeadEach(world.sim));
    expectUnharmed();
    MISHAPS.release(world);
    world.edit((spec) => delete spec.suspend);
    world.sim.advance(10 * MINUTE);

    const wanted = world.cluster.spec.workerGroupSpecs.flatMap((group) => {
      const replicas = Math.min(
        Math.max(group.replicas, group.minReplicas ?? 0),
        group.maxReplicas ?? Infinity,
      );
      return Array(replicas * group.numOfHosts).fill(`${group.groupName} ${imageOf(group.template)} Running`);
    });
    const actual = world
      .pods()
      .filter(({ metadata }) => metadata.name !== 'stranger')
      .map((pod) => `${pod.metadata.labels['ray.io/group']} ${imageOf(pod)} ${pod.status.phase}`);
    expect(actual.toSorted(compareText)).toEqual(
      ['headgroup ray:1 Running', ...wanted].toSorted(compareText),
    );
    expect([world.status.state, world.cause]).toEqual(['ready', undefined]);
    expectQuiet(world.sim);
    expectUnharmed();
  });
  return expectAlways(property, 40);
});

test('a rollout never takes a ready replica while its budget is used up', () => {
  const mishaps = { ...POD_MISHAPS, reimage: onGroup(reimage), reimageAgain: onGroup(reimage) };
  const shape = fc.record({
    replicas: fc.integer({ min: 2, max: 5 }),
    numOfHosts: fc.constantFrom(1, 2),
    budget: fc.constantFrom(1, 2),
  });
  const property = fc.property(shape, storiesOf(mishaps, 8), ({ replicas, numOfHosts, budget }, story) => {
    const world = simulateCluster(
      rayCluster({ ...rolling(budget), groups: [workerGroup('g', replicas, { numOfHosts })] }),
      { starts: (pod) => imageOf(pod) !== 'ray:0' },
    );
    const replicaOf = ({ metadata }) => metadata.labels['ray.io/worker-group-replica-name'] ?? metadata.name;
    tell(story, mishaps, world, (action) => {
      if (action?.type !== 'delete') return;
      const running = world
        .pods('g')
        .filter(({ status }) => status.phase === 'Running')
        .map(replicaOf);
      const ready = new Set(
        running.filter((name) => running.filter((each) => each === name).length === numOfHosts),
      );
      if (!ready.delete(replicaOf(action.target))) return;
      expect(ready.size).toBeGreaterThanOrEqual(replicas - budget);
    });
    world.edit(({ workerGroupSpecs: [group] }) => reimage(group, 'last'));
    world.sim.advance(10 * MINUTE);
    expect(world.pods('g').map(imageOf)).toEqual(Array(replicas * numOfHosts).fill('ray:last'));
  });
  return expectAlways(property, 30);
});
