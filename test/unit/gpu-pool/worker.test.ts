import { describe, expect, test } from 'vitest';
import { MINUTE } from '../../../src/lib/time.ts';
import { connections, workloads } from '../../../src/workloads/gpu-pool/workload/api.ts';
import { GpuPoolSimulation } from '../../support/gpu-pool-simulation.ts';
import { clientTemplate, gpuWorkload, tf } from '../../support/gpu-pool.ts';

function serving(spec, flags = {}) {
  const sim = new GpuPoolSimulation(flags).edit();
  sim.respec = (more) => {
    sim.now += 1000;
    sim.apply(gpuWorkload('served', { ...spec, ...more }));
    sim.settle();
    return sim;
  };
  return sim.respec({});
}

const workload = (sim, name = 'served') => sim.store.get(workloads, name, 'default');

describe('a workload with replicas', () => {
  test("makes workers that carry its share, for TensorFusion's scheduler", () => {
    const nodeAffinity = { preferredDuringSchedulingIgnoredDuringExecution: [] };
    const sim = serving({ replicas: 2, gpuModel: 'H100', nodeAffinity });
    const [{ metadata, spec }] = sim.podsOf('worker');
    expect(metadata.name).toMatch(/^served-tf-worker-\w{5}$/);
    expect(metadata.annotations).toEqual({
      [tf('tflops-request')]: '10',
      [tf('tflops-limit')]: '20',
      [tf('vram-request')]: '4Gi',
      [tf('vram-limit')]: '8Gi',
      [tf('gpu-count')]: '1',
      [tf('gpu-model')]: 'H100',
      [tf('qos')]: 'medium',
      [tf('gpupool')]: 'pool',
      [tf('inject-container')]: 'tensorfusion-worker',
    });
    expect(spec).toMatchObject({
      schedulerName: 'tensor-fusion-scheduler',
      affinity: { nodeAffinity },
      containers: [{ command: ['./tensor-fusion-worker', '-p', '8000'], ports: [{ name: 'remote-vgpu' }] }],
    });
    const podTemplateHash = metadata.labels[tf('pod-template-hash')];
    expect(workload(sim).status).toMatchObject({
      phase: 'Running',
      workerCount: 2,
      readyWorkers: 2,
      podTemplateHash,
    });
  });

  test('uses the scheduler that is set', () => {
    expect(serving({}, { gpuWorkerScheduler: 'mine' }).podsOf('worker')[0].spec.schedulerName).toBe('mine');
  });

  test('scales without a restart, and sheds the unready before the newest', () => {
    const sim = serving({ replicas: 2 });
    const [first, second] = sim.podsOf('worker');
    const third = sim.respec({ replicas: 3 }).respec({ replicas: 4 }).podsOf('worker')[2];
    sim.change(first, { status: { conditions: [] } });
    expect(workload(sim).status.phase).toBe('Pending');
    expect(sim.respec({ replicas: 2 }).podsOf('worker')).toEqual([second, third]);
  });

  test('replaces its workers when its share changes, on the config that it is admitted to', () => {
    const sim = serving({ replicas: 2 }).edit({ worker: '2', policy: null }).respec({ qos: 'high' });
    expect(sim.podsOf('worker').map(({ metadata }) => metadata.annotations[tf('qos')])).toEqual([
      'high',
      'high',
    ]);
    expect(sim.tags('worker')).toEqual({ 1: 2 });
  });

  test("loses only the batch's share of its workers to a bad image", () => {
    expect(serving({ replicas: 8 }).edit({ worker: 'bad' }).tags('worker')).toEqual({ 1: 6, bad: 2 });
  });

  test('reports a failed worker, then replaces it', () => {
    const sim = serving({});
    sim.change(sim.podsOf('worker')[0], { status: { phase: 'Failed' } });
    expect(workload(sim).status.phase).toBe('Failed');
    expect(sim.condition('Ready', workload(sim)).reason).toBe('WorkerFailed');
    sim.advance(MINUTE);
    expect(workload(sim).status).toMatchObject({ phase: 'Running', workerCount: 1 });
  });

  test('spreads its clients over its workers, and moves only those of one that is lost', () => {
    const sim = serving({ replicas: 2 });
    sim.clients('app', 4, clientTemplate({ workload: 'served' }));
    sim.settle();
    const [lost, kept] = sim.podsOf('worker');
    const servedBy = ({ metadata }) =>
      sim.store.list(connections).filter(({ status }) => status.workerName === metadata.name);
    const staying = servedBy(kept);
    expect([servedBy(lost).length, staying.length]).toEqual([2, 2]);
    expect(staying[0].status.connectionURL).toBe(
      `native+${kept.status.podIP}+8000+${kept.metadata.name}-${kept.metadata.resourceVersion}`,
    );
    sim.remove(lost);
    sim.settle();
    expect(servedBy(lost)).toEqual([]);
    expect(servedBy(kept)).toEqual(expect.arrayContaining(staying));
  });

  test.each([
    ['spec.poolName: there is no GPUPool gone', { poolName: 'gone' }],
    ['spec.replicas', { replicas: -1 }],
    ['spec.replicas', { replicas: 100_001 }],
  ])('says what is wrong with %s, and keeps its workers', (message, fault) => {
    const sim = serving({});
    const before = sim.uids();
    expect(sim.respec(fault).condition('Stalled', workload(sim)).message).toContain(message);
    expect(sim.uids()).toEqual(before);
  });

  test('reports autoscaling as unsupported, but not the empty block that Go writes', () => {
    const sim = serving({ autoScalingConfig: { autoSetReplicas: {} } });
    expect(sim.condition('UnsupportedFields', workload(sim))).toBeUndefined();
    sim.respec({ autoScalingConfig: { autoSetReplicas: { enable: true } } });
    expect(sim.condition('UnsupportedFields', workload(sim)).message).toContain('spec.autoScalingConfig');
  });

  test('that names no pool is rolled by the default pool', () => {
    expect(serving({ poolName: undefined }).edit({ worker: '2' }).tags('worker')).toEqual({ 2: 1 });
  });
});

describe('a workload made for its clients', () => {
  test('has a worker for each connection, which the worker rollout replaces', () => {
    const sim = GpuPoolSimulation.of('client', 2);
    const links = sim.store.list(connections);
    expect(workload(sim, 'app').metadata.ownerReferences).toMatchObject([
      { kind: 'ReplicaSet', name: 'app' },
    ]);
    expect(
      sim.podsOf('worker').map(({ metadata }) => [metadata.name, metadata.ownerReferences[0].uid]),
    ).toEqual(links.map(({ metadata }) => [metadata.name, metadata.uid]));
    expect(links.map(({ status }) => status.phase)).toEqual(['Running', 'Running']);
    expect(sim.edit({ worker: '2' }).tags('worker')).toEqual({ 2: 2 });
  });

  test("follows the share of its owner's newest pod, and does not fall back", () => {
    const sim = GpuPoolSimulation.of('client', 1);
    sim.now += 1000;
    sim.clients('app', 2, clientTemplate({ 'vram-limit': '16Gi' }));
    sim.settle();
    sim.clients('app', 1);
    sim.settle();
    expect(workload(sim, 'app').spec.resources.limits.vram).toBe('16Gi');
  });

  test('belongs to a bare pod, and leaves a hand-made one of that name alone', () => {
    const sim = serving({});
    const { spec } = workload(sim);
    sim.createPod('bare');
    sim.createPod('served', clientTemplate({ 'vram-limit': '16Gi' }));
    sim.settle();
    expect(workload(sim, 'bare').metadata.ownerReferences).toMatchObject([{ kind: 'Pod', name: 'bare' }]);
    expect(workload(sim).spec).toEqual(spec);
  });

  test('has no workers in local mode, where the client rollout replaces the pods', () => {
    const sim = new GpuPoolSimulation().edit();
    sim.clients('app', 1, clientTemplate({ 'is-local-gpu': 'true' }));
    sim.settle();
    const before = sim.uids();
    expect(sim.edit({ worker: '2' }).uids()).toEqual(before);
    expect(before).toHaveLength(1);
    expect(sim.edit({ worker: '2', client: '2' }).tags('client')).toEqual({ 2: 1 });
  });
});
