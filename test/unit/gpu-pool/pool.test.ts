import { describe, expect, test } from 'vitest';
import { nodes } from '../../../src/api/core-kinds.ts';
import { OwnerGraph } from '../../../src/inspect/owner-graph.ts';
import { rowOf } from '../../../src/inspect/status/overview.ts';
import { MINUTE } from '../../../src/lib/time.ts';
import { chooseFamilies } from '../../../src/operator/families.ts';
import { webhookSettings } from '../../../src/operator/webhooks.ts';
import { gpuPoolFamily } from '../../../src/workloads/gpu-pool/index.ts';
import { gpuNodes } from '../../../src/workloads/gpu-pool/node/api.ts';
import { selects } from '../../../src/workloads/gpu-pool/pool/node-selector.ts';
import { gpuPoolSettings } from '../../../src/workloads/gpu-pool/settings.ts';
import { GpuPoolSimulation } from '../../support/gpu-pool-simulation.ts';
import { gpuMachine, gpuPool, gpuWorkload, tf } from '../../support/gpu-pool.ts';

const POLICY = 'spec.nodeManagerConfig.nodePoolRollingUpdatePolicy';
const poolsOf = (sim) =>
  Object.fromEntries(
    sim.store.list(gpuNodes).map(({ metadata }) => [metadata.name, metadata.labels[tf('managed-by')]]),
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
    const sim = GpuPoolSimulation.of('hypervisor', 2);
    const before = sim.uids();
    sim.edit({ hypervisor: '2', ...fault }).advance(10 * MINUTE);
    expect(sim.condition('Stalled')).toMatchObject({
      reason: 'InvalidSpec',
      message: expect.stringContaining(field),
    });
    expect(sim.uids()).toEqual(before);

    sim.remove(sim.podsOf('hypervisor')[0]);
    sim.settle();
    expect(sim.tags('hypervisor')).toEqual({ 1: 2 });
    expect(sim.edit({ hypervisor: '2' }).tags('hypervisor')).toEqual({ 1: 1, 2: 1 });
  });
});

describe('membership', () => {
  test('takes labelled, uncordoned Nodes that the selector matches, and sums them up', () => {
    const sim = new GpuPoolSimulation();
    const plain = gpuMachine('plain');
    delete plain.metadata.labels['nvidia.com/gpu.present'];
    const all = [gpuMachine('a'), gpuMachine('b', 'pool', '4'), gpuMachine('other', 'other'), plain];
    for (const node of [...all, { ...gpuMachine('cordoned'), spec: { unschedulable: true } }])
      sim.apply(node);
    sim.edit();
    expect(poolsOf(sim)).toEqual({ a: 'pool', b: 'pool' });
    expect(sim.store.get(gpuNodes, 'a')).toMatchObject({
      metadata: {
        labels: { [tf('pool-pool')]: 'true' },
        ownerReferences: [{ kind: 'GPUPool', controller: true }],
      },
      spec: { manageMode: 'AutoSelect' },
    });
    expect(sim.store.get(nodes, 'a').metadata.labels[tf('node-selector-hash')]).toMatch(/^[\da-f]+$/);
    expect(sim.pool.status).toMatchObject({
      phase: 'Running',
      totalNodes: 2,
      readyNodes: 2,
      totalGPUs: 12,
    });
  });

  test('a member stays when cordoned, and goes with its Node', () => {
    const sim = GpuPoolSimulation.of('hypervisor', 2);
    sim.change(sim.store.get(nodes, 'node-001'), { spec: { unschedulable: true } });
    sim.store.delete(sim.store.get(nodes, 'node-002'));
    sim.settle();
    expect(poolsOf(sim)).toEqual({ 'node-001': 'pool' });
    expect(sim.podsOf('hypervisor')).toHaveLength(1);
  });

  test('of overlapping pools the oldest gets a free node, and none is taken from its pool', () => {
    const sim = new GpuPoolSimulation().edit({ name: 'zebra', team: 'none' });
    sim.now += 1000;
    sim.apply(gpuMachine('early'));
    sim.edit().edit({ name: 'zebra', team: 'pool' });
    sim.apply(gpuMachine('late'));
    sim.settle();
    expect(poolsOf(sim)).toEqual({ early: 'pool', late: 'zebra' });
  });

  test('a relabelled node moves, with nothing left of its old pool', () => {
    const sim = GpuPoolSimulation.of('hypervisor', 1).edit({ name: 'other', hypervisor: '7' });
    sim.change(sim.store.get(nodes, 'node-001'), { metadata: { labels: { team: 'other' } } });
    expect(sim.store.get(gpuNodes, 'node-001').metadata.labels).toEqual({
      [tf('managed-by')]: 'other',
      [tf('pool-other')]: 'true',
    });
    expect(sim.tags('hypervisor')).toEqual({ 7: 1 });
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
  const sim = GpuPoolSimulation.of('hypervisor', 4);
  sim.apply(gpuWorkload('served', { replicas: 2 }));
  sim.clients('app', 4);
  sim.settle();
  sim.edit({ hypervisor: 'bad', worker: '2', client: '2' }).advance(5 * MINUTE);
  expect(['hypervisor', 'worker', 'client'].map((each) => sim.tags(each))).toEqual([
    { 1: 3, bad: 1 },
    { 2: 6 },
    { 2: 4 },
  ]);
  expect(sim.pool.status.phase).toBe('Updating');
});

test('a pool that asks for capacity is not Running without nodes', () => {
  const sim = new GpuPoolSimulation().edit();
  expect(sim.pool.status.phase).toBe('Running');
  expect(sim.edit({ spec: { capacityConfig: { minResources: { tflops: '1' } } } }).pool.status.phase).toBe(
    'Updating',
  );
});

test("fields that need TensorFusion's own controllers are reported", () => {
  const pool = gpuPool({ spec: { qosConfig: { pricing: [] } } });
  pool.spec.nodeManagerConfig.provisioningMode = 'Karpenter';
  const sim = new GpuPoolSimulation();
  sim.apply(pool);
  sim.settle();
  expect(sim.condition('UnsupportedFields').message).toMatch(
    /spec.nodeManagerConfig.provisioningMode, spec.qosConfig.pricing$/,
  );
  expect(sim.edit().condition('UnsupportedFields')).toBeUndefined();
});

test('edits with the switch off cannot outgrow the annotations, and restart no pod', () => {
  const sim = new GpuPoolSimulation();
  const config = {
    hypervisor: { podTemplate: { template: { spec: { containers: [{ args: ['x'.repeat(19_000)] }] } } } },
  };
  for (let tag = 1; tag <= 6; tag++) {
    sim.edit({ hypervisor: String(tag), policy: null, config });
    sim.apply(gpuMachine(`node-${tag}`));
    sim.settle();
  }
  expect(sim.tags('hypervisor')).toEqual({ 1: 1, 2: 1, 3: 1, 4: 1, 5: 1, 6: 1 });
  expect(sim.pool.metadata.annotations['muster.dev/hypervisor-rollout'].length).toBeLessThan(61_000);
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
  const sim = GpuPoolSimulation.of('hypervisor', 2);
  const { definitions } = gpuPoolFamily;
  const planners = { definitions, controllers: gpuPoolFamily.controllers({ flags: {}, env: {} }) };
  const row = rowOf(sim.pool, new OwnerGraph(sim.store.all()), planners, sim.now);
  expect(row).toMatchObject({ readyPods: 2, gpus: 16 });
});
