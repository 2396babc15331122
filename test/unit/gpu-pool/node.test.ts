import { describe, expect, test } from 'vitest';
import { jobs, nodes } from '../../../src/api/core-kinds.ts';
import { MINUTE } from '../../../src/lib/time.ts';
import { gpuNodes, gpus } from '../../../src/workloads/gpu-pool/node/api.ts';
import { GpuPoolSimulation } from '../../support/gpu-pool-simulation.ts';
import { gpuMachine, tf } from '../../support/gpu-pool.ts';

const envOf = ({ env }) =>
  Object.fromEntries(env.map(({ name, value, valueFrom }) => [name, value ?? valueFrom.fieldRef.fieldPath]));
const gpuNode = (sim, name = 'node-001') => sim.store.get(gpuNodes, name);
const podWith = (hypervisor) =>
  GpuPoolSimulation.of('hypervisor', 1, { config: { hypervisor } }).podsOf('hypervisor')[0];

describe('the hypervisor pod', () => {
  test('has what the hypervisor needs of its host', () => {
    const { metadata, spec } = podWith({ portNumber: 8001 });
    expect(metadata).toMatchObject({
      name: 'hypervisor-node-001',
      namespace: 'tensor-fusion-sys',
      labels: { [tf('pool-pool')]: 'true', [tf('component')]: 'hypervisor' },
      ownerReferences: [{ kind: 'GPUNode', controller: true }, { kind: 'Node' }],
    });
    expect(spec).toMatchObject({
      nodeName: 'node-001',
      hostPID: true,
      hostNetwork: true,
      priorityClassName: 'system-node-critical',
      serviceAccountName: 'tensor-fusion-hypervisor-sa',
      initContainers: [{ name: 'init-shm', image: 'hypervisor:1', securityContext: { privileged: true } }],
      containers: [
        { name: 'tensorfusion-hypervisor', readinessProbe: { httpGet: { path: '/readyz', port: 8001 } } },
      ],
    });
    expect(spec.tolerations).toEqual([{ operator: 'Exists', effect: 'NoSchedule' }]);
    expect(envOf(spec.containers[0])).toMatchObject({
      TENSOR_FUSION_POOL_NAME: 'pool',
      API_LISTEN_ADDR: '0.0.0.0:8001',
      GPU_NODE_NAME: 'spec.nodeName',
    });
  });

  test("keeps the template's other containers, and its own settings", () => {
    const own = {
      name: 'agent',
      securityContext: { runAsUser: 5 },
      resources: { limits: { memory: '64Mi' } },
    };
    const containers = [{ name: 'vector' }, own, { name: 'exporter', image: 'exporter:1' }];
    const config = { vectorImage: 'vector:1', podTemplate: { template: { spec: { containers } } } };
    const names = (pod) => pod.spec.containers.map(({ name }) => name);
    expect(names(podWith({ ...config, enableVector: true }))).toEqual(['agent', 'vector', 'exporter']);
    const pod = podWith(config);
    expect(names(pod)).toEqual(['agent', 'exporter']);
    expect(pod.spec.containers[0].securityContext).toEqual({
      runAsUser: 5,
      capabilities: { add: ['SYS_PTRACE'] },
    });
    expect(pod.spec.containers[0].resources).toEqual(own.resources);
  });

  test('is given the scheduling settings as text', () => {
    const sim = new GpuPoolSimulation();
    const hypervisor = { multiProcessQueuing: { interval: '$(POD_NAME)' } };
    sim.apply({
      apiVersion: 'tensor-fusion.ai/v1',
      kind: 'SchedulingConfigTemplate',
      metadata: { name: 'fair' },
      spec: { hypervisor },
    });
    sim.apply(gpuMachine('a'));
    sim.edit({ spec: { schedulingConfigTemplate: 'fair' } });
    expect(envOf(sim.podsOf('hypervisor')[0].spec.containers[0]).TF_HYPERVISOR_SCHEDULING_CONFIG).toBe(
      '{"multiProcessQueuing":{"interval":"$$(POD_NAME)"}}',
    );
  });

  test('that has ended is made again, though not in a tight loop', () => {
    const sim = GpuPoolSimulation.of('hypervisor', 1);
    const before = sim.uids();
    sim.change(sim.podsOf('hypervisor')[0], { status: { phase: 'Failed', reason: 'Evicted' } });
    expect(sim.uids()).toEqual(before);
    expect(sim.condition('Ready').message).toMatch(/node-001.*Evicted/);
    sim.advance(MINUTE);
    expect(sim.uids()).not.toEqual(before);
    expect(gpuNode(sim).status.phase).toBe('Running');
  });
});

describe('discovery', () => {
  const options = {
    config: { nodeDiscovery: { image: 'discovery:1' } },
    spec: { capacityConfig: { oversubscription: { tflopsOversellRatio: 200, vramExpandToHostDisk: 0 } } },
  };

  test('comes before the hypervisor, whose health the GPU objects then follow', () => {
    const sim = GpuPoolSimulation.of('hypervisor', 1, options);
    const job = sim.store.get(jobs, 'node-discovery-node-001', 'tensor-fusion-sys');
    expect(job.spec).toMatchObject({
      ttlSecondsAfterFinished: 36_000,
      template: { spec: { nodeName: 'node-001' } },
    });
    expect(sim.podsOf('hypervisor')).toEqual([]);

    sim.change(gpuNode(sim), {
      status: { totalGPUs: 1, nodeInfo: { ramSize: '16Gi', dataDiskSize: '1Ti' } },
    });
    expect(sim.tags('hypervisor')).toEqual({ 1: 1 });
    expect(gpuNode(sim).status.phase).toBe('Pending');

    const status = { capacity: { tflops: '100', vram: '24Gi' }, available: { tflops: '60', vram: '20Gi' } };
    sim.apply({
      apiVersion: 'tensor-fusion.ai/v1',
      kind: 'GPU',
      metadata: { name: 'gpu', labels: { [tf('managed-by')]: 'node-001' } },
      status,
    });
    sim.settle();
    expect(sim.store.get(gpus, 'gpu').status.phase).toBe('Running');
    expect(sim.pool.status).toMatchObject({
      phase: 'Running',
      totalVRAM: '24Gi',
      virtualVRAM: '32Gi',
      virtualTFlops: '200',
      availableTFlops: '60',
    });

    sim.edit({ ...options, hypervisor: 'bad' });
    expect(sim.store.get(gpus, 'gpu').status.phase).toBe('Pending');
  });

  test('that fails marks the node, and runs again once its Job is deleted', () => {
    const sim = GpuPoolSimulation.of('hypervisor', 1, options);
    const [job] = sim.store.list(jobs);
    sim.change(job, { status: { conditions: [{ type: 'Failed', status: 'True' }] } });
    expect(gpuNode(sim).status.phase).toBe('Failed');
    expect(sim.condition('Stalled').message).toContain('Job node-discovery-node-001 failed');
    sim.store.delete(job);
    sim.settle();
    expect([sim.store.list(jobs).length, gpuNode(sim).status.phase]).toEqual([1, 'Pending']);
  });

  test('has a Job name that fits in a label, whatever the node is called', () => {
    const sim = new GpuPoolSimulation();
    for (const ending of 'ab') sim.apply(gpuMachine(`${'n'.repeat(60)}.${ending}`));
    const names = sim
      .edit(options)
      .store.list(jobs)
      .map(({ metadata }) => metadata.name);
    expect(names.map((name) => name.length)).toEqual([63, 63]);
  });
});

describe('the hypervisor rollout', () => {
  test('passes over a dead node, names it, and rolls it once it is back (tensor-fusion#717)', () => {
    const sim = GpuPoolSimulation.of('hypervisor', 4);
    sim.setNodeReady('node-004', 'Unknown');
    sim.edit({ hypervisor: '2' }).advance(5 * MINUTE);
    expect(sim.tags('hypervisor')).toEqual({ 1: 1, 2: 3 });
    expect(sim.condition('HypervisorSynced')).toMatchObject({
      status: 'False',
      message: expect.stringContaining('GPUNode node-004 is down'),
    });
    sim.setNodeReady('node-004', 'True');
    expect(sim.progress('hypervisor')).toBe(100);
  });

  test('halts if a node dies with the new config, until the user says to skip it', () => {
    const sim = GpuPoolSimulation.of('hypervisor', 4).edit({ hypervisor: '2' });
    sim.setNodeReady('node-004', 'Unknown');
    sim.advance(5 * MINUTE);
    expect(sim.tags('hypervisor')).toEqual({ 1: 3, 2: 1 });
    expect(sim.condition('Stalled').message).toContain('Node node-004 is not ready');
    sim.change(gpuNode(sim, 'node-004'), {
      metadata: { annotations: { 'muster.dev/skip-rollout': 'true' } },
    });
    expect(sim.tags('hypervisor')).toEqual({ 1: 2, 2: 2 });
  });

  test('is not held up by a node without GPUs', () => {
    const sim = GpuPoolSimulation.of('hypervisor', 1);
    sim.apply(gpuMachine('empty', 'pool', '0'));
    expect(sim.edit({ hypervisor: '2' }).progress('hypervisor')).toBe(100);
    expect(sim.condition('Ready')).toMatchObject({ status: 'False', message: 'not running: empty' });
  });

  test('does not hand a bad image on when one of its victims is removed', () => {
    const sim = GpuPoolSimulation.of('hypervisor', 8).edit({ hypervisor: 'bad' });
    sim.store.delete(sim.store.get(nodes, 'node-008'));
    sim.settle();
    expect(sim.tags('hypervisor')).toEqual({ 1: 6, bad: 1 });
  });

  test('can be reverted while a node that it never reached is unwell', () => {
    const sim = GpuPoolSimulation.of('hypervisor', 4).edit({ hypervisor: 'bad' });
    sim.setNodeReady('node-001', 'False');
    expect(sim.edit().progress('hypervisor')).toBe(100);
    expect(sim.tags('hypervisor')).toEqual({ 1: 4 });
  });

  test.each([
    ['the last good config while the new one is unproven', { hypervisor: 'bad' }, { 1: 4, bad: 1 }],
    ['the new config once a batch has proved it', { hypervisor: '2' }, { 1: 3, 2: 2 }],
    ['the new config if the switch is off', { hypervisor: '2', policy: null }, { 1: 4, 2: 1 }],
  ])('a node that joins gets %s', (_, change, tags) => {
    const sim = GpuPoolSimulation.of('hypervisor', 4).edit(change);
    sim.apply(gpuMachine('newcomer'));
    sim.settle();
    expect(sim.tags('hypervisor')).toEqual(tags);
  });
});

test("a node waits for its pool's hypervisor config, and is stuck only if the spec has none", () => {
  const sim = GpuPoolSimulation.of('hypervisor', 1);
  for (const object of [sim.pool, gpuNode(sim)]) sim.store.patch(object, { metadata: { annotations: null } });
  sim.remove(sim.podsOf('hypervisor')[0]);
  sim.edit({ config: { hypervisor: { portNumber: 0 } } });
  expect(sim.causeOf(sim.pool).message).toContain('spec.componentConfig.hypervisor');
  expect(sim.causeOf(gpuNode(sim))).toMatchObject({ reason: 'WaitingForPool', stuck: false });
  sim.change(sim.pool, { spec: { componentConfig: { hypervisor: null } } });
  expect(sim.causeOf(gpuNode(sim))).toMatchObject({ reason: 'NoHypervisorConfig', stuck: true });
});
