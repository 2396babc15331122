import { expect, test } from 'vitest';
import {
  ingresses,
  jobs,
  namespaces,
  pods,
  roleBindings,
  secrets,
  services,
} from '../../../src/api/core-kinds.ts';
import { rayClusters } from '../../../src/workloads/ray/cluster/api/index.ts';
import { testBed, until } from '../../support/cluster.ts';
import { conditionOf, namesOf, rayCluster, rayTemplate, workerGroup } from '../../support/ray-cluster.ts';

const FAULT_TOLERANT = { gcsFaultToleranceOptions: { redisAddress: 'redis:6379' } };

const untilStatus = (bed, status) =>
  until(async () => {
    const cluster = await bed.get(rayClusters, 'demo');
    expect(cluster.status).toMatchObject(status);
    return cluster;
  });
const untilCondition = (bed, type) =>
  until(async () => conditionOf(await bed.get(rayClusters, 'demo'), type));
const workersOf = (bed) => bed.list(pods, 'ray.io/node-type=worker');
const editGroup = (bed, fields) =>
  bed.patch(
    rayClusters,
    'demo',
    Object.entries(fields).map(([key, value]) => ({
      op: 'add',
      path: `/spec/workerGroupSpecs/0/${key}`,
      value,
    })),
    { type: 'json' },
  );

test('a cluster with every kind of child comes up, follows edits, suspends and resumes', async () => {
  const bed = await testBed();
  await bed.create(
    rayCluster({
      ...FAULT_TOLERANT,
      metadata: { annotations: { 'ray.io/enable-serve-service': 'true' } },
      rayVersion: '2.54.0',
      authOptions: { mode: 'token' },
      enableInTreeAutoscaling: true,
      head: { serviceType: 'NodePort', enableIngress: true, ingressOptions: { host: 'ray.example.com' } },
      groups: [workerGroup('small', 2), workerGroup('slice', 1, { numOfHosts: 2 })],
    }),
  );
  const { status } = await untilStatus(bed, { state: 'ready', readyWorkerReplicas: 4 });
  expect(namesOf(await bed.list(services))).toEqual(['demo-head-svc', 'demo-headless', 'demo-serve-svc']);
  expect(Buffer.from((await bed.get(secrets, 'demo')).data.auth_token, 'base64').toString()).toHaveLength(44);
  expect(await bed.get(roleBindings, 'demo')).toBeDefined();
  await bed.expectQuiet();

  const ports = [
    { name: 'dashboard', containerPort: 8265 },
    { name: 'serve', containerPort: 9000 },
  ];
  await bed.patch(rayClusters, 'demo', {
    spec: { headGroupSpec: { template: rayTemplate({ ports }), ingressOptions: { host: null } } },
  });
  const edited = await until(async () => {
    const cluster = await bed.get(rayClusters, 'demo');
    return !cluster.status.endpoints.client && cluster;
  });
  expect(edited.status.endpoints.dashboard).toBe(status.endpoints.dashboard);
  expect(edited.status.head).toEqual(status.head);
  expect(conditionOf(edited, 'OutdatedPods').message).toContain(status.head.podName);
  await until(async () => (await bed.get(ingresses, 'demo-head-ingress')).spec.rules[0].host === undefined);

  await bed.patch(rayClusters, 'demo', { spec: { suspend: true } });
  await untilStatus(bed, { state: 'suspended' });
  expect(await bed.list(pods)).toEqual([]);
  await bed.patch(rayClusters, 'demo', { spec: { suspend: null } });
  await untilStatus(bed, { state: 'ready', readyWorkerReplicas: 4 });
  await bed.expectQuiet();
});

test('a worker that is stuck terminating is replaced, and its group keeps scaling (kuberay#4078)', async () => {
  const bed = await testBed();
  await bed.create(rayCluster());
  await untilStatus(bed, { state: 'ready' });
  const [{ metadata }] = await workersOf(bed);
  await bed.patch(pods, metadata.name, { metadata: { finalizers: ['example.com/pinned'] } });

  await editGroup(bed, { scaleStrategy: { workersToDelete: [metadata.name] } });
  await until(async () => (await workersOf(bed)).length === 3);
  await editGroup(bed, { replicas: 4 });
  await untilStatus(bed, { readyWorkerReplicas: 4 });
  expect(await workersOf(bed)).toHaveLength(5);
  expect((await bed.get(pods, metadata.name)).metadata.deletionTimestamp).toBeDefined();
  await bed.patch(pods, metadata.name, { metadata: { finalizers: null } });
});

test('under a quota that fits only the head, the cluster is not provisioned and quotes the quota (kuberay#2188)', async () => {
  const bed = await testBed();
  await bed.kubectl('create', 'quota', 'one-pod', '--hard=pods=1');
  await bed.kubectl('wait', '--for=jsonpath={.status.hard.pods}=1', 'quota/one-pod');
  await bed.create(rayCluster());
  const cluster = await until(async () => {
    const now = await bed.get(rayClusters, 'demo');
    return conditionOf(now, 'HeadPodReady')?.status === 'True' && conditionOf(now, 'ReplicaFailure') && now;
  });
  expect(conditionOf(cluster, 'ReplicaFailure')).toMatchObject({
    reason: 'FailedCreateWorkerPod',
    message: expect.stringContaining('exceeded quota: one-pod'),
  });
  expect(conditionOf(cluster, 'RayClusterProvisioned').status).toBe('False');
  expect(cluster.status.state).toBeUndefined();

  await bed.kubectl('delete', 'quota', 'one-pod');
  const { status } = await untilStatus(bed, { state: 'ready' });
  expect(status.conditions.map(({ type }) => type)).not.toContain('ReplicaFailure');
  expect(status.reason).toBeUndefined();
});

test('a pod that the API server rejects is explained in the status', async () => {
  const bed = await testBed();
  await bed.create(
    rayCluster({ groups: [workerGroup('small', 1, { template: rayTemplate({ name: 'Ray' }) })] }),
  );
  expect(await untilCondition(bed, 'Stalled')).toMatchObject({
    reason: 'Rejected',
    message: expect.stringContaining('spec.containers[0].name'),
  });
});

test('deleting the namespace of a fault-tolerant cluster frees it without the wait (kuberay#3388)', async () => {
  const bed = await testBed();
  await bed.create(rayCluster(FAULT_TOLERANT));
  expect((await untilStatus(bed, { state: 'ready' })).metadata.finalizers).toHaveLength(1);
  await bed.client.delete(namespaces, { name: bed.namespace });
  await until(async () => !(await bed.get(rayClusters, 'demo')));
  await until(() => bed.log.some((line) => line.includes('RedisCleanupSkipped')));
});

test('a deletion in the foreground runs the clean-up once, and ends when that fails (kuberay#3388)', async () => {
  const bed = await testBed();
  await bed.create(rayCluster(FAULT_TOLERANT));
  await untilStatus(bed, { state: 'ready' });
  await bed.kubectl('delete', 'raycluster/demo', '--cascade=foreground', '--wait=false');
  const cleaner = await until(async () =>
    (await bed.list(pods, 'ray.io/node-type=redis-cleanup')).find(({ status }) => status.phase === 'Running'),
  );
  expect(namesOf(await bed.list(jobs))).toEqual(['demo-redis-cleanup']);
  await bed.patch(pods, cleaner.metadata.name, { status: { phase: 'Failed' } }, { subresource: 'status' });
  await until(async () => !(await bed.get(rayClusters, 'demo')));
  await until(async () => (await bed.events('demo')).some(({ reason }) => reason === 'RedisCleanupFailed'));
  const created = (await bed.events('demo')).filter(({ reason }) => reason === 'CreatedRedisCleanupJob');
  expect(created.map(({ count }) => count)).toEqual([1]);
});

test('v1alpha1 is served, a MultiKueue cluster is left alone, and metrics are served', async () => {
  const bed = await testBed();
  await bed.create(rayCluster({ metadata: { name: 'remote' }, managedBy: 'kueue.x-k8s.io/multikueue' }));
  await bed.create({ ...rayCluster(), apiVersion: 'ray.io/v1alpha1' });
  const { metadata } = await untilStatus(bed, { state: 'ready' });
  expect((await bed.get(rayClusters, 'remote')).status).toBeUndefined();
  expect(await bed.list(pods, 'ray.io/cluster=remote')).toEqual([]);
  await expect(
    bed.patch(rayClusters, 'remote', { spec: { managedBy: 'ray.io/kuberay-operator' } }),
  ).rejects.toThrow('immutable');

  const identity = `name="demo",namespace="${bed.namespace}",uid="${metadata.uid}"`;
  await until(async () => {
    const text = await bed.operator.metrics.registry.metrics();
    expect(text).toContain(`kuberay_cluster_info{${identity},owner_kind="None"} 1`);
    expect(text).toContain(`kuberay_cluster_condition_provisioned{${identity},condition="true"} 1`);
    return text.includes(`kuberay_cluster_provisioned_duration_seconds{${identity}}`);
  });
});

test('under Pod Security `restricted` every pod is admitted, and an orphaning delete and apply restart none', async () => {
  const bed = await testBed();
  await bed.kubectl('label', 'namespace', bed.namespace, 'pod-security.kubernetes.io/enforce=restricted');
  const template = rayTemplate({
    securityContext: {
      runAsNonRoot: true,
      allowPrivilegeEscalation: false,
      capabilities: { drop: ['ALL'] },
      seccompProfile: { type: 'RuntimeDefault' },
    },
  });
  const manifest = rayCluster({
    ...FAULT_TOLERANT,
    rayVersion: '2.61.0',
    authOptions: { mode: 'token' },
    enableInTreeAutoscaling: true,
    head: { template },
    groups: [workerGroup('small', 1, { template })],
  });
  const children = async () =>
    [...(await bed.list(pods)), await bed.get(secrets, 'demo')].map(({ metadata }) => [
      metadata.uid,
      metadata.ownerReferences?.[0].uid,
    ]);
  await bed.create(manifest);
  await untilStatus(bed, { state: 'ready' });
  const mayPatch = (name) =>
    bed
      .kubectl(
        'auth',
        'can-i',
        'patch',
        `rayclusters/${name}`,
        `--as=system:serviceaccount:${bed.namespace}:demo`,
      )
      .then(
        () => true,
        () => false,
      );
  expect([await mayPatch('demo'), await mayPatch('other')]).toEqual([true, false]);

  const before = await children();
  await bed.kubectl('delete', 'raycluster/demo', '--cascade=orphan');
  const { metadata } = await bed.create(manifest);
  await untilStatus(bed, { state: 'ready' });
  await until(async () => {
    expect(await children()).toEqual(before.map(([uid]) => [uid, metadata.uid]));
    return true;
  });

  await bed.delete(rayClusters, 'demo');
  await until(async () => (await bed.list(pods, 'ray.io/node-type=redis-cleanup')).length === 1);
});
