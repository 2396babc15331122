import { expect, test } from 'vitest';
import { namesOf, rayCluster, rayTemplate, simulateCluster, workerGroup } from '../../support/ray-cluster.ts';

const GROUP = 'spec.workerGroupSpecs[0]';
const HEAD_ENV = 'spec.headGroupSpec.template.spec.containers[0].env[0]';
const REDIS = { gcsFaultToleranceOptions: { redisAddress: 'redis:6379' } };
const V2 = { enableInTreeAutoscaling: true, autoscalerOptions: { version: 'v2' } };

const group = (fields) => ({ groups: [workerGroup('small', 1, fields)] });
const headEnv = (name, value = 'true') => ({ head: { template: rayTemplate({ env: [{ name, value }] }) } });
const annotated = (key, value) => ({ metadata: { annotations: { [key]: value } } });

test.for([
  ['metadata.name', { metadata: { name: 'x'.repeat(54) } }],
  ['metadata.name', { metadata: { name: '1st' } }],
  ['spec.headGroupSpec.template.spec.containers', { head: { template: {} } }],
  [`${GROUP}.template`, group({ template: undefined })],
  [`${GROUP}.minReplicas`, group({ minReplicas: -1 })],
  [`${GROUP}.maxReplicas`, group({ maxReplicas: -1 })],
  [`${GROUP}.numOfHosts`, group({ numOfHosts: 0 })],
  [`${GROUP}.replicas`, group({ replicas: 50_000, numOfHosts: 2 })],
  [`${GROUP}.groupName`, group({ groupName: 'headgroup' })],
  [`${GROUP}.groupName`, group({ groupName: 'a b' })],
  ['spec.workerGroupSpecs[1].groupName', { groups: [workerGroup('twice', 1), workerGroup('twice', 1)] }],
  [
    `${GROUP}.rayStartParams.num-cpus`,
    group({ resources: { CPU: '1' }, rayStartParams: { 'num-cpus': '1' } }),
  ],
  [`${GROUP}.resources.TPU`, group({ resources: { TPU: 'many' } })],
  [`${GROUP}.rayStartParams.labels`, group({ rayStartParams: { labels: 'a=b' } })],
  [`${GROUP}.labels.zone`, group({ labels: { zone: 'a; reboot' } })],
  [`${GROUP}.suspend`, { ...group({ suspend: true }), enableInTreeAutoscaling: true }],
  [`${GROUP}.idleTimeoutSeconds`, group({ idleTimeoutSeconds: 5 })],
  [`${GROUP}.priority`, { ...group({ priority: 1 }), ...V2, rayVersion: '2.55.0' }],
  [
    `${GROUP}.template.spec.restartPolicy`,
    { ...group({ template: rayTemplate({}, { restartPolicy: 'Always' }) }), ...V2 },
  ],
  [HEAD_ENV, headEnv('RAY_enable_autoscaler_v2')],
  [HEAD_ENV, { ...headEnv('RAY_enable_autoscaler_v2'), ...V2 }],
  [HEAD_ENV, headEnv('RAY_REDIS_ADDRESS')],
  [HEAD_ENV, headEnv('REDIS_USERNAME')],
  [HEAD_ENV, { ...headEnv('REDIS_PASSWORD'), ...REDIS }],
  ['metadata.annotations.ray.io/ft-enabled', { ...annotated('ray.io/ft-enabled', 'true'), ...REDIS }],
  ['spec.gcsFaultToleranceOptions.redisAddress', { gcsFaultToleranceOptions: {} }],
  ['spec.autoscalerOptions.idleTimeoutSeconds', { autoscalerOptions: { idleTimeoutSeconds: -1 } }],
  ['spec.rayVersion', { authOptions: {}, rayVersion: '2.51.0' }],
  [
    'spec.authOptions.enableK8sTokenAuth',
    { authOptions: { enableK8sTokenAuth: true }, rayVersion: '2.54.0' },
  ],
  [
    'spec.upgradeStrategy.type',
    { upgradeStrategy: { type: 'None' }, metadata: { labels: { 'ray.io/originated-from-crd': 'RayJob' } } },
  ],
  [
    'metadata.annotations.muster.dev/rollout-max-unavailable',
    annotated('muster.dev/rollout-max-unavailable', '0'),
  ],
  [
    'metadata.annotations.muster.dev/wait-gcs-ready-resources',
    annotated('muster.dev/wait-gcs-ready-resources', 'gpu=1'),
  ],
] as const)('%s is named, and nothing is made (%#)', ([field, manifest]) => {
  const world = simulateCluster(rayCluster(manifest));
  expect(world.cause.problems.map((problem) => problem.field)).toEqual([field]);
  expect(world.condition('Stalled').message).toContain(field);
  expect(world.sim.store.all()).toEqual([world.cluster]);
});

test('a resource without a spec gets a status too', () => {
  expect(simulateCluster({ ...rayCluster(), spec: undefined }).status.reason).toBe('spec: is required');
});

test('minReplicas above maxReplicas is named, leaves pods alone, and clears on correction (kuberay#4974)', () => {
  const world = simulateCluster(rayCluster());
  const before = namesOf(world.pods());
  world.edit((spec) => Object.assign(spec.workerGroupSpecs[0], { minReplicas: 3, maxReplicas: 1 }));
  expect(world.condition('Stalled')).toMatchObject({
    reason: 'InvalidRayClusterSpec',
    message: `${GROUP}.minReplicas: 3 is greater than maxReplicas, 1; lower it or raise maxReplicas`,
  });
  expect(namesOf(world.pods())).toEqual(before);
  expect(world.status).toMatchObject({ observedGeneration: 2, readyWorkerReplicas: 2 });

  world.edit((spec) => (spec.workerGroupSpecs[0].maxReplicas = 3));
  expect([world.condition('Stalled'), world.status.reason, world.status.readyWorkerReplicas]).toEqual([
    undefined,
    undefined,
    3,
  ]);
});
