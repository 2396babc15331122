import { describe, expect, test } from 'vitest';
import { MINUTE, SECOND } from '../../../src/lib/time.ts';
import { DEFAULT_GATES } from '../../../src/workloads/ray/settings.ts';
import { namesOf, rayCluster, simulateCluster, workerGroup } from '../../support/ray-cluster.ts';

const INDEX = 'ray.io/worker-group-replica-index';
const REPLICA = 'ray.io/worker-group-replica-name';
const labels = (pods, key) => pods.map(({ metadata }) => metadata.labels[key]).toSorted();
const scale = (world, replicas) => world.edit((spec) => (spec.workerGroupSpecs[0].replicas = replicas));
const withGroup = (replicas, more?, spec?) =>
  rayCluster({ groups: [workerGroup('small', replicas, more)], ...spec });

describe('a worker group', () => {
  test.for([
    [{ replicas: 9, maxReplicas: 3 }, 3],
    [{ replicas: 1, minReplicas: 2 }, 2],
    [{ replicas: -1 }, 0],
    [{ replicas: 2, numOfHosts: 3 }, 6],
    [{ replicas: 2, minReplicas: 1, suspend: true }, 0],
  ] as const)('%j has %i pods', ([fields, count]) => {
    const world = simulateCluster(withGroup(0, fields));
    expect(world.pods('small')).toHaveLength(count);
    expect(world.status.desiredWorkerReplicas).toBe(count || undefined);
    expect(world.status.state).toBe('ready');
  });

  test('gives a new pod the lowest free index', () => {
    const world = simulateCluster(withGroup(3));
    world.delete(world.pods('small')[1]);
    scale(world, 4);
    expect(labels(world.pods('small'), INDEX)).toEqual(['0', '1', '2', '3']);
  });

  test('shrinks by its unready pods, then its newest', () => {
    const world = simulateCluster(withGroup(2));
    const [unready, old] = world.pods('small');
    world.sim.advance(MINUTE);
    scale(world, 4);
    world.patch(unready, { status: { conditions: [] } });
    scale(world, 3);
    expect(namesOf(world.writes('delete'))).toEqual(namesOf([unready]));
    scale(world, 1);
    expect(namesOf(world.pods('small'))).toEqual(namesOf([old]));
  });

  test('shrinks first by one of two pods with the same index', () => {
    const world = simulateCluster(withGroup(2));
    world.sim.advance(MINUTE);
    scale(world, 3);
    const second = world.pods('small').find(({ metadata }) => metadata.labels[INDEX] === '1');
    world.patch(second, { metadata: { labels: { [INDEX]: '0' } } });
    scale(world, 2);
    expect(labels(world.pods('small'), INDEX)).toEqual(['0', '2']);
  });

  test('with autoscaling loses only the pods that are named, and its spec is never written', () => {
    const world = simulateCluster(withGroup(3, {}, { enableInTreeAutoscaling: true }));
    scale(world, 1);
    const [idle, ...busy] = world.pods('small');
    expect(busy).toHaveLength(2);
    const scaleStrategy = { workersToDelete: [idle.metadata.name, 'long-gone'] };
    world.edit((spec) => Object.assign(spec.workerGroupSpecs[0], { scaleStrategy }));
    expect(namesOf(world.pods('small'))).toEqual(namesOf(busy));
    expect(world.cluster.spec.workerGroupSpecs[0]).toMatchObject({ replicas: 1, scaleStrategy });
  });

  test('with autoscaling picks its own surplus under ENABLE_RANDOM_POD_DELETE', () => {
    const manifest = withGroup(3, {}, { enableInTreeAutoscaling: true });
    const world = simulateCluster(manifest, { settings: { randomPodDelete: true } });
    scale(world, 1);
    expect(world.pods('small')).toHaveLength(1);
  });

  test('cannot be made to delete or count a pod that is not its own', () => {
    const world = simulateCluster(withGroup(1));
    const { labels: same } = world.pods('small')[0].metadata;
    const metadata = { name: 'bystander', namespace: 'default', labels: same };
    world.sim.apply({ apiVersion: 'v1', kind: 'Pod', metadata, spec: world.head.spec });
    const workersToDelete = ['bystander', world.head.metadata.name];
    world.edit((spec) => (spec.workerGroupSpecs[0].scaleStrategy = { workersToDelete }));
    expect(world.writes('delete')).toEqual([]);
    world.edit((spec) => (spec.suspend = true));
    expect(namesOf(world.pods())).toEqual(['bystander']);
    expect(world.status.state).toBe('suspended');
  });

  test('replaces a worker that is stuck terminating, and keeps scaling (kuberay#4078)', () => {
    const world = simulateCluster(withGroup(2));
    const [stuck] = world.pods('small');
    world.pin(stuck);
    world.delete(stuck);
    expect(world.pods('small')).toHaveLength(2);
    scale(world, 5);
    expect(world.status).toMatchObject({ readyWorkerReplicas: 5, availableWorkerReplicas: 5 });
    scale(world, 1);
    expect(world.pods('small')).toHaveLength(1);
  });

  test('that leaves the spec loses its pods, and the others stay (kuberay#1739)', () => {
    const world = simulateCluster(rayCluster({ groups: [workerGroup('old', 2), workerGroup('kept', 2)] }));
    const staying = namesOf([world.head, ...world.pods('kept')]);
    world.edit((spec) => spec.workerGroupSpecs.shift());
    expect(namesOf(world.pods())).toEqual(staying);
    expect(world.status.readyWorkerReplicas).toBe(2);
  });

  test('that is refused does not hold up another, and is tried only a few pods at a time', () => {
    let attempts = 0;
    const refuse = ({ draft }) =>
      draft?.metadata.labels['ray.io/group'] === 'gpu' && ++attempts
        ? { problem: 'quota', message: 'no GPUs' }
        : undefined;
    const world = simulateCluster(rayCluster({ groups: [workerGroup('gpu', 500), workerGroup('cpu', 2)] }), {
      refuse,
    });
    expect(world.pods('cpu')).toHaveLength(2);
    attempts = 0;
    world.sim.round();
    expect(attempts).toBe(8);
  });
});

describe('a multi-host replica', () => {
  const twoByThree = () => withGroup(2, { numOfHosts: 3 });
  const replicasOf = (world) => [...new Set(labels(world.pods('small'), REPLICA))];

  test('has a name, an index, and a number for each host', () => {
    const pods = simulateCluster(twoByThree()).pods('small');
    const places = pods.map(
      ({ metadata: { labels } }) => `${labels[INDEX]}/${labels['ray.io/replica-host-index']}`,
    );
    expect(places).toEqual(['0/0', '0/1', '0/2', '1/0', '1/1', '1/2']);
    expect(new Set(labels(pods, REPLICA)).size).toBe(2);
  });

  test.for([
    ['dies', (world, pod) => world.kill(pod)],
    ['is deleted', (world, pod) => world.delete(pod)],
    ['is deleted while the operator is down', (world, pod) => (world.sim.restart(), world.delete(pod))],
    [
      'is named for deletion',
      (world, pod) =>
        world.edit(
          (spec) => (spec.workerGroupSpecs[0].scaleStrategy = { workersToDelete: [pod.metadata.name] }),
        ),
    ],
  ] as const)('is replaced whole when one of its pods %s', ([, harm]) => {
    const world = simulateCluster(twoByThree());
    const before = world.pods('small');
    harm(world, before[1]);
    const after = world.pods('small');
    expect(namesOf(after.slice(0, 3))).toEqual(namesOf(before.slice(3)));
    expect(labels(after.slice(3), INDEX)).toEqual(['0', '0', '0']);
    expect(replicasOf(world)).not.toContain(before[0].metadata.labels[REPLICA]);
  });

  test('that could be made only in part is completed, not torn down', () => {
    const world = simulateCluster(withGroup(0, { numOfHosts: 3 }));
    world.sim.assume.refuse = () =>
      world.pods('small').length >= 2 ? { problem: 'quota', message: 'full' } : undefined;
    scale(world, 1);
    world.sim.advance(30 * SECOND);
    world.sim.assume.refuse = undefined;
    world.sim.settle();
    expect(labels(world.pods('small'), 'ray.io/replica-host-index')).toEqual(['0', '1', '2']);
    expect(replicasOf(world)).toHaveLength(1);
    expect(world.writes('delete')).toEqual([]);
  });

  test('goes whole when the group shrinks', () => {
    const world = simulateCluster(twoByThree());
    scale(world, 1);
    expect(labels(world.pods('small'), INDEX)).toEqual(['0', '0', '0']);
  });

  test('is plain pods without the gate RayMultiHostIndexing', () => {
    const world = simulateCluster(twoByThree(), {
      settings: { gates: { ...DEFAULT_GATES, RayMultiHostIndexing: false } },
    });
    world.kill(world.pods('small')[0]);
    expect(world.writes('delete')).toHaveLength(1);
    expect(labels(world.pods('small'), INDEX)).toEqual(Array(6).fill(undefined));
  });
});
