import { describe, expect, test } from 'vitest';
import { nodes } from '../../../src/api/core-kinds.ts';
import { Lineage } from '../../../src/inspect/lineage.ts';
import { rowOf } from '../../../src/inspect/live/overview.ts';
import { MINUTE } from '../../../src/lib/time.ts';
import { chooseFamilies } from '../../../src/operator/families.ts';
import { webhookSettings } from '../../../src/operator/webhooks.ts';
import { gpuPoolFamily } from '../../../src/workloads/gpu-pool/index.ts';
import { gpuNodes } from '../../../src/workloads/gpu-pool/node/api.ts';
import { selects } from '../../../src/workloads/gpu-pool/pool/node-selector.ts';
import { gpuPoolSettings } from '../../../src/workloads/gpu-pool/settings.ts';
import { FleetSimulation } from '../../support/gpu-pool-simulation.ts';
import { gpuMachine, gpuPool, gpuWorkload, tf } from '../../support/gpu-pool.ts';

const POLICY = 'spec.nodeManagerConfig.nodePoolRollingUpdatePolicy';
const poolsOf = (fleet) =>
  Object.fromEntries(
    fleet.store.list(gpuNodes).map(({ metadata }) => [metadata.name, metadata.labels[tf('managed-by')]]),
  );

describe('a faulty spec names the field and rolls nothing', () => {
  const containers = (...all) => ({ podTemplate: { template: { spec: { containers: all } } } });
  const selector = (requirement) => ({
    nodeManagerConfig: { nodeSelector: { nodeSelectorTerms: [{ matchExpressions: [requirement] }] } },
  });

  test.each([
    ['spec.componentConfig: is required', { spec: { componentConfig: undefined } }],
    [
      'spec.componentConfig.worker: is required',
      { spec: { componentConfig: { hypervisor: { image: 'hypervisor:2' } } } },
    ],
    [`${POLICY}.batchPercentage`, { policy: { batchPercentage: 0 } }],
    [`${POLICY}.batchInterval`, { policy: { batchInterval: '5 minutes' } }],
    [`${POLICY}.batchInterval`, { policy: { batchInterval: '-1s' } }],
    [`${POLICY}.maxDuration`, { policy: { maxDuration: '0' } }],
    [
      `${POLICY}.maintenanceWindow.includes[1]`,
      { policy: { maintenanceWindow: { includes: ['* * * * *', '61 * * * *'] } } },
    ],
    [
      `${POLICY}.maintenanceWindow.includes[0]`,
      { policy: { maintenanceWindow: { includes: ['@every 1h'] } } },
    ],
    ['spec.componentConfig.hypervisor.image', { config: { hypervisor: { image: '' } } }],
    ['spec.componentConfig.hypervisor.vectorImage', { config: { hypervisor: { enableVector: true } } }],
    [
      'spec.componentConfig.hypervisor.podTemplate.spec',
      { config: { hypervisor: { podTemplate: { spec: {} } } } },
    ],
    [
      'worker.podTemplate.template.spec.containers[0].env',
      { config: { worker: containers({ env: 'A=1' }) } },
    ],
    [
      'spec.componentConfig.worker: may take',
      { config: { worker: containers({ args: ['x'.repeat(20_000)] }) } },
    ],
    [
      'client.patchToContainer.env[0].name',
      { config: { client: { patchToContainer: { env: [{ value: '1' }] } } } },
    ],
    ['spec.componentConfig.nodeDiscovery.image', { config: { nodeDiscovery: containers({ name: 'a' }) } }],
    [
      'matchExpressions[0].operator',
      { spec: selector({ key: 'team', operator: 'Equals', values: ['pool'] }) },
    ],
  ])('%s', (field, fault) => {
    const fleet = FleetSimulation.of('hypervisor', 2);
    const before = fleet.uids();
    fleet.edit({ hypervisor: '2', ...fault }).advance(10 * MINUTE);
    expect(fleet.condition('Stalled')).toMatchObject({
      reason: 'InvalidSpec',
      message: expect.stringContaining(field),
    });
    expect(fleet.uids()).toEqual(before);

    fleet.remove(fleet.podsOf('hypervisor')[0]);
    fleet.settle();
    expect(fleet.tags('hypervisor')).toEqual({ 1: 2 });
    expect(fleet.edit({ hypervisor: '2' }).tags('hypervisor')).toEqual({ 1: 1, 2: 1 });
  });
});

describe('membership', () => {
  test('takes labelled, uncordoned Nodes that the selector matches, and sums them up', () => {
    const fleet = new FleetSimulation();
    const plain = gpuMachine('plain');
    delete plain.metadata.labels['nvidia.com/gpu.present'];
    const all = [gpuMachine('a'), gpuMachine('b', 'pool', '4'), gpuMachine('other', 'other'), plain];
    for (const node of [...all, { ...gpuMachine('cordoned'), spec: { unschedulable: true } }])
      fleet.apply(node);
    fleet.edit();
    expect(poolsOf(fleet)).toEqual({ a: 'pool', b: 'pool' });
    expect(fleet.store.get(gpuNodes, 'a')).toMatchObject({
      metadata: {
        labels: { [tf('pool-pool')]: 'true' },
        ownerReferences: [{ kind: 'GPUPool', controller: true }],
      },
      spec: { manageMode: 'AutoSelect' },
    });
    expect(fleet.store.get(nodes, 'a').metadata.labels[tf('node-selector-hash')]).toMatch(/^[\da-f]+$/);
    expect(fleet.pool.status).toMatchObject({
      phase: 'Running',
      totalNodes: 2,
      readyNodes: 2,
      totalGPUs: 12,
    });
  });

  test('a member stays when cordoned, and goes with its Node', () => {
    const fleet = FleetSimulation.of('hypervisor', 2);
    fleet.change(fleet.store.get(nodes, 'node-001'), { spec: { unschedulable: true } });
    fleet.store.delete(fleet.store.get(nodes, 'node-002'));
    fleet.settle();
    expect(poolsOf(fleet)).toEqual({ 'node-001': 'pool' });
    expect(fleet.podsOf('hypervisor')).toHaveLength(1);
  });

  test('of overlapping pools the oldest gets a free node, and none is taken from its pool', () => {
    const fleet = new FleetSimulation().edit({ name: 'zebra', team: 'none' });
    fleet.now += 1000;
    fleet.apply(gpuMachine('early'));
    fleet.edit().edit({ name: 'zebra', team: 'pool' });
    fleet.apply(gpuMachine('late'));
    fleet.settle();
    expect(poolsOf(fleet)).toEqual({ early: 'pool', late: 'zebra' });
  });

  test('a relabelled node moves, with nothing left of its old pool', () => {
    const fleet = FleetSimulation.of('hypervisor', 1).edit({ name: 'other', hypervisor: '7' });
    fleet.change(fleet.store.get(nodes, 'node-001'), { metadata: { labels: { team: 'other' } } });
    expect(fleet.store.get(gpuNodes, 'node-001').metadata.labels).toEqual({
      [tf('managed-by')]: 'other',
      [tf('pool-other')]: 'true',
    });
    expect(fleet.tags('hypervisor')).toEqual({ 7: 1 });
  });

  test.each([
    [{ key: 'team', operator: 'NotIn', values: ['a'] }, false],
    [{ key: 'absent', operator: 'NotIn', values: ['a'] }, true],
    [{ key: 'constructor', operator: 'Exists' }, false],
    [{ key: 'absent', operator: 'DoesNotExist' }, true],
    [{ key: 'cards', operator: 'Gt', values: ['9'] }, true],
    [{ key: 'cards', operator: 'Lt', values: ['10'] }, false],
    [{ key: 'team', operator: 'Lt', values: ['10'] }, false],
  ])('%j selects: %s', (requirement, expected) => {
    const node = { metadata: { name: 'n', labels: { team: 'a', cards: '10' } } };
    expect(selects({ nodeSelectorTerms: [{}, { matchExpressions: [requirement] }] }, node)).toBe(expected);
  });
});

test('the three components roll at the same time, and one that is stuck holds up no other', () => {
  const fleet = FleetSimulation.of('hypervisor', 4);
  fleet.apply(gpuWorkload('served', { replicas: 2 }));
  fleet.clients('app', 4);
  fleet.settle();
  fleet.edit({ hypervisor: 'bad', worker: '2', client: '2' }).advance(5 * MINUTE);
  expect(['hypervisor', 'worker', 'client'].map((each) => fleet.tags(each))).toEqual([
    { 1: 3, bad: 1 },
    { 2: 6 },
    { 2: 4 },
  ]);
  expect(fleet.pool.status.phase).toBe('Updating');
});

test('a pool that asks for capacity is not Running without nodes', () => {
  const fleet = new FleetSimulation().edit();
  expect(fleet.pool.status.phase).toBe('Running');
  expect(fleet.edit({ spec: { capacityConfig: { minResources: { tflops: '1' } } } }).pool.status.phase).toBe(
    'Updating',
  );
});

test("fields that need TensorFusion's own controllers are reported", () => {
  const pool = gpuPool({ spec: { qosConfig: { pricing: [] } } });
  pool.spec.nodeManagerConfig.provisioningMode = 'Karpenter';
  const fleet = new FleetSimulation();
  fleet.apply(pool);
  fleet.settle();
  expect(fleet.condition('UnsupportedFields').message).toMatch(
    /spec.nodeManagerConfig.provisioningMode, spec.qosConfig.pricing$/,
  );
  expect(fleet.edit().condition('UnsupportedFields')).toBeUndefined();
});

test('edits with the switch off cannot outgrow the annotations, and restart no pod', () => {
  const fleet = new FleetSimulation();
  const config = {
    hypervisor: { podTemplate: { template: { spec: { containers: [{ args: ['x'.repeat(19_000)] }] } } } },
  };
  for (let tag = 1; tag <= 6; tag++) {
    fleet.edit({ hypervisor: String(tag), policy: null, config });
    fleet.apply(gpuMachine(`node-${tag}`));
    fleet.settle();
  }
  expect(fleet.tags('hypervisor')).toEqual({ 1: 1, 2: 1, 3: 1, 4: 1, 5: 1, 6: 1 });
  expect(fleet.pool.metadata.annotations['muster.dev/hypervisor-rollout'].length).toBeLessThan(61_000);
});

describe('settings', () => {
  test('the family is off unless named', () => {
    const names = (choice) => chooseFamilies(choice).map(({ name }) => name);
    expect(names('*')).not.toContain('gpupool');
    expect(names('*,gpupool')).toContain('gpupool');
  });

  test("TensorFusion's variables are read, and flags win", () => {
    const env = { OPERATOR_NAMESPACE: 'tf', INITIAL_GPU_NODE_LABEL_SELECTOR: 'gpu=yes' };
    expect(gpuPoolSettings({ flags: {}, env })).toMatchObject({
      namespace: 'tf',
      nodeLabel: { key: 'gpu', value: 'yes' },
    });
    expect(gpuPoolSettings({ flags: { gpuPoolNamespace: 'gpus' }, env }).namespace).toBe('gpus');
  });

  test.each([
    ['--watch-namespace', gpuPoolSettings, { watchNamespace: 'team' }],
    ['--gpu-node-label', gpuPoolSettings, { gpuNodeLabel: 'a=b,c=d' }],
    ['--gpu-pool-namespace', gpuPoolSettings, { gpuPoolNamespace: 'Bad' }],
    ['--webhook-url', webhookSettings, { webhookUrl: 'http://127.0.0.1:9443' }],
    ['--webhook-bind-address', webhookSettings, { webhookBindAddress: '9443' }],
    ['--webhook-failure-policy', webhookSettings, { webhookFailurePolicy: 'Maybe' }],
  ])('a bad %s is refused', (flag, read, flags) => {
    expect(() => read({ flags, env: {} })).toThrow(flag);
  });
});

test('`muster status` shows the GPUs that a pool has', () => {
  const fleet = FleetSimulation.of('hypervisor', 2);
  const { definitions } = gpuPoolFamily;
  const planners = { definitions, controllers: gpuPoolFamily.controllers({ flags: {}, env: {} }) };
  const row = rowOf(fleet.pool, new Lineage(fleet.store.all()), planners, fleet.now);
  expect(row).toMatchObject({ readyPods: 2, gpus: 16 });
});
