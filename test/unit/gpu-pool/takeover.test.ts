import { describe, expect, test } from 'vitest';
import { nodes, pods } from '../../../src/api/core-kinds.ts';
import { MINUTE } from '../../../src/lib/time.ts';
import { configHash } from '../../../src/workloads/gpu-pool/config-hash.ts';
import { gpuNodes } from '../../../src/workloads/gpu-pool/node/api.ts';
import { workloads } from '../../../src/workloads/gpu-pool/workload/api.ts';
import { FleetSimulation } from '../../support/gpu-pool-simulation.ts';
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
  const fleet = FleetSimulation.of('hypervisor', 4);
  fleet.apply(gpuWorkload('served', { replicas: 2 }));
  fleet.clients('app', 2);
  fleet.settle();
  return fleet;
}

function takeOver(fleet, version = 1) {
  for (const object of fleet.store.all()) fleet.store.patch(object, asTensorFusionLeftIt(object, version));
  fleet.restart();
  fleet.writes.length = 0;
  fleet.settle();
  fleet.advance(60 * MINUTE);
  return fleet;
}

const podWrites = (fleet) => fleet.writes.filter(({ object }) => object.kind === 'Pod');
const tags = (fleet) => ['hypervisor', 'worker', 'client'].map((component) => fleet.tags(component));

describe.each([1, 2])('taking over from TensorFusion %i', (version) => {
  test('writes to no pod, then scales and edits the policy without a restart', () => {
    const fleet = takeOver(populated(), version);
    fleet.edit({ policy: { batchInterval: '2m' } }).advance(60 * MINUTE);
    expect(podWrites(fleet)).toEqual([]);
    expect(['hypervisor', 'worker', 'client'].map((each) => fleet.progress(each))).toEqual([100, 100, 100]);
    fleet.apply(gpuWorkload('served', { replicas: 3 }));
    fleet.settle();
    expect(podWrites(fleet).map(({ verb }) => verb)).toEqual(['create']);
  });

  test('the next edit rolls each pod once, past its finalizer', () => {
    const fleet = takeOver(populated(), version);
    fleet.edit({ hypervisor: '2', worker: '2' }).advance(5 * MINUTE);
    expect(fleet.writes.filter(({ verb }) => verb === 'delete')).toHaveLength(8);
    fleet.edit({ hypervisor: '2', worker: '2', client: '2' }).advance(5 * MINUTE);
    expect(tags(fleet)).toEqual([{ 2: 4 }, { 2: 4 }, { 2: 2 }]);
    expect(fleet.writes.filter(({ verb }) => verb === 'evict')).toHaveLength(2);
  });

  test("an edit of a workload's share replaces its adopted workers", () => {
    const fleet = takeOver(populated(), version);
    fleet.apply(gpuWorkload('served', { replicas: 2, gpuCount: 2 }));
    fleet.settle();
    expect(
      fleet.podsOf('worker').filter(({ metadata }) => metadata.annotations[tf('gpu-count')] === '2'),
    ).toHaveLength(2);
  });
});

test('a rollout that TensorFusion left half done is reported, and goes on after the next edit', () => {
  const fleet = takeOver(populated().edit({ hypervisor: '2' }));
  expect(podWrites(fleet)).toEqual([]);
  expect([fleet.condition('HypervisorSynced').reason, fleet.progress('hypervisor')]).toEqual([
    'TakenOver',
    25,
  ]);
  fleet.edit({ hypervisor: '2', policy: { batchInterval: '2m' } });
  expect(fleet.tags('hypervisor')).toEqual({ 1: 2, 2: 2 });
});

test('a bad image that had halted under TensorFusion stays halted', () => {
  const fleet = takeOver(populated().edit({ hypervisor: 'bad' }));
  fleet.edit({ hypervisor: 'bad', policy: { batchInterval: '2m' } }).advance(60 * MINUTE);
  expect(fleet.tags('hypervisor')).toEqual({ 1: 3, bad: 1 });
  expect(fleet.condition('Stalled').reason).toBe('BatchOverdue');
  expect(fleet.edit().tags('hypervisor')).toEqual({ 1: 4 });
});

test('a node that TensorFusion left in the wrong pool is reported, and leaves after the next edit', () => {
  const fleet = populated();
  fleet.store.patch(fleet.store.get(nodes, 'node-001'), { metadata: { labels: { team: 'other' } } });
  takeOver(fleet);
  expect(podWrites(fleet)).toEqual([]);
  expect(fleet.condition('MisplacedNodes').message).toMatch(/node-001$/);
  expect(fleet.edit({ policy: { batchInterval: '2m' } }).tags('hypervisor')).toEqual({ 1: 3 });
});

test("TensorFusion's finalizers are released", () => {
  const fleet = takeOver(populated());
  fleet.clients('app', 0);
  for (const object of [fleet.pool, ...fleet.store.list(workloads)]) fleet.store.delete(object);
  fleet.settle();
  expect([fleet.pool, ...[gpuNodes, workloads, pods].flatMap((kind) => fleet.store.list(kind))]).toEqual([
    undefined,
  ]);
});

test('a workload that TensorFusion sized for a dedicated GPU keeps its size when a client is added', () => {
  const fleet = takeOver(populated());
  const sizes = () => fleet.store.list(workloads).map(({ spec }) => spec);
  const before = sizes();
  fleet.clients('app', 3, clientTemplate({ 'dedicated-gpu': 'true', 'vram-limit': undefined }));
  fleet.settle();
  expect(sizes()).toEqual(before);
});
