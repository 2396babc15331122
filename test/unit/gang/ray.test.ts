import { expect, test } from 'vitest';
import { volcano, volcanoPodGroups } from '../../../src/common/gang/volcano.ts';
import { rayCluster, rayTemplate, simulateCluster, workerGroup } from '../../support/ray-cluster.ts';

const groupOf = (world) => world.get(volcanoPodGroups, 'ray-demo-pg');

test("a cluster's gang counts the autoscaler, a native sidecar, and a GPU given only as a limit", () => {
  const sidecar = {
    name: 'proxy',
    image: 'proxy',
    restartPolicy: 'Always',
    resources: { requests: { cpu: '1' } },
  };
  const template = rayTemplate(
    { resources: { requests: { cpu: '4' }, limits: { 'nvidia.com/gpu': 1 } } },
    { initContainers: [sidecar] },
  );
  const manifest = rayCluster({
    enableInTreeAutoscaling: true,
    head: { template: rayTemplate({ resources: { requests: { cpu: '1' } } }) },
    groups: [workerGroup('gpu', 5, { minReplicas: 2, maxReplicas: 9, template })],
  });
  expect(groupOf(simulateCluster(manifest, { scheduler: volcano })).spec).toMatchObject({
    minMember: 3,
    minResources: { cpu: '11500m', 'nvidia.com/gpu': '2' },
  });
});

test("a cluster's gang follows its clamped size, and leaves its queue while it is suspended", () => {
  const template = rayTemplate({ resources: { requests: { cpu: '1' } } });
  const groups = [workerGroup('small', 9, { maxReplicas: 3, numOfHosts: 2, template })];
  const world = simulateCluster(rayCluster({ groups }), { scheduler: volcano });
  expect(groupOf(world).spec).toMatchObject({ minMember: 7, minResources: { cpu: '6' } });
  world.edit((spec) => (spec.workerGroupSpecs[0].replicas = 1));
  expect(groupOf(world).spec).toMatchObject({ minMember: 3, minResources: { cpu: '2' } });
  world.edit((spec) => (spec.suspend = true));
  expect(groupOf(world)).toBeUndefined();
  world.edit((spec) => (spec.suspend = false));
  expect(groupOf(world).spec.minMember).toBe(3);
});
