import { describe, expect, it } from 'vitest';
import { jobs, pods } from '../../../src/api/core-kinds.ts';
import { ownerReferenceTo } from '../../../src/api/objects.ts';
import { plannersFor } from '../../../src/cli/commands/setup.ts';
import { parseWorkloadQuery } from '../../../src/inspect/live/find-workload.ts';
import { trace } from '../../../src/inspect/live/trace.ts';
import { OwnerGraph } from '../../../src/inspect/owner-graph.ts';
import { rowsOf, treeOf } from '../../../src/inspect/status/overview.ts';
import { cellsOf, treeLines } from '../../../src/inspect/status/print.ts';
import { fitted, paintFor, table } from '../../../src/inspect/terminal/text.ts';
import { maskAround } from '../../../src/inspect/why/logs.ts';
import { excerpt } from '../../../src/kube/pod-log.ts';
import { timestamp } from '../../../src/lib/time.ts';
import { Simulation } from '../../../src/simulate/simulation.ts';
import { plain } from '../../support/inspect.ts';
import { modelServing, role } from '../../support/model-serving.ts';
import { mpiJob } from '../../support/mpi.ts';
import { conditionOf, rayCluster, rayTemplate, workerGroup } from '../../support/ray-cluster.ts';
import { rayCronJob, rayJob } from '../../support/ray-job.ts';
import { rayService } from '../../support/ray-service.ts';

const planners = await plannersFor({});
const inDefault = { metadata: { namespace: 'default' } };

function simulated(manifest, assume = {}) {
  const sim = new Simulation({
    ...planners,
    healthyAnswers: true,
    serves: ({ kind }) => kind !== 'Route',
    ...assume,
  });
  sim.apply(manifest);
  sim.settle();
  const graph = () => new OwnerGraph(sim.store.all());
  return {
    sim,
    graph,
    stalled: () => conditionOf(sim.store.find(manifest), 'Stalled'),
    patchPods: (patch) => {
      for (const pod of sim.store.list(pods)) sim.store.patch(pod, patch);
      sim.settle();
    },
    trace: (warnings = () => []) =>
      trace(sim.store.find(manifest), { planners, graph: graph(), now: sim.now, warnings }),
    rows: (...words) =>
      rowsOf(parseWorkloadQuery(words, planners.definitions), undefined, graph(), planners, sim.now),
  };
}

const PENDING = { starts: () => false };
const unschedulable = {
  status: { conditions: [{ type: 'PodScheduled', status: 'False', message: 'no room' }] },
};
const settingUp = ({ now }) => ({
  spec: { nodeName: 'node' },
  status: {
    conditions: [{ type: 'PodReadyToStartContainers', status: 'False', lastTransitionTime: timestamp(now) }],
  },
});

describe('a volume whose Secret is missing', () => {
  const volumes = [{ name: 'a', secret: { secretName: 'keys' } }];
  const clusterSpec = rayCluster({ head: { template: rayTemplate({}, { volumes }) } }).spec;
  it.each([
    ['RayCluster', rayCluster(clusterSpec)],
    ['RayJob', rayJob({ rayClusterSpec: clusterSpec }, inDefault.metadata)],
    ['RayService', rayService({ cluster: clusterSpec })],
    ['MPIJob', mpiJob('v2beta1', { ...inDefault, launcher: { spec: { volumes } } })],
    ['ModelServing', modelServing({ roles: [role('decode', { podSpec: { volumes } })] })],
  ])('is named in the status of a %s after a while, until it is there', (_, manifest) => {
    const { sim, stalled, patchPods } = simulated(manifest, PENDING);
    patchPods(settingUp(sim));
    expect(stalled()).toBeUndefined();
    sim.advance(10_000);
    expect(stalled()).toMatchObject({
      reason: 'MissingSecret',
      message: expect.stringContaining('needs Secret keys'),
    });
    sim.apply({ apiVersion: 'v1', kind: 'Secret', metadata: { name: 'keys', namespace: 'default' } });
    sim.settle();
    expect(stalled()).toBeUndefined();
  });

  it('is no cause if it is optional, and a projected ConfigMap is', () => {
    const sources = [{ secret: { name: 'keys', optional: true } }, { configMap: { name: 'settings' } }];
    const template = rayTemplate({}, { volumes: [{ name: 'a', projected: { sources } }] });
    const { sim, stalled, patchPods } = simulated(rayCluster({ head: { template } }), PENDING);
    patchPods(settingUp(sim));
    sim.advance(10_000);
    expect(stalled().reason).toBe('MissingConfigMap');
  });
});

describe('a finalizer', () => {
  it('is named in the status a minute after the deletion', () => {
    const manifest = rayCluster({ metadata: { finalizers: ['example.com/backup'] } });
    const { sim, stalled } = simulated(manifest);
    sim.store.delete(sim.store.find(manifest));
    sim.settle();
    sim.advance(59_000);
    expect(stalled()).toBeUndefined();
    sim.advance(1000);
    expect(stalled().message).toBe(
      'RayCluster demo was deleted, but is held by finalizer example.com/backup',
    );
  });

  it('of a pod is found below a workload that waits for it', () => {
    const cluster = simulated(rayCluster({ groups: [] }));
    cluster.patchPods({ metadata: { finalizers: ['example.com/logs'] } });
    cluster.sim.apply(rayCluster({ groups: [], suspend: true }));
    cluster.sim.settle();
    cluster.sim.advance(60_000);
    expect(cluster.trace()).toMatchObject({ cause: { reason: 'StuckFinalizer' }, at: { kind: 'Pod' } });
  });
});

describe('the root cause', () => {
  it.each([
    rayJob(),
    rayService(),
    mpiJob('v1', inDefault),
    modelServing({ schedulerName: 'default-scheduler' }),
  ])('of a $kind is traced to the pod, in the words of its status', (manifest) => {
    const cluster = simulated(manifest, PENDING);
    cluster.patchPods(unschedulable);
    const { cause, at } = cluster.trace();
    expect([cause.reason, at.kind]).toEqual(['Unschedulable', 'Pod']);
    expect(cluster.stalled().message).toContain(cause.message);
  });

  it("is in a Job's Events when a quota refuses its pod", () => {
    const cluster = simulated(mpiJob('v2beta1', inDefault));
    const [job] = cluster.sim.store.list(jobs);
    cluster.sim.store.delete(cluster.graph().childrenOf(job)[0]);
    cluster.sim.store.patch(job, { status: { active: null } });
    const message = 'Error creating: pods "x" is forbidden: exceeded quota: small';
    const warnings = ({ kind }) => (kind === 'Job' ? [{ reason: 'FailedCreate', message }] : []);
    expect(cluster.trace(warnings)).toMatchObject({
      cause: { reason: 'QuotaExceeded' },
      at: { kind: 'Job' },
    });
  });

  it('is in the Events when the CRD has no place for a refusal, unless that is long ago', () => {
    const { sim, graph } = simulated(rayCluster(), { controllers: [] });
    const [cluster] = graph().all();
    const reasonAfter = (minutes) => {
      const time = timestamp(sim.now - minutes * 60_000);
      const warnings = () => [
        { reason: 'FailedToCreateHeadPod', message: 'could not write Pod a: exceeded quota: b', time },
      ];
      const replan = () => ({ pending: 'create a Pod' });
      return trace(cluster, { planners, graph: graph(), now: sim.now, warnings, replan })?.cause.reason;
    };
    expect([reasonAfter(1), reasonAfter(30)]).toEqual(['QuotaExceeded', undefined]);
  });

  it('is a refusal in the status by its reason, whatever the words, even with no operator running', () => {
    const { sim, graph } = simulated(rayCluster(), { controllers: [] });
    const causeWith = (reason) => {
      const conditions = [{ type: 'Stalled', status: 'True', reason, message: 'in other words' }];
      const cluster = { ...graph().all()[0], status: { conditions } };
      const context = { planners, graph: graph(), now: sim.now, warnings: () => [] };
      return trace(cluster, { ...context, replan: () => ({}), isOperatorDown: true })?.cause;
    };
    expect(causeWith('Forbidden')).toMatchObject({ stuck: true, next: expect.stringContaining('RBAC') });
    expect(causeWith('Unschedulable')).toBeUndefined();
  });

  it('is an init container that goes on and on', () => {
    const cluster = simulated(mpiJob('v2beta1', inDefault));
    const launcher = cluster.sim.store.list(pods).find(({ metadata }) => metadata.name.includes('launcher'));
    const initContainerStatuses = [
      { name: 'wait', restartCount: 0, state: { running: { startedAt: timestamp(cluster.sim.now) } } },
    ];
    cluster.sim.store.patch(launcher, { status: { phase: 'Pending', initContainerStatuses } });
    cluster.sim.advance(10_000);
    expect(cluster.trace().cause).toMatchObject({ stuck: false, about: { container: 'wait' } });
  });

  it('has one wording for a program that is not there, however the kubelet puts it', () => {
    const message = 'runc create failed: exec: "vlm": executable file not found in $PATH: unknown';
    const lastState = { terminated: { reason: 'StartError', exitCode: 128, message } };
    const told = [{ reason: 'RunContainerError', message }, { reason: 'CrashLoopBackOff' }].map((waiting) => {
      const cluster = simulated(rayCluster({ groups: [] }), PENDING);
      cluster.patchPods({
        status: { containerStatuses: [{ name: 'ray', restartCount: 1, state: { waiting }, lastState }] },
      });
      return cluster.stalled().message;
    });
    expect(told).toEqual([expect.stringMatching(/cannot start: exec: "vlm": .* in \$PATH$/), told[0]]);
  });

  it('is none for a workload that runs', () => {
    expect(simulated(rayJob()).trace()).toBeUndefined();
  });
});

describe('status', () => {
  it("counts a RayJob's cluster in the job's row, and lists it when asked for clusters", () => {
    const { rows } = simulated(rayJob());
    expect(rows().map((row) => cellsOf(row, true, Date.UTC(2026, 0, 1, 3), plain))).toEqual([
      ['ml', 'rayjob/train', 'Running', '3/3', '0', '-', '3h', '-'],
    ]);
    expect(rows('rayclusters.ray.io')).toMatchObject([{ kind: 'RayCluster', readyPods: 2 }]);
  });

  it('shows the pods that are wanted, the GPUs and the cause', () => {
    const template = rayTemplate({ resources: { limits: { 'amd.com/gpu': 4 } } });
    let allowed = 3;
    const refuse = ({ kind }) =>
      kind.kind === 'Pod' && allowed-- <= 0 ? { problem: 'quota', message: 'exceeded quota: a' } : undefined;
    const { rows } = simulated(rayCluster({ groups: [workerGroup('gpu', 5, { template })] }), { refuse });
    expect(rows()).toMatchObject([
      { readyPods: 3, pods: 6, gpus: 8, cause: { reason: 'QuotaExceeded', stuck: true } },
    ]);
  });

  it('says when nothing has acted on a workload', () => {
    const { sim, rows } = simulated(rayCluster(), { controllers: [] });
    expect(rows()[0].cause).toBeUndefined();
    sim.advance(31_000);
    expect(rows()[0].cause.reason).toBe('NoOperator');
  });

  it('expects no status of a RayCronJob before its first tick', () => {
    const { sim, rows } = simulated(rayCronJob());
    sim.advance(31_000);
    expect([rows()[0].kind, rows()[0].cause]).toEqual(['RayCronJob', undefined]);
  });

  it('draws a tree that counts ready pods beyond ten, and shows any other', () => {
    const { sim, rows, graph } = simulated(
      modelServing({ replicas: 13, schedulerName: 'default-scheduler', roles: [role('a', { workers: 0 })] }),
    );
    sim.store.patch(sim.store.get(pods, 'llm-12-a-0-0', 'default'), { status: { phase: 'Pending' } });
    const lines = treeLines(
      rows()[0],
      treeOf(graph().named('ModelServing', 'llm')[0], graph(), planners),
      sim.now,
      plain,
    );
    expect(lines[0]).toMatch(/^ModelServing\/llm +\w+ +0s +12\/13 pods ready$/);
    expect(lines.slice(-3).map((line) => line.split(/ {2,}/).slice(0, 2))).toEqual([
      ['├─ Pod/llm-9-a-0-0', 'Ready'],
      ['├─ Pod/llm-12-a-0-0', 'Pending'],
      ['└─ 2 more pods', 'Ready'],
    ]);
  });

  it('reads a kind as kubectl does, and suggests one', () => {
    const parse = (...words) => parseWorkloadQuery(words, planners.definitions);
    for (const words of [['RayJob/a'], ['rayjobs', 'a'], ['rayjobs.v1.ray.io/a']])
      expect(parse(...words)).toMatchObject({ name: 'a', definitions: [{ kind: { kind: 'RayJob' } }] });
    expect(() => parse('rayjb/a')).toThrow('there is no kind "rayjb"; did you mean "rayjob"?');
    expect(() => parse('a/b/c')).toThrow('write KIND/NAME');
  });
});

describe('a workload that Kueue holds', () => {
  const metadata = { namespace: 'default', labels: { 'kueue.x-k8s.io/queue-name': 'team' } };
  const job = rayJob({ suspend: true, shutdownAfterJobFinishes: true }, metadata);
  const quota = (status, reason, message) => ({ type: 'QuotaReserved', status, reason, message });
  const full = quota('False', 'Pending', 'insufficient unused quota');
  const evicted = { type: 'Evicted', status: 'True', message: 'Preempted' };

  /** Stands in for Kueue, with the Workload that it would write. */
  function held(manifest, status, spec = {}) {
    const { sim, rows } = simulated(manifest);
    const ownerReferences = [ownerReferenceTo(sim.store.find(manifest))];
    const entry = sim.store.create({
      apiVersion: 'kueue.x-k8s.io/v1beta2',
      kind: 'Workload',
      metadata: { name: 'entry', namespace: 'default', ownerReferences },
      spec: { queueName: 'team', ...spec },
    });
    sim.store.patch(entry, { status });
    return rows()[0].cause;
  }

  it.each([
    job,
    rayCluster({ suspend: true, metadata }),
    mpiJob('v2beta1', { metadata, runPolicy: { suspend: true } }),
  ])("has the queue and Kueue's reason as its cause, as a $kind", (manifest) => {
    const message = 'Kueue holds it in queue team: insufficient unused quota';
    expect(held(manifest, { conditions: [full] })).toEqual({ reason: 'KueuePending', message, stuck: false });
    expect(simulated(manifest).trace().cause.message).toMatch(/in queue team, and no Workload/);
  });

  it.each([
    [{ conditions: [quota('False', 'Inadmissible', 'no such LocalQueue')] }, {}, 'no such LocalQueue', true],
    [{ conditions: [full, evicted] }, {}, 'insufficient unused quota; it was evicted: Preempted', false],
    [
      {
        conditions: [quota('True')],
        admissionChecks: [{ name: 'nodes', state: 'Pending', message: 'scaling' }],
      },
      {},
      'admission check nodes is Pending: scaling',
      false,
    ],
    [{}, { active: false }, 'its Workload is deactivated', true],
    [{}, {}, 'it gives no reason yet', false],
  ])('tells of %j %j', (status, spec, words, stuck) => {
    expect(held(job, status, spec)).toMatchObject({
      message: `Kueue holds it in queue team: ${words}`,
      stuck,
    });
  });

  it('has none once it is admitted', () => {
    const conditions = [quota('True'), { type: 'Admitted', status: 'True' }];
    expect(held(rayCluster({ metadata }), { conditions })).toBeUndefined();
  });
});

describe('a log', () => {
  const said = (level, text) =>
    `2026-01-01 00:00:00,000\t${level} scripts.py:1 -- \u001b[1m${text}\u001b[22m\n`;
  const banner = said('SUCC', 'started') + said('INFO', 'advice').repeat(20);
  const mask = (text) => text.replaceAll('hunter2', '[secret]');

  it("is quoted without Ray's banner after a failure, unless that is all", () => {
    const log = `OSError: hun\u001b[0mter2\n${banner}${said('ERR', 'raylet exited')}`;
    expect(excerpt(log, mask, 3, true)).toEqual([
      'OSError: [secret]',
      expect.stringMatching(/raylet exited$/),
    ]);
    expect(excerpt(log, mask, 3, false)[0]).toContain('advice');
    expect(excerpt(banner, mask, 3, true)).toHaveLength(3);
  });

  it("keeps only the errors of a dead process's log that Ray quotes", () => {
    const mark = (end) => said('ERR', `----- ${end} raylet.out tail (exit code(s)=1) -----`);
    const fatal = '[2026-01-01 00:00:00,000 C 7 7] (raylet) Check failed';
    const quoted = `${mark('BEGIN')}${fatal}\n${'[state-dump] routine\n'.repeat(200)}${mark('END')}`;
    expect(excerpt(said('ERR', 'raylet exited') + quoted, mask, 3, true)).toEqual([
      expect.stringMatching(/raylet exited$/),
      fatal,
    ]);
  });

  it.each([
    ['its own cluster', (spec) => [rayJob({ rayClusterSpec: spec }, inDefault.metadata)], []],
    [
      'a cluster that is gone',
      (spec) => [rayJob({ rayClusterSpec: spec }, inDefault.metadata)],
      ['RayCluster'],
    ],
    [
      'a selected cluster',
      (spec) => [
        rayJob(
          { rayClusterSpec: undefined, clusterSelector: { 'ray.io/cluster': 'demo' } },
          inDefault.metadata,
        ),
        rayCluster(spec),
      ],
      [],
    ],
  ])('of a submitter loses the Secrets of the head of %s', async (_, manifestsOf, gone) => {
    const template = rayTemplate({ envFrom: [{ secretRef: { name: 'store' } }] });
    const [job, ...others] = manifestsOf(rayCluster({ head: { template } }).spec);
    const { sim } = simulated(job);
    for (const each of others) sim.apply(each);
    sim.settle();
    const graph = new OwnerGraph(sim.store.all().filter(({ kind }) => !gone.includes(kind)));
    const submitter = sim.store.list(pods).find(({ metadata }) => metadata.labels['job-name']);
    const standIn = {
      get: async (_, { name }) => (name === 'store' ? { data: { a: btoa('hunter2') } } : undefined),
    };
    const hide = await maskAround(standIn, sim.store.find(job), submitter, graph);
    expect(hide('bad key hunter2')).toBe('bad key [secret]');
  });
});

describe('colour', () => {
  it('does not count towards the width at which a line is cut', () => {
    const red = (text) => paintFor({ isTTY: true }, {})('red', text);
    expect(fitted(`${red('ab')} ${red('cdefgh')}`, 7)).toBe(`${red('ab')} ${red('cd')}…`);
    expect(fitted(red('abcdef'), 7)).toBe(red('abcdef'));
  });

  it('leaves columns aligned, as do characters that are two columns wide', () => {
    const red = (text) => paintFor({ isTTY: true }, {})('red', text);
    const rows = [
      [red('训练'), 'a'],
      ['abcde', 'b'],
    ];
    expect(table(rows)).toEqual([`${red('训练')}    a`, 'abcde   b']);
    expect(fitted('训练任务', 7)).toBe('训练…');
  });

  it("is for terminals without NO_COLOR, and others' escapes never pass", () => {
    const hostile = '\u0007\u001b[2J\u009b1A\u202e\u001b[1;32mx';
    const escaped = '\\u0007\\u001b[2J\\u009b1A\\u202ex';
    expect(paintFor({ isTTY: true }, {})('red', hostile)).toBe(`\u001b[31m${escaped}\u001b[0m`);
    expect(paintFor({ isTTY: true }, { NO_COLOR: '1' })('red', hostile)).toBe(escaped);
    expect(paintFor({}, {})('red', hostile)).toBe(escaped);
  });
});
