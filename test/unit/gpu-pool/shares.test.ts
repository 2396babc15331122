import { describe, expect, test } from 'vitest';
import { nodes } from '../../../src/api/core-kinds.ts';
import { gpuShareEvidence } from '../../../src/inspect/why/gpu-shares.ts';
import { gpuNodes } from '../../../src/workloads/gpu-pool/node/api.ts';
import { clientTemplate, gpuMachine, gpuWorkload, tf } from '../../support/gpu-pool.ts';
import { GpuSharesSimulation } from '../../support/gpu-shares-simulation.ts';
import { DISCOVERY, idsOf, pinnedNodeOf } from '../../support/gpu-shares.ts';

const whyWaiting = (sim, name) => sim.causeOf(sim.workload(name))?.message.replace(/^pod \S+ /, '');
const withWorkers = (sim, spec, metadata?) =>
  sim.edit({ config: { ...DISCOVERY, worker: { podTemplate: { template: { metadata, spec } } } } });
const local = (annotations = {}, spec = {}) =>
  clientTemplate({ 'is-local-gpu': 'true', ...annotations }, spec);
const zone = (...values) => ({ matchExpressions: [{ key: 'zone', operator: 'In', values }] });

describe('placement', () => {
  test('shares are packed, by compute and by memory, and reported', () => {
    const sim = new GpuSharesSimulation({ a: 2 });
    expect(sim.ask('x', '40', '4Gi', { replicas: 3 })).toEqual(['gpu-a-0', 'gpu-a-0', 'gpu-a-1']);
    expect(sim.ask('y', '0.5', '17Gi')).toEqual(['gpu-a-1']);
    expect(sim.gpu('gpu-a-1').status).toMatchObject({
      available: { tflops: '59500m', vram: '3Gi' },
      runningApps: ['x', 'y'].map((name) => ({ name, namespace: 'default', count: 1 })),
    });
    expect(sim.store.get(gpuNodes, 'a').status.allocationInfo.map(({ count }) => count)).toEqual([3, 1]);
    expect(sim.pool.status).toMatchObject({ availableVRAM: '19Gi', virtualAvailableTFlops: '79500m' });
    expect(gpuShareEvidence(sim.pool, sim.store)[0].lines[1]).toMatch(
      /^gpu-a-1 on a: 59.5 TFLOPS and 3Gi free; held by default\/x-\S+ \(40 TFLOPS and 4Gi\), default\/y-/,
    );
    expect(sim.workload('x').status.phase).toBe('Running');
  });

  test.each([
    [
      'an annotation',
      (sim) =>
        sim.change(sim.pool, { metadata: { annotations: { 'muster.dev/placement': 'LowLoadFirst' } } }),
    ],
    [
      'a SchedulingConfigTemplate',
      (sim) => {
        const spec = { placement: { mode: 'LowLoadFirst', gpuFilters: [{}] } };
        sim.apply({
          apiVersion: 'tensor-fusion.ai/v1',
          kind: 'SchedulingConfigTemplate',
          metadata: { name: 't' },
          spec,
        });
        sim.change(sim.pool, { spec: { schedulingConfigTemplate: 't' } });
        expect(sim.condition('UnsupportedFields').message).toContain('placement.gpuFilters');
      },
    ],
  ])('%s spreads them over nodes, and then over GPUs', (_, spread) => {
    const sim = new GpuSharesSimulation({ a: 2, b: 2 });
    spread(sim);
    expect(sim.ask('x', '10', '1Gi', { replicas: 2 })).toEqual(['gpu-a-0', 'gpu-b-0']);
    expect(sim.ask('y', '10', '1Gi', { replicas: 2 })).toEqual(['gpu-a-1', 'gpu-b-1']);
  });

  test('several GPUs are on one node, and each is charged the whole request', () => {
    const sim = new GpuSharesSimulation({ a: 1, b: 3 });
    expect(sim.ask('x', '60', '1Gi', { gpuCount: 2, replicas: 2 })).toEqual(['', 'gpu-b-0,gpu-b-1']);
    expect(whyWaiting(sim, 'x')).toBe(
      'needs 2 GPUs on one node, each with 60 TFLOPS and 1Gi free; GPUPool pool has 2 on nodes with fewer than 2 that fit, 2 with too little free. The most free of those is gpu-b-0, with 40 TFLOPS and 23Gi',
    );
  });

  test('a model must match, and a GPU must be ready and not handed out by a device plugin', () => {
    const sim = new GpuSharesSimulation({ a: 1 });
    sim.addNode('b', 2, { model: 'H100' });
    sim.change(sim.gpu('gpu-b-0'), { status: { usedBy: 'nvidia-device-plugin' } });
    sim.change(sim.gpu('gpu-b-1'), { status: { phase: 'Migrating' } });
    expect(sim.ask('x', '1', '1Gi', { gpuModel: 'H100' })).toEqual(['']);
    expect(whyWaiting(sim, 'x')).toContain(
      '1 in use through a device plugin, 1 of another model, 1 without a ready hypervisor',
    );
    sim.change(sim.gpu('gpu-b-1'), { status: { phase: 'Running' } });
    expect(sim.heldBy('x')).toEqual(['gpu-b-1']);
  });

  const requiring = (...nodeSelectorTerms) => ({
    nodeAffinity: { requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms } },
  });
  const preferring = {
    nodeAffinity: { preferredDuringSchedulingIgnoredDuringExecution: [{ weight: 1, preference: zone('b') }] },
  };
  const tainted = (effect) => ({ spec: { taints: [{ key: 'k', value: 'v', effect }] } });
  test.each([
    ['a selector', { nodeSelector: { zone: 'b' } }, {}, 'b'],
    ['required affinity', { affinity: requiring(zone('c'), zone('b')) }, {}, 'b'],
    ['preferred affinity', { affinity: preferring }, {}, 'b'],
    ['a taint', {}, tainted('NoSchedule'), 'b'],
    ['a soft taint', {}, tainted('PreferNoSchedule'), 'b'],
    ['a toleration', { tolerations: [{ key: 'k', value: 'v' }] }, tainted('NoExecute'), 'a'],
    ['a toleration of another value', { tolerations: [{ key: 'k', value: 'w' }] }, tainted('NoExecute'), 'b'],
    ['a cordon', {}, { spec: { unschedulable: true } }, 'b'],
    ["the node's CPU", {}, { status: { allocatable: { cpu: '10m' } } }, 'b'],
  ])('%s is respected', (_, spec, nodeA, expected) => {
    const sim = new GpuSharesSimulation({ a: 1, b: 1 });
    sim.store.patch(sim.store.get(nodes, 'a'), nodeA);
    sim.store.patch(sim.store.get(nodes, 'b'), { metadata: { labels: { zone: 'b' } } });
    expect(withWorkers(sim, spec).ask('x', '1', '1Gi')).toEqual([`gpu-${expected}-0`]);
    expect(pinnedNodeOf(sim.holders('x')[0])).toBe(expected);
  });

  test('workers that avoid each other get different nodes', () => {
    const sim = new GpuSharesSimulation({ a: 1, b: 1 });
    const term = { labelSelector: { matchLabels: { app: 'x' } }, topologyKey: 'kubernetes.io/hostname' };
    withWorkers(
      sim,
      { affinity: { podAntiAffinity: { requiredDuringSchedulingIgnoredDuringExecution: [term] } } },
      { labels: { app: 'x' } },
    );
    expect(sim.ask('x', '1', '1Gi', { replicas: 3 })).toEqual(['', 'gpu-a-0', 'gpu-b-0']);
    expect(whyWaiting(sim, 'x')).toContain('2 on nodes that its pod anti-affinity excludes');
  });
});

describe('waiting', () => {
  test('a share is held until its pod is gone, and then goes to the highest priority', () => {
    const sim = new GpuSharesSimulation({ a: 1 });
    const first = sim.createPod('first', local({ 'tflops-request': '100' }));
    sim.settle();
    sim.ask('older', '100', '1Gi');
    expect(sim.condition('Stalled', sim.workload('older')).reason).toBe('GPUQuotaOrCapacityNotEnough');
    expect(sim.condition('PodsWaiting').message).toContain('default/older-tf-worker-');
    expect(
      sim.events.filter(
        ({ reason, about }) => reason === 'GPUQuotaOrCapacityNotEnough' && about.startsWith('Pod/older'),
      ),
    ).toHaveLength(1);
    sim.now += 1000;
    sim.createPod('urgent', local({ 'tflops-request': '100' }, { priority: 5 }));
    sim.change(first, {
      metadata: { finalizers: ['example.com/slow'], deletionTimestamp: '2026-01-01T00:00:00Z' },
    });
    sim.advance(1000);
    expect(sim.causeOf(sim.workload('older'))).toMatchObject({ reason: 'WaitingForGPU', stuck: false });
    sim.change(first, { metadata: { finalizers: null } });
    expect([sim.heldBy('urgent'), sim.heldBy('older')]).toEqual([['gpu-a-0'], ['']]);
    sim.change(sim.holders('urgent')[0], { status: { phase: 'Succeeded' } });
    expect(sim.heldBy('older')).toEqual(['gpu-a-0']);
    expect(sim.holders('older')[0].metadata.annotations['muster.dev/waiting-for-gpu']).toBeUndefined();
  });

  test('a pod takes no share while it has another gate, and cannot bring its own GPUs or node', () => {
    const sim = new GpuSharesSimulation({ a: 1 });
    const pod = sim.createPod(
      'queued',
      local({ 'gpu-ids': 'gpu-a-0' }, { schedulingGates: [{ name: 'example.com/queue' }] }),
    );
    sim.settle();
    expect(idsOf(sim.store.find(pod))).toEqual([]);
    sim.change(pod, { spec: { schedulingGates: pod.spec.schedulingGates.slice(1) } });
    expect(idsOf(sim.store.find(pod))).toEqual(['gpu-a-0']);
    expect(() => sim.createPod('bound', local({}, { nodeName: 'a' }))).toThrow('use spec.nodeSelector');
    expect(() => sim.createPod('huge', local({ 'gpu-count': '129' }))).toThrow('may be 128 at most');
  });

  test('a worker that the scheduler refuses moves, but only to a node that has not refused one', () => {
    const sim = new GpuSharesSimulation({ a: 1, b: 1 });
    sim.fullNodes = new Set(['a', 'b']);
    expect(sim.ask('x', '1', '1Gi')).toEqual(['gpu-a-0']);
    sim.advance(15_000);
    const [second] = sim.holders('x');
    sim.advance(300_000);
    expect([idsOf(second), sim.holders('x')]).toEqual([['gpu-b-0'], [second]]);
    expect(sim.causeOf(sim.workload('x')).reason).toBe('Unschedulable');
    sim.fullNodes.delete('a');
    sim.advance(300_000);
    expect(sim.holders('x')).toMatchObject([{ spec: { nodeName: 'a' } }]);
  });

  test('a pod whose patch is refused holds up no other', () => {
    const sim = new GpuSharesSimulation({ a: 1 });
    const isGrant = ({ target, patch }) => patch?.spec && target.metadata.name.startsWith('denied');
    sim.assume.refuse = (action) => (isGrant(action) ? { problem: 'forbidden', message: 'no' } : undefined);
    sim.ask('denied', '1', '1Gi');
    expect(sim.ask('other', '1', '1Gi')).toEqual(['gpu-a-0']);
    sim.advance(30_000);
    expect(sim.causeOf(sim.workload('denied')).reason).toBe('NotAllocated');
    expect(sim.events).toContainEqual(
      expect.objectContaining({ reason: 'FailedToAllocateGPU', about: 'GPUPool/pool' }),
    );
  });
});

test('a pool without discovery reports no GPUs, and says why', () => {
  const sim = new GpuSharesSimulation().edit();
  sim.apply(gpuMachine('a'));
  sim.ask('x', '1', '1Gi');
  expect(sim.pool.status).toMatchObject({ totalGPUs: 0, readyNodes: 0 });
  expect(sim.causeOf(sim.pool)).toMatchObject({
    stuck: true,
    message: expect.stringContaining('nothing lists the GPUs of node a'),
  });
  expect(whyWaiting(sim, 'x')).toContain('GPUPool pool has no GPUs');
});

test('a named scheduler gets the pods, without a gate', () => {
  const sim = new GpuSharesSimulation({ a: 1 }, { gpuWorkerScheduler: 'other' });
  sim.apply(gpuWorkload('x'));
  sim.createPod('y', local());
  sim.settle();
  for (const { spec, metadata } of [...sim.holders('x'), ...sim.holders('y')])
    expect([spec.schedulerName, spec.schedulingGates, metadata.annotations[tf('gpu-ids')]]).toEqual([
      'other',
      undefined,
      undefined,
    ]);
  expect(sim.gpu('gpu-a-0').status.runningApps).toBeUndefined();
});
