import { describe, expect, test } from 'vitest';
import { healthyStatus } from '../../../src/simulate/assumed-health.ts';
import { summarize } from '../../../src/workloads/ray/cluster/status.ts';
import { namesOf, rayCluster, rayTemplate, simulateCluster, workerGroup } from '../../support/ray-cluster.ts';

const rolling = (bound) => ({ annotations: { 'muster.dev/rollout-max-unavailable': bound } });
const twoGroups = (more = {}) =>
  rayCluster({ groups: [workerGroup('gpu', 4), workerGroup('cpu', 2)], ...more });
const setImage = (world, image, options?) =>
  world.edit((spec) => (spec.workerGroupSpecs[0].template = rayTemplate({ image })), options);
const images = (pods) => pods.map(({ spec }) => spec.containers[0].image);

function startPending(world) {
  for (const pod of world.pods().filter(({ status }) => status.phase === 'Pending'))
    world.sim.store.patch(pod, { status: healthyStatus(pod, world.sim.now) });
  world.sim.settle();
}

describe("when one group's image changes (kuberay#3905)", () => {
  test('nothing restarts, and the status says which pods are outdated', () => {
    const world = simulateCluster(twoGroups());
    setImage(world, 'ray:2');
    expect(world.writes('delete')).toEqual([]);
    const shown = namesOf(world.pods('gpu')).slice(0, 3).join(', ');
    expect(world.condition('OutdatedPods')).toMatchObject({
      status: 'True',
      reason: 'TemplateChanged',
      message: expect.stringContaining(`4 pods are outdated: 4 of group gpu (${shown} and 1 more).`),
    });
    expect(world.events('OutdatedPods')).toHaveLength(1);

    world.delete(world.pods('gpu')[0]);
    expect(images(world.pods('gpu')).at(-1)).toBe('ray:2');
    expect(world.condition('OutdatedPods').message).toMatch(/^3 pods/);
    setImage(world, 'ray:1');
    expect(world.condition('OutdatedPods').message).toMatch(/^1 pod is/);
  });

  test.for([
    ['1', [1, 2, 3, 4]],
    ['50%', [2, 4]],
    ['1%', [1, 2, 3, 4]],
  ] as const)(
    'with a bound of %s only that group rolls, each batch once the last is ready',
    ([bound, progress]) => {
      const world = simulateCluster(twoGroups({ metadata: rolling(bound) }));
      const others = namesOf([world.head, ...world.pods('cpu')]);
      world.sim.assume.starts = () => false;
      setImage(world, 'ray:2');
      expect(summarize(world.cluster).rollout).toBe(`${4 - progress[0]} outdated`);
      for (const count of progress) {
        expect(world.writes('delete')).toHaveLength(count);
        world.sim.restart();
        startPending(world);
      }
      expect(images(world.pods('gpu'))).toEqual(Array(4).fill('ray:2'));
      expect(namesOf([world.head, ...world.pods('cpu')])).toEqual(others);
      expect(world.condition('OutdatedPods')).toBeUndefined();
    },
  );

  test('a bad image halts the rollout, and its repair starts with the broken pod', () => {
    const world = simulateCluster(twoGroups({ metadata: rolling('1') }), {
      starts: (pod) => images([pod])[0] !== 'ray:bad',
    });
    setImage(world, 'ray:bad');
    setImage(world, 'ray:2');
    expect(images(world.writes('delete'))).toEqual(['ray:1', 'ray:bad', 'ray:1', 'ray:1', 'ray:1']);
  });

  test('a pod whose deletion is refused gets no successor', () => {
    const world = simulateCluster(twoGroups({ metadata: rolling('1') }));
    world.sim.assume.refuse = ({ type }) =>
      type === 'delete' ? { problem: 'forbidden', message: 'protected' } : undefined;
    setImage(world, 'ray:2');
    expect(images(world.pods('gpu'))).toEqual(Array(4).fill('ray:1'));
    expect(world.condition('ReplicaFailure').reason).toBe('FailedDeleteWorkerPod');
  });

  test('a multi-host group rolls a whole replica at a time', () => {
    const world = simulateCluster(
      rayCluster({ metadata: rolling('1'), groups: [workerGroup('tpu', 3, { numOfHosts: 2 })] }),
    );
    world.sim.assume.starts = () => false;
    setImage(world, 'ray:2');
    const gone = world
      .writes('delete')
      .map(({ metadata }) => metadata.labels['ray.io/worker-group-replica-index']);
    expect(gone).toEqual(['2', '2']);
  });
});

describe('an outdated head', () => {
  const editBoth = (world) =>
    world.edit(
      (spec) =>
        (spec.headGroupSpec.template = spec.workerGroupSpecs[0].template = rayTemplate({ image: 'ray:2' })),
    );

  test('is never rolled by the annotation', () => {
    const world = simulateCluster(twoGroups({ metadata: rolling('1') }));
    editBoth(world);
    expect(images([world.head])).toEqual(['ray:1']);
    expect(world.condition('OutdatedPods')).toMatchObject({
      reason: 'TemplateChanged',
      message: expect.stringContaining('the head'),
    });
  });

  test('is replaced, with the outdated workers, under --forced-cluster-upgrade', () => {
    const world = simulateCluster(twoGroups(), { settings: { forcedClusterUpgrade: true } });
    editBoth(world);
    expect(images([world.head, ...world.pods('gpu')])).toEqual(Array(5).fill('ray:2'));
    expect(world.writes('delete')).toHaveLength(5);
  });

  test("stays under --forced-cluster-upgrade if it is a RayService's", () => {
    const metadata = { labels: { 'ray.io/originated-from-crd': 'RayService' } };
    const world = simulateCluster(twoGroups({ metadata }), { settings: { forcedClusterUpgrade: true } });
    editBoth(world);
    expect(world.writes('delete')).toEqual([]);
  });
});

test('turning on auth outdates every pod, and tuning the autoscaler none', () => {
  const world = simulateCluster(twoGroups({ rayVersion: '2.54.0', enableInTreeAutoscaling: true }));
  world.edit((spec) => (spec.autoscalerOptions = { idleTimeoutSeconds: 5, upscalingMode: 'Conservative' }));
  expect(world.condition('OutdatedPods')).toBeUndefined();
  world.edit((spec) => (spec.authOptions = {}));
  expect(world.condition('OutdatedPods').message).toMatch(/^7 pods/);
});

describe('the Recreate strategy', () => {
  const recreating = () => simulateCluster(twoGroups({ upgradeStrategy: { type: 'Recreate' } }));

  test('replaces every pod once, even if the operator crashes after each write', () => {
    const world = recreating();
    const before = namesOf(world.pods());
    setImage(world, 'ray:2', { settle: false });
    while (world.sim.round(1)) world.sim.restart();
    expect(namesOf(world.writes('delete'))).toEqual(before);
    expect(world.pods()).toHaveLength(7);
  });

  test('makes no pod until the old head has gone', () => {
    const world = recreating();
    const letGo = world.pin(world.head);
    world.edit((spec) => (spec.headServiceAnnotations = { any: 'edit' }));
    expect(world.pods()).toEqual([]);
    letGo();
    expect(world.pods()).toHaveLength(7);
  });

  test("ignores scaling, and Kueue's additions", () => {
    const world = recreating();
    world.edit((spec) => {
      const [gpu] = spec.workerGroupSpecs;
      Object.assign(gpu, {
        replicas: 5,
        minReplicas: 1,
        maxReplicas: 9,
        scaleStrategy: { workersToDelete: ['x'] },
      });
      Object.assign(gpu.template.spec, {
        tolerations: [{ key: 'gpu' }],
        schedulingGates: [{ name: 'kueue' }],
      });
      spec.suspend = false;
    });
    expect(world.writes('delete')).toEqual([]);
  });
});

test('the hashes on pods never change, since that would restart clusters on an upgrade', () => {
  const { head, pods } = simulateCluster(
    rayCluster({ rayVersion: '2.54.0', authOptions: {}, enableInTreeAutoscaling: true }),
  );
  expect([
    head.metadata.annotations['ray.io/upgrade-strategy-recreate-hash'],
    head.metadata.annotations['muster.dev/template-hash'],
    pods('small')[0].metadata.annotations['muster.dev/template-hash'],
  ]).toMatchInlineSnapshot(`
    [
      "3642b8f29f",
      "d7ea7177c5",
      "674d8b860b",
    ]
  `);
});
