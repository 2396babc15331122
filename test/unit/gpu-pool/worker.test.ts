import { describe, expect, test } from 'vitest';
import { MINUTE } from '../../../src/lib/time.ts';
import { connections, workloads } from '../../../src/workloads/gpu-pool/workload/api.ts';
import { FleetSimulation } from '../../support/gpu-pool-simulation.ts';
import { clientTemplate, gpuWorkload, tf } from '../../support/gpu-pool.ts';

function serving(spec, flags = {}) {
  const fleet = new FleetSimulation(flags).edit();
  fleet.respec = (more) => {
    fleet.now += 1000;
    fleet.apply(gpuWorkload('served', { ...spec, ...more }));
    fleet.settle();
    return fleet;
  };
  return fleet.respec({});
}

const workload = (fleet, name = 'served') => fleet.store.get(workloads, name, 'default');

describe('a workload with replicas', () => {
  test("makes workers that carry its share, for TensorFusion's scheduler", () => {
    const nodeAffinity = { preferredDuringSchedulingIgnoredDuringExecution: [] };
    const fleet = serving({ replicas: 2, gpuModel: 'H100', nodeAffinity });
    const [{ metadata, spec }] = fleet.podsOf('worker');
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
    expect(workload(fleet).status).toMatchObject({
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
    const fleet = serving({ replicas: 2 });
    const [first, second] = fleet.podsOf('worker');
    const third = fleet.respec({ replicas: 3 }).respec({ replicas: 4 }).podsOf('worker')[2];
    fleet.change(first, { status: { conditions: [] } });
    expect(workload(fleet).status.phase).toBe('Pending');
    expect(fleet.respec({ replicas: 2 }).podsOf('worker')).toEqual([second, third]);
  });

  test('replaces its workers when its share changes, on the config that it is admitted to', () => {
    const fleet = serving({ replicas: 2 }).edit({ worker: '2', policy: null }).respec({ qos: 'high' });
    expect(fleet.podsOf('worker').map(({ metadata }) => metadata.annotations[tf('qos')])).toEqual([
      'high',
      'high',
    ]);
    expect(fleet.tags('worker')).toEqual({ 1: 2 });
  });

  test("loses only the batch's share of its workers to a bad image", () => {
    expect(serving({ replicas: 8 }).edit({ worker: 'bad' }).tags('worker')).toEqual({ 1: 6, bad: 2 });
  });

  test('reports a failed worker, then replaces it', () => {
    const fleet = serving({});
    fleet.change(fleet.podsOf('worker')[0], { status: { phase: 'Failed' } });
    expect(workload(fleet).status.phase).toBe('Failed');
    expect(fleet.condition('Ready', workload(fleet)).reason).toBe('WorkerFailed');
    fleet.advance(MINUTE);
    expect(workload(fleet).status).toMatchObject({ phase: 'Running', workerCount: 1 });
  });

  test('spreads its clients over its workers, and moves only those of one that is lost', () => {
    const fleet = serving({ replicas: 2 });
    fleet.clients('app', 4, clientTemplate({ workload: 'served' }));
    fleet.settle();
    const [lost, kept] = fleet.podsOf('worker');
    const servedBy = ({ metadata }) =>
      fleet.store.list(connections).filter(({ status }) => status.workerName === metadata.name);
    const staying = servedBy(kept);
    expect([servedBy(lost).length, staying.length]).toEqual([2, 2]);
    expect(staying[0].status.connectionURL).toBe(
      `native+${kept.status.podIP}+8000+${kept.metadata.name}-${kept.metadata.resourceVersion}`,
    );
    fleet.remove(lost);
    fleet.settle();
    expect(servedBy(lost)).toEqual([]);
    expect(servedBy(kept)).toEqual(expect.arrayContaining(staying));
  });

  test.each([
    ['spec.poolName: there is no GPUPool gone', { poolName: 'gone' }],
    ['spec.replicas', { replicas: -1 }],
    ['spec.replicas', { replicas: 100_001 }],
  ])('says what is wrong with %s, and keeps its workers', (message, fault) => {
    const fleet = serving({});
    const before = fleet.uids();
    expect(fleet.respec(fault).condition('Stalled', workload(fleet)).message).toContain(message);
    expect(fleet.uids()).toEqual(before);
  });

  test('reports autoscaling as unsupported, but not the empty block that Go writes', () => {
    const fleet = serving({ autoScalingConfig: { autoSetReplicas: {} } });
    expect(fleet.condition('UnsupportedFields', workload(fleet))).toBeUndefined();
    fleet.respec({ autoScalingConfig: { autoSetReplicas: { enable: true } } });
    expect(fleet.condition('UnsupportedFields', workload(fleet)).message).toContain('spec.autoScalingConfig');
  });

  test('that names no pool is rolled by the default pool', () => {
    expect(serving({ poolName: undefined }).edit({ worker: '2' }).tags('worker')).toEqual({ 2: 1 });
  });
});

describe('a workload made for its clients', () => {
  test('has a worker for each connection, which the worker rollout replaces', () => {
    const fleet = FleetSimulation.of('client', 2);
    const links = fleet.store.list(connections);
    expect(workload(fleet, 'app').metadata.ownerReferences).toMatchObject([
      { kind: 'ReplicaSet', name: 'app' },
    ]);
    expect(
      fleet.podsOf('worker').map(({ metadata }) => [metadata.name, metadata.ownerReferences[0].uid]),
    ).toEqual(links.map(({ metadata }) => [metadata.name, metadata.uid]));
    expect(links.map(({ status }) => status.phase)).toEqual(['Running', 'Running']);
    expect(fleet.edit({ worker: '2' }).tags('worker')).toEqual({ 2: 2 });
  });

  test("follows the share of its owner's newest pod, and does not fall back", () => {
    const fleet = FleetSimulation.of('client', 1);
    fleet.now += 1000;
    fleet.clients('app', 2, clientTemplate({ 'vram-limit': '16Gi' }));
    fleet.settle();
    fleet.clients('app', 1);
    fleet.settle();
    expect(workload(fleet, 'app').spec.resources.limits.vram).toBe('16Gi');
  });

  test('belongs to a bare pod, and leaves a hand-made one of that name alone', () => {
    const fleet = serving({});
    const { spec } = workload(fleet);
    fleet.createPod('bare');
    fleet.createPod('served', clientTemplate({ 'vram-limit': '16Gi' }));
    fleet.settle();
    expect(workload(fleet, 'bare').metadata.ownerReferences).toMatchObject([{ kind: 'Pod', name: 'bare' }]);
    expect(workload(fleet).spec).toEqual(spec);
  });

  test('has no workers in local mode, where the client rollout replaces the pods', () => {
    const fleet = new FleetSimulation().edit();
    fleet.clients('app', 1, clientTemplate({ 'is-local-gpu': 'true' }));
    fleet.settle();
    const before = fleet.uids();
    expect(fleet.edit({ worker: '2' }).uids()).toEqual(before);
    expect(before).toHaveLength(1);
    expect(fleet.edit({ worker: '2', client: '2' }).tags('client')).toEqual({ 2: 1 });
  });
});
