import { describe, expect, it } from 'vitest';
import { plannersFor } from '../../../src/cli/commands/setup.ts';
import { ownerReferenceTo } from '../../../src/api/objects.ts';
import { ACCOUNT } from '../../../src/common/gpus/account.ts';
import { holdersEvidence } from '../../../src/inspect/gpus/holders.ts';
import { sharedGpuLines, sharedGpusOf } from '../../../src/inspect/gpus/pool.ts';
import { groupLines, groupsOf, workloadLines } from '../../../src/inspect/gpus/top.ts';
import { gpuUsage } from '../../../src/inspect/gpus/usage.ts';
import { OwnerGraph } from '../../../src/inspect/owner-graph.ts';
import { rowOf } from '../../../src/inspect/status/overview.ts';
import { cellsOf } from '../../../src/inspect/status/print.ts';
import { simulatedNode } from '../../../src/sandbox/node/simulated-node.ts';
import { tf } from '../../support/gpu-pool.ts';
import { plain } from '../../support/inspect.ts';

const planners = await plannersFor({}, {});
const HOUR = 3_600_000;
const [DRA, KUEUE, TF] = ['resource.k8s.io/v1', 'kueue.x-k8s.io/v1beta2', 'tensor-fusion.ai/v1'];
const NVIDIA = 'nvidia.com/gpu';

function object(apiVersion, kind, name, { owner, metadata, ...rest } = {}) {
  const ownerReferences = owner && [ownerReferenceTo(owner)];
  const identity = { name, uid: `${kind}/${name}`, creationTimestamp: '1970-01-01T00:00:00Z' };
  return {
    apiVersion,
    kind,
    metadata: { ...identity, namespace: 'ml', ownerReferences, ...metadata },
    ...rest,
  };
}

const GLOBAL = { namespace: undefined };
const podSpec = (limits) => ({ containers: [{ name: 'main', resources: { limits } }] });
const pod = (name, limits, { spec, ...rest } = {}) =>
  object('v1', 'Pod', name, { spec: { nodeName: 'a', ...podSpec(limits), ...spec }, ...rest });
const UNPLACED = { nodeName: undefined };

function node(name, capacity, { labels, spec } = {}) {
  const { metadata, status } = simulatedNode(name, { capacity, labels });
  return object('v1', 'Node', name, { metadata: { ...metadata, ...GLOBAL }, spec, status });
}

function job(name, { past = [], held = {}, labels, ...rest } = {}) {
  const annotations = ACCOUNT.write({ of: `RayJob/${name}`, past, since: HOUR, held, phase: 'running' });
  return object('ray.io/v1', 'RayJob', name, { metadata: { annotations, labels }, spec: {}, ...rest });
}

function usageOf(...objects) {
  const graph = new OwnerGraph(objects);
  return { ...gpuUsage(graph, planners, { now: 2 * HOUR, seesAllPods: true }), graph, seesAllPods: true };
}

const heldBy = (...objects) =>
  usageOf(...objects).workloads.map(({ name, held, pending }) => [name, held, pending]);

describe('GPUs are counted', () => {
  it.each([
    [{ 'amd.com/gpu': 2, 'gpu.intel.com/xe': 1 }, 3],
    [{ 'nvidia.com/mig-3g.40gb': 7 }, 3],
    [{ 'nvidia.com/mig-1g.10gb.me': 7 }, 1],
    [{ 'nvidia.com/mig-2g.12gb': 1 }, 0.5],
  ])('in %o', (limits, count) => {
    expect(heldBy(pod('p', limits), pod('memory-only', { 'nvidia.com/gpumem': 4000 }))).toEqual([
      ['p', count, 0],
    ]);
  });

  it('by what a claim was given, once for the pods that share it', () => {
    const result = (device, more = {}) => ({ request: 'r', driver: 'gpu.nvidia.com', device, ...more });
    const results = [
      result('gpu-0'),
      result('gpu-1-mig-2g.12gb-0'),
      result('gpu-2', { adminAccess: true }),
      result('nic', { driver: 'dra.net' }),
    ];
    const claim = object(DRA, 'ResourceClaim', 'c', { status: { allocation: { devices: { results } } } });
    const resourceClaims = [{ name: 'g', resourceClaimName: 'c' }];
    const waiting = pod('a', {}, { spec: { resourceClaims, ...UNPLACED } });
    const sharing = ['b', 'c'].map((name) => pod(name, {}, { spec: { resourceClaims } }));
    expect(heldBy(claim, waiting, ...sharing)).toEqual([['b', 1.5, 0]]);
  });

  it("as the larger part of a pool's GPU, for the workload that the share belongs to", () => {
    const labels = { [tf('managed-by')]: 'a' };
    const gpu = object(TF, 'GPU', 'g0', {
      metadata: { labels, ...GLOBAL },
      status: { capacity: { tflops: '100', vram: '80Gi' } },
    });
    const annotations = { [tf('tflops-request')]: '10', [tf('vram-request')]: '20Gi', [tf('gpu-ids')]: 'g0' };
    const client = pod(
      'p',
      {},
      { metadata: { annotations, labels: { [tf('component')]: 'worker', [tf('workload')]: 'w' } } },
    );
    const gpuNode = object(TF, 'GPUNode', 'a', { metadata: GLOBAL });
    const { workloads, nodes, graph } = usageOf(
      gpu,
      gpuNode,
      client,
      object(TF, 'TensorFusionWorkload', 'w'),
    );
    expect(workloads).toMatchObject([{ name: 'w', held: 0.25 }]);
    expect(nodes).toMatchObject([{ name: 'a', gpus: 1, free: 0.75 }]);
    expect(sharedGpuLines(sharedGpusOf(gpuNode, graph, planners), plain).at(-1)).toBe(
      'g0    a      90 TFLOPS and 60Gi   ml/p (10 TFLOPS and 20Gi)',
    );
  });

  it('on a node once, however many drivers offer them, and none is free on a cordoned one', () => {
    const devices = [
      { name: 'gpu-0' },
      { name: 'gpu-1' },
      { name: 'gpu-1-mig-1g.5gb-0', consumesCounters: [] },
    ];
    const slice = object(DRA, 'ResourceSlice', 's', {
      spec: { driver: 'gpu.nvidia.com', nodeName: 'a', devices },
    });
    const cordoned = node('b', { [NVIDIA]: '8' }, { spec: { unschedulable: true } });
    const { nodes } = usageOf(
      node('a', { [NVIDIA]: '1' }),
      slice,
      cordoned,
      node('cpu', {}),
      pod('p', { [NVIDIA]: 1 }),
    );
    expect(nodes).toMatchObject([
      { gpus: 2, held: 1, free: 1 },
      { gpus: 8, held: 0, free: 0 },
    ]);
  });
});

describe('a cluster with a queue', () => {
  const labels = { 'kueue.x-k8s.io/queue-name': 'team' };
  const done = job('done', {
    labels,
    past: [[0, { running: 7200, pullingImages: 3600 }]],
    held: { finished: 2 },
  });
  const cluster = object('ray.io/v1', 'RayCluster', 'done-x', { owner: done });
  const [queued, unplaced] = [job('queued', { labels }), job('unplaced')];
  const podSets = [{ count: 3, template: { spec: podSpec({ [NVIDIA]: 2 }) } }];
  const flavor = (field, amount) => [{ resources: [{ name: NVIDIA, [field]: amount }] }];
  const replicaSet = object('apps/v1', 'ReplicaSet', 'web-5d9');
  const quota = { hard: { [`requests.${NVIDIA}`]: '20', pods: '1' }, used: { [`requests.${NVIDIA}`]: '13' } };
  const objects = [
    done,
    cluster,
    queued,
    unplaced,
    node('a', { [NVIDIA]: '8' }, { labels: { zone: 'x' } }),
    node('b', { [NVIDIA]: '8' }),
    pod('head', { [NVIDIA]: 2 }, { owner: cluster }),
    pod('ended', { [NVIDIA]: 2 }, { owner: cluster, status: { phase: 'Failed' } }),
    pod('web', { [NVIDIA]: 3 }, { owner: replicaSet, metadata: { labels: { 'pod-template-hash': '5d9' } } }),
    pod('other', { [NVIDIA]: 4 }, { spec: { nodeName: 'b' }, metadata: { namespace: 'cv' } }),
    pod('big', { [NVIDIA]: 8 }, { owner: unplaced, spec: { ...UNPLACED, nodeSelector: { zone: 'x' } } }),
    object(KUEUE, 'Workload', 'queued', { owner: queued, spec: { podSets } }),
    object(KUEUE, 'LocalQueue', 'team', { spec: { clusterQueue: 'all' } }),
    object(KUEUE, 'ClusterQueue', 'all', {
      spec: { resourceGroups: [{ flavors: flavor('nominalQuota', '6') }] },
      status: { flavorsReservation: flavor('total', '2') },
    }),
    object('v1', 'ResourceQuota', 'q', { status: quota }),
  ];
  const usage = usageOf(...objects);
  const cells = (lines) => lines.map((line) => line.split(/ {3,}/).join('|'));
  const why = (workload, reason, message = '') =>
    holdersEvidence(workload, { reason, message }, usage).flatMap(({ fact, lines = [] }) => [
      fact,
      ...cells(lines),
    ]);

  it('is listed by workload, queue and namespace', () => {
    expect(cells(workloadLines(usage.workloads, false, plain))).toEqual([
      'NAME|HELD|PENDING|GPU-HOURS|WASTED|MOSTLY|NOW',
      'pod/other|4|0|-|-|-|-',
      'deployment/web|3|0|-|-|-|-',
      'rayjob/done|2|0|5.0|3.0 (60%)|finished, not released|finished, not released',
      'rayjob/unplaced|0|8|-|-|-|-',
      'rayjob/queued|0|6|-|-|-|-',
    ]);
    const grouped = (by) => cells(groupLines(groupsOf(usage.workloads, by, objects), by, plain));
    expect(grouped('queue').at(-1)).toBe('team|2|2|6|4|5.0|3.0 (60%)|finished, not released');
    expect(grouped('namespace').slice(1)).toEqual([
      'ml|4|5|14|7|5.0|3.0 (60%)|finished, not released',
      'cv|1|4|0|-|-|-|-',
    ]);
  });

  it('does not show a pod without a node as a holder in `status`', () => {
    const gpusOf = (workload) => cellsOf(rowOf(workload, usage.graph, planners, 0), false, 0, plain)[3];
    expect([gpusOf(done), gpusOf(unplaced)]).toEqual(['2', '0/8']);
  });

  it('names the holders on the nodes, in the queue or in the namespace that a workload waits for', () => {
    expect(why(unplaced, 'Unschedulable', '2 Insufficient nvidia.com/gpu')).toEqual([
      'It waits for 8 GPUs. Free on the 1 node that it may use: 3. Held by:',
      'rayjob/done|2|finished, not released',
      'deployment/web|3',
    ]);
    expect(why(queued, 'KueuePending')).toEqual([
      'It waits for 6 GPUs. In queue team, held by:',
      'rayjob/done|2|finished, not released',
    ]);
    expect(why(unplaced, 'QuotaExceeded', 'requests.nvidia.com/gpu')[0]).toContain('In namespace ml');
    expect(why(unplaced, 'Unschedulable', '2 Insufficient cpu')).toEqual([]);
  });
});
