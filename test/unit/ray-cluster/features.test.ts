// RocksDB, the history collector and `labelRefs`, and what is refused of every optional feature.
import { describe, expect, test } from 'vitest';
import { claims } from '../../../src/workloads/ray/cluster/api/children.ts';
import { DEFAULT_GATES } from '../../../src/workloads/ray/settings.ts';
import { rayCluster, rayTemplate, simulateCluster, workerGroup } from '../../support/ray-cluster.ts';

const envOf = ({ env }) => Object.fromEntries(env.map(({ name, value }) => [name, value]));
const variables = (values) => Object.entries(values).map(([name, value]) => ({ name, value }));

const rocksDb = (storage?, more?) => ({ gcsFaultToleranceOptions: { backend: 'rocksdb', storage, ...more } });
const S3 = { STORAGE_BACKEND: 's3', S3_REGION: 'eu-west-3' };
const collecting = (env = S3, more = {}) => ({
  historyServerOptions: { collectorOptions: { image: 'collector:1', env: variables(env), ...more } },
});
const ref = (key, name?) => ({ name, valueFrom: { nodeRef: { fieldPath: `metadata.labels['${key}']` } } });
const referring = (labelRefs, more = {}) => ({ groups: [workerGroup('small', 1, { labelRefs, ...more })] });
const ALLOWED = { allowedNodeLabels: ['zone', 'rack'] };

describe('RocksDB', () => {
  const claimOf = (world) => world.get(claims, 'demo-gcs-pvc');
  const existing = (metadata) => (sim) =>
    sim.apply({
      apiVersion: 'v1',
      kind: 'PersistentVolumeClaim',
      metadata: { name: 'demo-gcs-pvc', namespace: 'default', ...metadata },
      spec: { resources: { requests: { storage: '5Gi' } } },
    });

  test('gives the head a claim, and nothing of Redis', () => {
    const world = simulateCluster(rayCluster(rocksDb({ subPath: 'state' })));
    const { metadata, spec } = world.head;
    expect(claimOf(world).spec).toEqual({
      accessModes: ['ReadWriteOnce'],
      resources: { requests: { storage: '1Gi' } },
    });
    expect(spec.volumes).toContainEqual({
      name: 'gcs-storage',
      persistentVolumeClaim: { claimName: 'demo-gcs-pvc' },
    });
    expect(spec.containers[0].volumeMounts).toContainEqual({
      name: 'gcs-storage',
      mountPath: '/data/gcs',
      subPath: 'state',
    });
    expect(envOf(spec.containers[0])).toMatchObject({
      RAY_gcs_storage: 'rocksdb',
      RAY_gcs_storage_path: '/data/gcs',
    });
    expect(metadata.annotations['ray.io/ft-enabled']).toBe('true');
    expect(JSON.stringify([world.head, world.cluster.metadata])).not.toMatch(/redis|storage.namespace/i);
    expect(envOf(world.pods('small')[0].spec.containers[0]).RAY_gcs_rpc_server_reconnect_timeout_s).toBe(
      '600',
    );
    expect(world.writesAfterRestart()).toEqual([]);
  });

  test("deletionPolicy adds and removes the claim's owner, and outdates no pod", () => {
    const world = simulateCluster(rayCluster(rocksDb({ deletionPolicy: 'Retain' })));
    const ownersUnder = (deletionPolicy) => {
      world.edit((spec) => (spec.gcsFaultToleranceOptions.storage = { deletionPolicy }));
      return claimOf(world).metadata.ownerReferences?.length ?? 0;
    };
    expect(['Retain', 'DeleteWithCluster', 'Retain'].map(ownersUnder)).toEqual([0, 1, 0]);
    expect(world.condition('OutdatedPods')).toBeUndefined();
    world.delete(world.cluster);
    expect(claimOf(world)).toBeDefined();
  });

  test("an earlier cluster's claim is adopted, and anybody else's is only used", () => {
    const manifest = rayCluster(rocksDb({ size: '2Gi' }));
    const retained = simulateCluster(manifest, {
      before: existing({ labels: { 'ray.io/cluster': 'demo' } }),
    });
    expect(claimOf(retained).metadata.ownerReferences).toMatchObject([{ name: 'demo' }]);
    const foreign = simulateCluster(manifest, { before: existing({}) });
    expect([foreign.status.state, claimOf(foreign).metadata.ownerReferences]).toEqual(['ready', undefined]);
    expect(foreign.events('StorageNotChanged')).toMatchObject([
      { message: expect.stringContaining('own size') },
    ]);
  });

  test("makes no claim beside the user's, and warns of a Ray that is too old", () => {
    const world = simulateCluster(rayCluster({ ...rocksDb({ claimName: 'mine' }), rayVersion: '2.56.1' }));
    expect([world.sim.store.list(claims), world.events('RayTooOld').length]).toEqual([[], 1]);
    expect(world.head.spec.volumes[0].persistentVolumeClaim).toEqual({ claimName: 'mine' });
  });
});

test("the history collector is on every pod, with Ray's own folder of logs and its token", () => {
  const own = { name: 'disk', mountPath: '/tmp/ray', subPath: 'logs' };
  const template = rayTemplate({ volumeMounts: [own] }, { volumes: [{ name: 'disk', emptyDir: {} }] });
  const head = { template, rayStartParams: { 'dashboard-port': '9000' } };
  const world = simulateCluster(rayCluster({ ...collecting(), head, authOptions: {}, rayVersion: '2.55.0' }));
  const [ofHead, ofWorker] = [world.head, world.pods('small')[0]].map(({ spec }) => spec.containers[1]);
  expect(ofHead).toMatchObject({ name: 'ray-history-collector', image: 'collector:1', volumeMounts: [own] });
  expect(envOf(ofHead)).toMatchObject({
    ...S3,
    RAY_ROLE: 'Head',
    RAY_DASHBOARD_ADDRESS: 'http://localhost:9000',
  });
  expect(envOf(ofWorker)).toMatchObject({ RAY_ROLE: 'Worker', RAY_AUTH_MODE: 'token', EVENTS_PORT: '8084' });
  expect(world.pods('small')[0].spec.containers[0].volumeMounts).toEqual(
    expect.arrayContaining(ofWorker.volumeMounts),
  );
  world.edit((spec) => (spec.historyServerOptions.collectorOptions.image = 'collector:2'));
  expect(world.condition('OutdatedPods').message).toMatch(/^3 pods/);
});

test("labelRefs gives a scheduled worker its Node's labels, and names one that the Node lacks", () => {
  const manifest = rayCluster(referring([ref('zone'), ref('rack', 'example.com/rack')]));
  const world = simulateCluster(manifest, { settings: ALLOWED, starts: () => false });
  const node = world.sim.apply({
    apiVersion: 'v1',
    kind: 'Node',
    metadata: { name: 'a', labels: { zone: '1', cost: '9' } },
  });
  const worker = () => world.pods('small')[0];
  const delivered = () => worker().metadata.annotations['muster.dev/node-labels'];
  expect(worker().spec.containers[0].args[0]).toContain('--labels-file=/etc/ray/node-labels/labels.json');
  world.patch(worker(), { spec: { nodeName: 'a' } });
  expect([delivered(), world.cause.reason]).toEqual([undefined, 'FailedToDeliverNodeLabels']);
  world.patch(node, { metadata: { labels: { rack: 'true' } } });
  expect([delivered(), world.cause.stuck]).toEqual(['{"zone":"1","example.com/rack":"true"}', false]);
});

const TLS = { tlsOptions: { enabled: true } };
const HEAD_POD = 'headGroupSpec.template.spec';
const GROUP = 'workerGroupSpecs[0]';
const COLLECTOR = 'historyServerOptions.collectorOptions';
const STORAGE = 'gcsFaultToleranceOptions.storage';
const headWith = (container, pod?) => ({ head: { template: rayTemplate(container, pod) } });

test.for([
  [`${HEAD_POD}.containers[0].env[0]`, { ...TLS, ...headWith({ env: variables({ RAY_USE_TLS: '0' }) }) }],
  [`${HEAD_POD}.volumes[0].name`, { ...TLS, ...headWith({}, { volumes: [{ name: 'ray-tls' }] }) }],
  [
    'autoscalerOptions.volumeMounts[0].mountPath',
    { ...TLS, autoscalerOptions: { volumeMounts: [{ name: 'a', mountPath: '/etc/ray/tls/' }] } },
  ],
  [
    'networkPolicy.head.egressRules',
    { networkPolicy: { mode: 'DenyAllIngress', head: { egressRules: [{}] } } },
  ],
  ['networkPolicy.workerGroups[0].groupName', { networkPolicy: { workerGroups: [{ groupName: 'large' }] } }],
  [`${GROUP}.groupName`, { networkPolicy: {}, groups: [workerGroup('Small', 1)] }],
  ['gcsFaultToleranceOptions.redisAddress', rocksDb({}, { redisAddress: 'redis:6379' })],
  [
    'gcsFaultToleranceOptions.activePassiveHeadOptions.enabled',
    rocksDb({}, { activePassiveHeadOptions: { enabled: true } }),
  ],
  [`${STORAGE}.claimName`, rocksDb({ claimName: 'mine', size: '1Gi' })],
  [`${STORAGE}.size`, rocksDb({ size: '0' })],
  [`${STORAGE}.subPath`, rocksDb({ subPath: 'a/../..' })],
  [`${STORAGE}.accessModes[0]`, rocksDb({ accessModes: ['ReadOnlyMany'] })],
  [
    `${HEAD_POD}.containers[0].env[0]`,
    { ...rocksDb(), ...headWith({ env: variables({ RAY_gcs_storage: 'memory' }) }) },
  ],
  [COLLECTOR, { historyServerOptions: {} }],
  [`${COLLECTOR}.image`, collecting(S3, { image: '' })],
  [`${COLLECTOR}.env`, collecting({})],
  [`${COLLECTOR}.env`, collecting({ STORAGE_BACKEND: 'gcs' })],
  [
    `${COLLECTOR}.env`,
    collecting({
      STORAGE_BACKEND: 'AzureBlob',
      AZURE_STORAGE_AUTH_MODE: 'default',
      AZURE_STORAGE_CONNECTION_STRING: 'a',
    }),
  ],
  [`${COLLECTOR}.env[2]`, collecting({ ...S3, RAY_ROLE: 'Head' })],
  [`${HEAD_POD}.containers[0].name`, { ...collecting(), ...headWith({ name: 'ray-history-collector' }) }],
  ['idleTerminationOptions.timeoutSeconds', { idleTerminationOptions: { timeoutSeconds: -1 } }],
  [`${GROUP}.labelRefs[0].valueFrom.nodeRef.fieldPath`, referring([ref('cost')])],
  [
    `${GROUP}.labelRefs[0].valueFrom.nodeRef.fieldPath`,
    referring([{ valueFrom: { nodeRef: { fieldPath: 'spec.podCIDR' } } }]),
  ],
  [`${GROUP}.labelRefs[1].name`, referring([ref('zone'), ref('rack', 'zone')])],
  [
    `${GROUP}.labelRefs`,
    referring([ref('zone')], { template: rayTemplate({ args: ['ray start --block'] }) }),
  ],
  [`${GROUP}.labelRefs`, { ...referring([ref('zone')]), rayVersion: '2.44.0' }],
  ['tlsOptions.enabled', TLS, 'RayClusterMTLS'],
  ['networkPolicy', { networkPolicy: {} }, 'RayClusterNetworkPolicy'],
  ['historyServerOptions', collecting(), 'RayClusterHistoryServer'],
  ['gcsFaultToleranceOptions.backend', rocksDb(), 'GCSFaultToleranceEmbeddedStorage'],
  [`${GROUP}.labelRefs`, referring([ref('zone')]), 'NodeLabelDelivery'],
] as const)('%s is named, and nothing is made (%#)', ([field, spec, gateOff]) => {
  const gates = { ...DEFAULT_GATES, ...(gateOff && { [gateOff]: false }) };
  const world = simulateCluster(rayCluster(spec), { settings: { ...ALLOWED, gates } });
  expect(world.cause.problems.map((problem) => problem.field)).toEqual([`spec.${field}`]);
  expect(world.sim.store.all()).toEqual([world.cluster]);
});
