import { describe, expect, test } from 'vitest';
import { MINUTE, SECOND } from '../../../src/lib/time.ts';
import { namesOf, rayCluster, rayTemplate, simulateCluster, workerGroup } from '../../support/ray-cluster.ts';

/** Kills a group's first pod, and gives the seconds until it is replaced. */
function delayAfterDeath(world, group) {
  const [pod] = world.pods(group);
  world.kill(pod, { exitCode: 3 });
  let seconds = 0;
  const isThere = () => world.pods(group).some(({ metadata }) => metadata.uid === pod.metadata.uid);
  for (; isThere() && seconds < 1000; seconds++) world.sim.advance(SECOND);
  return seconds;
}

describe('a pod in which Ray has ended', () => {
  test.for(['Failed', 'Succeeded'])('in phase %s is replaced at once', (phase) => {
    const world = simulateCluster(rayCluster());
    const [dead] = world.pods('small');
    world.kill(dead, { phase });
    expect(namesOf(world.writes('delete'))).toEqual(namesOf([dead]));
    expect(world.status.readyWorkerReplicas).toBe(2);
  });

  test.for([
    ['Never', 1],
    ['Always', 0],
  ] as const)(
    'whose sidecar still runs, under restartPolicy %s, causes %i deletion',
    ([restartPolicy, count]) => {
      const template = rayTemplate({}, { restartPolicy });
      const world = simulateCluster(rayCluster({ groups: [workerGroup('small', 1, { template })] }));
      world.kill(world.pods('small')[0], { phase: 'Running' });
      expect(world.writes('delete')).toHaveLength(count);
    },
  );

  test('that is the head, at every start, gets a growing delay and its exit code in the status (kuberay#4272)', () => {
    const world = simulateCluster(rayCluster(), { starts: () => false });
    const delays = Array.from({ length: 10 }, () => delayAfterDeath(world, 'headgroup'));
    expect(delays).toEqual([0, 2, 4, 8, 16, 32, 64, 128, 256, 300]);
    expect(world.head.status.phase).toBe('Pending');
    expect(world.condition('Stalled').message).toMatch(/exited with code 3; after 10 early failures .* 300s/);
    world.kill(world.head, { exitCode: 3 });
    expect(world.condition('HeadPodReady')).toMatchObject({
      status: 'False',
      reason: 'Error',
      message: 'exit code 3',
    });
  });

  test('that the kubelet restarts is left alone, with its exit code in the status (kuberay#4272)', () => {
    const world = simulateCluster(rayCluster());
    const state = { waiting: { reason: 'CrashLoopBackOff', message: 'back-off 40s' } };
    const containerStatuses = [
      { name: 'ray', ready: false, restartCount: 3, state, lastState: { terminated: { exitCode: 7 } } },
    ];
    const conditions = [
      { type: 'Ready', status: 'False', reason: 'ContainersNotReady', message: 'unready: [ray]' },
    ];
    world.patch(world.head, { status: { conditions, containerStatuses } });
    expect(world.writes('delete')).toEqual([]);
    expect(world.status).toMatchObject({ state: 'ready', reason: expect.stringContaining('code 7') });
    expect(world.condition('HeadPodReady')).toMatchObject({
      reason: 'CrashLoopBackOff',
      message: 'unready: [ray]; back-off 40s',
    });
  });

  test('delays only its own group, which still scales', () => {
    const world = simulateCluster(rayCluster({ groups: [workerGroup('bad', 1), workerGroup('good', 1)] }));
    expect([1, 2, 3].map(() => delayAfterDeath(world, 'bad'))).toEqual([0, 2, 4]);
    expect(delayAfterDeath(world, 'good')).toBe(0);
    world.kill(world.pods('bad')[0]);
    world.edit((spec) => (spec.workerGroupSpecs[0].replicas = 2));
    expect(world.pods('bad').map(({ status }) => status.phase)).toEqual(['Failed', 'Running']);
  });

  test('causes no delay after a long life, as on a reclaimed spot node', () => {
    const world = simulateCluster(rayCluster({ groups: [workerGroup('spot', 4)] }));
    world.sim.advance(6 * MINUTE);
    expect([1, 2, 3, 4].map(() => delayAfterDeath(world, 'spot'))).toEqual([0, 0, 0, 0]);
  });

  test('is not blamed for a later scale-up, once its group has been ready', () => {
    const world = simulateCluster(rayCluster());
    expect([1, 2].map(() => delayAfterDeath(world, 'small'))).toEqual([0, 2]);
    world.sim.assume.starts = () => false;
    world.edit((spec) => (spec.workerGroupSpecs[0].replicas = 3));
    expect(world.cause.reason).toBe('PodsStarting');
  });

  test('is forgiven after a quiet time', () => {
    const world = simulateCluster(rayCluster({ groups: [workerGroup('small', 1)] }));
    expect([1, 2].map(() => delayAfterDeath(world, 'small'))).toEqual([0, 2]);
    world.sim.advance(11 * MINUTE);
    world.delete(world.pods('small')[0]);
    expect(delayAfterDeath(world, 'small')).toBe(0);
  });

  test('is replaced without waiting once its template is edited', () => {
    const world = simulateCluster(rayCluster());
    delayAfterDeath(world, 'headgroup');
    world.kill(world.head);
    expect(world.condition('Stalled')).toBeDefined();
    world.edit((spec) => (spec.headGroupSpec.template = rayTemplate({ image: 'ray:fixed' })));
    expect(world.head).toMatchObject({
      spec: { containers: [{ image: 'ray:fixed' }] },
      status: { phase: 'Running' },
    });
    expect(world.condition('Stalled')).toBeUndefined();
  });
});

describe('the head', () => {
  const copyOf = (
    { apiVersion, kind, metadata: { labels, namespace, ownerReferences }, spec },
    more = {},
  ) => ({
    apiVersion,
    kind,
    metadata: { name: 'twin', namespace, labels, ownerReferences, ...more },
    spec,
  });

  test('is not replaced while it terminates, and the status says when that is stuck', () => {
    const world = simulateCluster(rayCluster());
    const letGo = world.pin(world.head);
    world.delete(world.head);
    expect(world.condition('HeadPodReady').status).toBe('False');
    world.sim.advance(2 * MINUTE);
    expect(world.head).toBeUndefined();
    expect(world.cause).toMatchObject({
      reason: 'PodStuckTerminating',
      next: expect.stringContaining('example.com/pinned'),
    });
    letGo();
    expect(world.condition('HeadPodReady').status).toBe('True');
  });

  test('that has a twin is reported, and neither is deleted', () => {
    const world = simulateCluster(rayCluster());
    world.sim.apply(copyOf(world.head));
    world.sim.settle();
    expect(world.condition('Stalled')).toMatchObject({
      reason: 'MultipleHeadPods',
      message: expect.stringContaining('twin'),
    });
    expect(world.writes('delete')).toEqual([]);
  });

  test("is not made beside somebody else's pod with the same labels", () => {
    const foreign = copyOf(simulateCluster(rayCluster()).head, { ownerReferences: undefined });
    const world = simulateCluster(rayCluster(), { before: (sim) => sim.apply(foreign) });
    expect(world.cause.reason).toBe('ForeignHeadPod');
    expect(namesOf(world.pods())).toEqual(['twin']);
    world.delete(world.head);
    expect(world.status.state).toBe('ready');
  });

  test('that may not be restarted is still replaced until the cluster is provisioned, and never after', () => {
    const metadata = { annotations: { 'ray.io/disable-provisioned-head-restart': 'true' } };
    const world = simulateCluster(rayCluster({ metadata, groups: [] }), { starts: () => false });
    world.sim.assume.starts = undefined;
    world.delete(world.head);
    expect(world.status.state).toBe('ready');
    world.delete(world.head);
    expect(world.pods()).toEqual([]);
    expect(world.cause.reason).toBe('HeadPodLost');
  });

  test('that is lost for good leaves the workers as they are, until their group is suspended', () => {
    const metadata = { annotations: { 'ray.io/disable-provisioned-head-restart': 'true' } };
    const world = simulateCluster(rayCluster({ metadata }));
    world.delete(world.head);
    world.edit((spec) => (spec.workerGroupSpecs[0].replicas = 5));
    expect(world.pods()).toHaveLength(2);
    world.edit((spec) => (spec.workerGroupSpecs[0].suspend = true));
    expect(world.pods()).toEqual([]);
  });

  test("waits for the autoscaler's named ServiceAccount", () => {
    const name = `a-${'long-'.repeat(11)}account`;
    const head = { template: rayTemplate({}, { serviceAccountName: name }) };
    const world = simulateCluster(rayCluster({ head, enableInTreeAutoscaling: true }));
    expect([world.cause.reason, world.pods()]).toEqual(['AutoscalerServiceAccountNotFound', []]);
    world.sim.apply({ apiVersion: 'v1', kind: 'ServiceAccount', metadata: { name, namespace: 'default' } });
    world.sim.settle();
    expect(world.head.spec.serviceAccountName).toBe(name);
    expect(world.writes('create', 'RoleBinding')[0].subjects[0].name).toBe(name);
  });

  test('is made before any worker, so a quota for one pod goes to it (kuberay#2188)', () => {
    let made = 0;
    const refuse = ({ type, kind }) =>
      type === 'keep' && kind.kind === 'Pod' && made++ > 0
        ? { problem: 'quota', message: 'exceeded quota: tiny' }
        : undefined;
    const world = simulateCluster(rayCluster(), { refuse });
    expect(namesOf(world.pods())).toEqual(namesOf([world.head]));
    expect(world.status.state).toBeUndefined();
    expect(world.condition('RayClusterProvisioned').status).toBe('False');
    expect(world.condition('ReplicaFailure')).toMatchObject({
      reason: 'FailedCreateWorkerPod',
      message: expect.stringContaining('exceeded quota: tiny'),
    });
  });
});
