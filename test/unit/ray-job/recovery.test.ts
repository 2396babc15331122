import { describe, expect, test } from 'vitest';
import { pods } from '../../../src/api/core-kinds.ts';
import { attemptsOf } from '../../../src/common/recovery/history.ts';
import { rayClusters } from '../../../src/workloads/ray/cluster/api/index.ts';
import * as pod from '../../support/failing-pods.ts';
import { ON_SHARED, sharedCluster, simulatedJob } from '../../support/ray-job.ts';

const BUDGET = { 'muster.dev/disruption-retries': '1' };

/** A job that Ray has run for a minute, with each pod on a node named after its type. */
async function running(annotations = BUDGET, spec = {}, setup = {}) {
  const run = await simulatedJob(
    { submissionMode: 'HTTPMode', ...spec },
    { metadata: { annotations }, ...setup },
  );
  const { sim, store } = run;
  const typeOf = ({ metadata }) => metadata.labels['ray.io/node-type'];
  const start = () => {
    for (const each of store.list(pods)) store.patch(each, { spec: { nodeName: `node-${typeOf(each)}` } });
    run.raySays('RUNNING');
    run.wait(60);
  };
  start();
  return Object.assign(run, {
    start,
    worker: () => store.list(pods).find((each) => typeOf(each) === 'worker'),
    strike(victim, fault) {
      store.patch(victim, fault(victim, sim.now));
      sim.settle();
    },
    verdicts: () =>
      attemptsOf(run.job).map(({ outcome, verdict }) => [outcome, verdict?.blame, verdict?.reason]),
  });
}

describe('a RayJob with a disruption budget', () => {
  test.each(['HTTPMode', 'K8sJobMode', 'SidecarMode'])(
    'in %s restarts when its head is evicted',
    async (submissionMode) => {
      const run = await running(BUDGET, { submissionMode });
      const { head } = run;
      run.strike(head, pod.evicted);
      expect([run.phase, run.cause.reason, run.store.list(rayClusters)]).toEqual([
        'Retrying',
        'Recovering',
        [],
      ]);
      run.strike(head, pod.gone);
      expect([pod.attemptEnv(run.head), pod.attemptEnv(run.worker()), run.status.failed]).toEqual([
        '2',
        '2',
        undefined,
      ]);
      expect(pod.preferredBy(run.worker())).toContain('node-worker');
      run.ends('SUCCEEDED');
      expect(run.verdicts()).toEqual([
        ['disrupted', 'infrastructure', 'Evicted'],
        ['succeeded', undefined, undefined],
      ]);
    },
  );

  test.each([
    [10, 'ValueError: connection reset', 'disrupted'],
    [600, 'ray.exceptions.ActorDiedError: its node has died', 'disrupted'],
    [600, 'ZeroDivisionError', 'failed'],
  ])(
    'is left alone when it loses a worker, and a failure %d s later with %s is %s',
    async (seconds, error, outcome) => {
      const run = await running();
      const worker = run.worker();
      run.strike(worker, pod.evicted);
      run.strike(worker, pod.gone);
      run.sim.restart();
      run.wait(seconds);
      expect([run.phase, run.verdicts()]).toEqual(['Running', []]);
      run.raySays('FAILED', `Job entrypoint command failed\n${error}`);
      run.wait(5);
      expect([run.verdicts()[0][0], run.phase]).toEqual([
        outcome,
        outcome === 'failed' ? 'Failed' : 'Running',
      ]);
    },
  );

  test('is restarted once, wherever the operator crashes', async () => {
    for (let writes = 1; writes <= 6; writes++) {
      const run = await running();
      const { head, sim, store } = run;
      store.patch(head, pod.evicted(head, sim.now));
      while (run.verdicts().length === 0) sim.round(1);
      sim.round(writes - 1);
      sim.restart();
      run.strike(head, pod.gone);
      expect([run.verdicts().length, run.created('RayCluster').length, run.phase]).toEqual([1, 2, 'Running']);
    }
  });

  test('takes the default from the operator, keeps its count through kubectl replace, and then fails', async () => {
    const run = await running({}, {}, { flags: { disruptionRetries: '1' } });
    for (let evictions = 0; evictions < 2; evictions++) {
      const { head } = run;
      run.strike(head, pod.evicted);
      run.strike(head, pod.gone);
      if (run.phase === 'Running') run.strike(run.job, () => ({ metadata: { annotations: null } }));
      if (run.phase === 'Running') run.start();
    }
    expect([run.verdicts().map(([outcome]) => outcome), run.phase]).toEqual([
      ['disrupted', 'failed'],
      'Failed',
    ]);
  });

  test('is in doubt about a head that went unseen', async () => {
    const run = await running();
    run.remove(run.head);
    expect([run.verdicts(), run.phase]).toEqual([[['failed', 'unclear', 'HeadLost']], 'Failed']);
  });

  test('fails in the end rather than wait for a pod on a dead node', async () => {
    const run = await running();
    run.store.patch(run.head, { metadata: { finalizers: ['example.com/node'] } });
    run.strike(run.head, pod.onDeadNode);
    run.wait(14 * 60);
    expect([run.phase, run.cause.reason]).toEqual(['Retrying', 'PodStuckTerminating']);
    run.wait(2 * 60);
    expect([run.phase, run.status.reason]).toEqual(['Failed', 'PodStuckTerminating']);
  });

  test('is refused where Muster cannot run the job again', async () => {
    const run = await simulatedJob(ON_SHARED, { metadata: { annotations: BUDGET } });
    expect(run.cause.message).toMatch(/disruption-retries: must be "0" with clusterSelector/);
  });
});

describe('a RayJob with a hang timeout', () => {
  const withOutput = async (output) => {
    const run = await running(
      { 'muster.dev/hang-timeout': '5m' },
      {},
      { log: () => ({ ok: true, value: '' }) },
    );
    run.ray.intercept = ({ path }) => path.startsWith('/api/v0/logs/file') && { status: 200, body: output() };
    run.sim.settle();
    return run;
  };

  test('is stopped once its output has been silent that long', async () => {
    let step = 1;
    const run = await withOutput(() => `step ${step}\n`);
    run.wait(240);
    step++;
    run.sim.settle();
    run.wait(240);
    expect(run.phase).toBe('Running');
    run.wait(60);
    expect(run.status).toMatchObject({ jobDeploymentStatus: 'Failed', reason: 'Hung', jobStatus: 'STOPPED' });
    expect(attemptsOf(run.job)[0].logs).toMatchObject([{ text: 'step 2' }]);
  });

  test('is not, if it may be printing the same line over and over', async () => {
    const run = await withOutput(() => 'alive\n'.repeat(200));
    run.wait(3600);
    expect([run.phase, run.events]).toEqual(['Running', expect.arrayContaining(['HangCheckFailed'])]);
  });
});

test("a failed RayJob's verdict is corrected when a worker's node turns out to have died first", async () => {
  const run = await running({});
  run.raySays('FAILED');
  expect(run.verdicts()).toEqual([['failed', 'application', 'AppFailed']]);
  run.wait(20);
  run.strike(run.worker(), pod.onDeadNode);
  expect(run.verdicts()).toEqual([['failed', 'infrastructure', 'NodeLost']]);
});

test("a node that fails one workload's pod is avoided by the namespace's later pods, for half an hour", async () => {
  const run = await running({});
  run.strike(run.worker(), pod.endedByKubelet(true));
  const avoidedByNew = (name, namespace) => {
    run.sim.apply({ ...sharedCluster(), metadata: { name, namespace } });
    run.sim.settle();
    return pod.avoidedBy(run.created('Pod').at(-1));
  };
  expect([avoidedByNew('a', 'ml'), avoidedByNew('b', 'other')]).toEqual([['node-worker'], []]);
  run.wait(30 * 60);
  expect(avoidedByNew('c', 'ml')).toEqual([]);
});

test('a RayCluster says which of the annotations are wrong, or are not for it, and runs on', async () => {
  const { sim, created } = await simulatedJob(ON_SHARED, { shared: false });
  const annotations = { 'muster.dev/force-delete-after': 'soon', 'muster.dev/hang-timeout': '5m' };
  const cluster = sim.apply({ ...sharedCluster(), metadata: { name: 'a', namespace: 'ml', annotations } });
  sim.settle();
  expect(sim.causeOf(cluster).message).toContain('force-delete-after: must be a duration');
  expect(sim.events.find(({ reason }) => reason === 'FieldIgnored').message).toContain(
    'hang-timeout is for jobs',
  );
  expect(created('Pod')).toHaveLength(2);
});
