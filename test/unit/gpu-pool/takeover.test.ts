import { describe, expect, test } from 'vitest';
import { nodes, pods } from '../../../src/api/core-kinds.ts';
import { MINUTE } from '../../../src/lib/time.ts';
import { configHash } from '../../../src/workloads/gpu-pool/config-hash.ts';
import { gpuNodes } from '../../../src/workloads/gpu-pool/node/api.ts';
import { workloads } from '../../../src/workloads/gpu-pool/workload/api.ts';
import { GpuPoolSimulation } from '../../support/gpu-pool-simulation.ts';
import { asTensorFusionLeftIt, clientTemplate, gpuWorkload, tf } from '../../support/gpu-pool.ts';

// From Go's encoding/json and hash/fnv, on structs with TensorFusion 1.46's fields.
test.each([
  ['f494c38c6fdfbc14', 'hypervisor', { image: 'hypervisor:1', portNumber: 8000 }],
  [
    '3490bf901fad3fad',
    'hypervisor',
    {
      enableVector: true,
      vectorImage: 'vector:1',
      portNumber: 0,
      image: '',
      podTemplate: {
        template: {
          spec: { containers: [{ name: 'a', args: ['a && b <c> é \u2028 \n'] }] },
          metadata: { labels: { b: '1', 10: 'x', 9: 'y' } },
        },
      },
    },
  ],
  [
    '5cd514bb7f2a5834',
    'client',
    {
      patchEmbeddedWorkerToPod: {},
      patchToContainer: { env: [{ value: '1', name: 'A' }], stdin: false, tty: null },
      operatorEndpoint: 'http://operator:8080',
      remoteModeImage: 'client:1',
    },
  ],
  ['01a50ed3ea5924a8', 'hypervisor', { image: 'hypervisor:16', portNumber: 8000, enableVector: false }],
])('a config hashes to %s, as in TensorFusion', (hash, component, config) => {
  expect(configHash(component, config)).toBe(hash);
});

function populated() {
  const sim = GpuPoolSimulation.of('hypervisor', 4);
  sim.apply(gpuWorkload('served', { replicas: 2 }));
  sim.clients('app', 2);
  sim.settle();
  return sim;
}

function takeOver(sim, version = 1) {
  for (const object of sim.store.all()) sim.store.patch(object, asTensorFusionLeftIt(object, version));
  sim.restart();
  sim.writes.length = 0;
  sim.settle();
  sim.advance(60 * MINUTE);
  return sim;
}

const podWrites = (sim) => sim.writes.filter(({ object }) => object.kind === 'Pod');
const tags = (sim) => ['hypervisor', 'worker', 'client'].map((component) => sim.tags(component));

describe.each([1, 2])('taking over from TensorFusion %i', (version) => {
  test('writes to no pod, then scales and edits the policy without a restart', () => {
    const sim = takeOver(populated(), version);
    sim.edit({ policy: { batchInterval: '2m' } }).advance(60 * MINUTE);
    expect(podWrites(sim)).toEqual([]);
    expect(['hypervisor', 'worker', 'client'].map((each) => sim.progress(each))).toEqual([100, 100, 100]);
    sim.apply(gpuWorkload('served', { replicas: 3 }));
    sim.settle();
    // The new worker is labelled for TensorFusion's return.
    expect(podWrites(sim).map(({ verb }) => verb)).toEqual(['create', 'update']);
  });

  test('the next edit rolls each pod once, past its finalizer', () => {
    const sim = takeOver(populated(), version);
    sim.edit({ hypervisor: '2', worker: '2' }).advance(5 * MINUTE);
    expect(sim.writes.filter(({ verb }) => verb === 'delete')).toHaveLength(8);
    sim.edit({ hypervisor: '2', worker: '2', client: '2' }).advance(5 * MINUTE);
    expect(tags(sim)).toEqual([{ 2: 4 }, { 2: 4 }, { 2: 2 }]);
    expect(sim.writes.filter(({ verb }) => verb === 'evict')).toHaveLength(2);
  });

  test("an edit of a workload's share replaces its adopted workers", () => {
    const sim = takeOver(populated(), version);
    sim.apply(gpuWorkload('served', { replicas: 2, gpuCount: 2 }));
    sim.settle();
    expect(
      sim.podsOf('worker').filter(({ metadata }) => metadata.annotations[tf('gpu-count')] === '2'),
    ).toHaveLength(2);
  });
});

test('a rollout that TensorFusion left half done is reported, and goes on after the next edit', () => {
  const sim = takeOver(populated().edit({ hypervisor: '2' }));
  expect(podWrites(sim)).toEqual([]);
  expect([sim.condition('HypervisorSynced').reason, sim.progress('hypervisor')]).toEqual(['TakenOver', 25]);
  sim.edit({ hypervisor: '2', policy: { batchInterval: '2m' } });
  expect(sim.tags('hypervisor')).toEqual({ 1: 2, 2: 2 });
});

test('a bad image that had halted under TensorFusion stays halted', () => {
  const sim = takeOver(populated().edit({ hypervisor: 'bad' }));
  sim.edit({ hypervisor: 'bad', policy: { batchInterval: '2m' } }).advance(60 * MINUTE);
  expect(sim.tags('hypervisor')).toEqual({ 1: 3, bad: 1 });
  expect(sim.condition('Stalled').reason).toBe('BatchOverdue');
  expect(sim.edit().tags('hypervisor')).toEqual({ 1: 4 });
});

test('a node that TensorFusion left in the wrong pool is reported, and leaves after the next edit', () => {
  const sim = populated();
  sim.store.patch(sim.store.get(nodes, 'node-001'), { metadata: { labels: { team: 'other' } } });
  takeOver(sim);
  expect(podWrites(sim)).toEqual([]);
  expect(sim.condition('MisplacedNodes').message).toMatch(/node-001$/);
  expect(sim.edit({ policy: { batchInterval: '2m' } }).tags('hypervisor')).toEqual({ 1: 3 });
});

test("TensorFusion's finalizers are released", () => {
  const sim = takeOver(populated());
  sim.clients('app', 0);
  for (const object of [sim.pool, ...sim.store.list(workloads)]) sim.store.delete(object);
  sim.settle();
  expect([sim.pool, ...[gpuNodes, workloads, pods].flatMap((kind) => sim.store.list(kind))]).toEqual([
    undefined,
  ]);
});

test('a workload that TensorFusion sized for a dedicated GPU keeps its size when a client is added', () => {
  const sim = takeOver(populated());
  const sizes = () => sim.store.list(workloads).map(({ spec }) => spec);
  const before = sizes();
  sim.clients('app', 3, clientTemplate({ 'dedicated-gpu': 'true', 'vram-limit': undefined }));
  sim.settle();
  expect(sizes()).toEqual(before);
});
