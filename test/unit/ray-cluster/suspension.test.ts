import { describe, expect, test } from 'vitest';
import { services } from '../../../src/api/core-kinds.ts';
import { volcano, volcanoPodGroups } from '../../../src/common/gang/volcano.ts';
import { MINUTE } from '../../../src/lib/time.ts';
import {
  conditionOf,
  rayCluster,
  rayTemplate,
  simulateCluster,
  workerGroup,
} from '../../support/ray-cluster.ts';

const suspend = (world, value) => world.edit((spec) => (spec.suspend = value));
const truths = ({ status }) =>
  status.conditions.filter((each) => each.status === 'True').map(({ type }) => type);

describe('suspending', () => {
  test('is saved before the first pod is deleted, and ends when the last has gone', () => {
    const world = simulateCluster(rayCluster());
    const letGo = world.pin(world.pods('small')[0]);
    const first = world.sim.writes.length;
    suspend(world, true);
    expect(conditionOf(world.sim.writes[first].object, 'RayClusterSuspending').status).toBe('True');
    expect(world.status.state).toBe('ready');
    letGo();
    expect(truths(world)).toEqual(['RayClusterSuspended']);
    expect(world.status).toMatchObject({ state: 'suspended', desiredWorkerReplicas: 2 });
    expect(world.get(services, 'demo-head-svc')).toBeDefined();
  });

  test.for([false, undefined])('ends when suspend is %s', (value) => {
    const world = simulateCluster(rayCluster({ suspend: true }));
    expect(world.writes('create')).toEqual([]);
    expect(world.get(services, 'demo-head-svc')).toBeDefined();
    world.edit((spec) => {
      spec.suspend = value;
      spec.workerGroupSpecs[0].template.spec.nodeSelector = { flavor: 'spot' };
    });
    expect(truths(world)).toEqual(['HeadPodReady', 'RayClusterProvisioned']);
    expect(world.pods('small')[0].spec.nodeSelector).toEqual({ flavor: 'spot' });
  });

  test('runs to its end when it is called off, across a restart', () => {
    const world = simulateCluster(rayCluster());
    world.edit((spec) => (spec.suspend = true), { settle: false });
    world.sim.round(2);
    world.sim.restart();
    suspend(world, false);
    expect(world.writes('delete')).toHaveLength(3);
    expect(world.status).toMatchObject({ state: 'ready', readyWorkerReplicas: 2 });
  });

  test('names a worker that will not go, and does not let it block a resume', () => {
    const world = simulateCluster(rayCluster());
    const [stuck] = world.pods('small');
    world.pin(stuck);
    suspend(world, true);
    world.sim.advance(2 * MINUTE);
    expect(world.status.reason).toContain(stuck.metadata.name);
    suspend(world, false);
    expect(world.pods()).toHaveLength(3);
    expect(truths(world)).toEqual(['HeadPodReady', 'RayClusterProvisioned']);
  });

  test('works while the spec is invalid', () => {
    const world = simulateCluster(rayCluster());
    world.edit((spec) => Object.assign(spec.workerGroupSpecs[0], { minReplicas: 3, maxReplicas: 1 }));
    suspend(world, true);
    expect(world.pods()).toEqual([]);
    expect(truths(world)).toEqual(['Stalled', 'RayClusterSuspended']);
  });

  test('reports a deletion that is refused', () => {
    const world = simulateCluster(rayCluster());
    world.sim.assume.refuse = () => ({ problem: 'forbidden', message: 'denied by policy' });
    suspend(world, true);
    expect(world.condition('ReplicaFailure').reason).toBe('FailedDeleteAllPods');
  });
});

describe('under Volcano', () => {
  const group = (world) => world.get(volcanoPodGroups, 'ray-demo-pg');

  test('the group is made before the pods, follows the size, and is given up on suspension (kuberay#4939)', () => {
    const world = simulateCluster(rayCluster(), { scheduler: volcano });
    expect(world.sim.writes.slice(0, 3).map(({ object }) => object.kind)).toEqual([
      'Service',
      'PodGroup',
      'Pod',
    ]);
    world.edit((spec) => Object.assign(spec.workerGroupSpecs[0], { replicas: 9, maxReplicas: 4 }));
    expect(group(world).spec.minMember).toBe(5);
    suspend(world, true);
    expect(group(world)).toBeUndefined();
    suspend(world, false);
    expect(group(world).spec.minMember).toBe(5);
  });

  test('an autoscaling gang is its minimum, with every sidecar and a GPU given only as a limit (kuberay#3895)', () => {
    const resources = { requests: { cpu: '2' }, limits: { 'nvidia.com/gpu': '1' } };
    const initContainers = [
      { name: 'proxy', image: 'proxy:1', restartPolicy: 'Always', resources: { requests: { cpu: '1' } } },
    ];
    const template = rayTemplate({ resources }, { initContainers });
    const groups = [workerGroup('gpu', 5, { minReplicas: 2, template })];
    const world = simulateCluster(rayCluster({ groups, enableInTreeAutoscaling: true }), {
      scheduler: volcano,
    });
    expect(group(world).spec).toMatchObject({
      minMember: 3,
      minResources: { cpu: '6500m', 'nvidia.com/gpu': '2' },
    });
  });

  test("a RayJob's cluster joins the job's group and makes none", () => {
    const ownerReferences = [
      { apiVersion: 'ray.io/v1', kind: 'RayJob', name: 'job', uid: 'j', controller: true },
    ];
    const world = simulateCluster(rayCluster({ metadata: { ownerReferences } }), { scheduler: volcano });
    expect(world.head.metadata.annotations['scheduling.k8s.io/group-name']).toBe('ray-job-pg');
    expect(world.writes('create', 'PodGroup')).toEqual([]);
  });

  test('a label that Volcano would refuse is named, and no pod is made', () => {
    const metadata = { labels: { 'volcano.sh/network-topology-mode': 'firm' } };
    const world = simulateCluster(rayCluster({ metadata }), { scheduler: volcano });
    expect(world.status.reason).toContain('metadata.labels.volcano.sh/network-topology-mode');
    expect(world.pods()).toEqual([]);
  });
});
