import { describe, expect, it } from 'vitest';
import { plannersFor } from '../../../src/cli/commands/setup.ts';
import { ACCOUNT, gpuTimeOf, recorded, secondsIn, timelineOf } from '../../../src/common/gpus/account.ts';
import { caughtUp, newAccount, updated } from '../../../src/common/gpus/causes.ts';
import { GpuMetrics } from '../../../src/engine/gpu-time/metrics.ts';
import { Metrics } from '../../../src/engine/metrics.ts';
import { timestamp } from '../../../src/lib/time.ts';
import { statusIn } from '../../support/gpu-script.ts';

const { controllers } = await plannersFor({}, {});
const T0 = Date.UTC(2026, 0, 1);
const at = (second) => T0 + second * 1000;
const metadata = (name, more = {}) => ({ name, uid: name, creationTimestamp: timestamp(T0), ...more });

/** `steps` are the seconds at which it entered each. */
function pod(name, steps, more = {}) {
  const spec = { nodeName: Object.keys(steps).length > 0 ? 'a' : undefined, containers: [{ name: 'main' }] };
  let made = { kind: 'Pod', metadata: metadata(name, more), spec };
  for (const [step, second] of Object.entries(steps))
    made = { ...made, status: statusIn(step, made, at(second)) };
  return made;
}

const planned = (kind, status, cause?) => ({
  controller: controllers.find((each) => each.kind.kind === kind),
  workload: { kind, metadata: metadata('w'), spec: {}, status },
  cause: typeof cause === 'string' ? { reason: cause } : cause,
});
const mpi = (type, cause?) => planned('MPIJob', { conditions: [{ type, status: 'True' }] }, cause);
const fourEach = (...pods) => new Map(pods.map((each) => [each, each.metadata.name === 'launcher' ? 0 : 4]));
const fresh = newAccount(mpi('Created').workload);
const [READY, PULLING] = [pod('a', { ready: 0 }), pod('b', { pulling: 0 })];

/** Each step is a second, the workload then, and its pods. */
const after = (...steps) =>
  steps.reduce(
    (account, [second, plan, ...pods]) => updated(account, plan, fourEach(...pods), at(second)),
    fresh,
  );

describe('a cause', () => {
  const group = (name, steps, number) =>
    pod(name, steps, { labels: { 'modelserving.volcano.sh/group-name': number } });
  const inCluster = (name) => pod(name, { ready: 0 }, { ownerReferences: [{ name, controller: true }] });
  const rayJob = (jobStatus) =>
    planned('RayJob', { jobDeploymentStatus: 'Running', jobStatus }, 'JobRunning');
  const upgrading = (trafficRoutedPercent) =>
    planned('RayService', {
      serviceStatus: 'Running',
      activeServiceStatus: { rayClusterName: 'old' },
      pendingServiceStatus: { rayClusterName: 'new', trafficRoutedPercent },
    });

  it.each([
    ['a pod without a node', mpi('Created'), [pod('a', {})], {}],
    ['a pod that has ended', mpi('Succeeded'), [pod('a', { succeeded: 0 })], {}],
    ['half a gang', mpi('Created'), [READY, PULLING], { waitingForGang: 4, pullingImages: 4 }],
    ['a gang that quota cuts short', mpi('Created', 'QuotaExceeded'), [READY], { waitingForGang: 4 }],
    ['a missing volume', mpi('Created', 'MissingSecret'), [PULLING], { starting: 4 }],
    [
      'workers that wait for the launcher',
      mpi('Created'),
      [READY, pod('launcher', { pulling: 0 })],
      { starting: 4 },
    ],
    ['a crash loop', mpi('Created'), [pod('a', { crashing: 0 })], { recovering: 4 }],
    [
      'a pod in its grace period',
      mpi('Running'),
      [pod('a', { ready: 0 }, { deletionTimestamp: 'x' })],
      { finished: 4 },
    ],
    ['a job that has ended', mpi('Failed'), [READY], { finished: 4 }],
    ['a Ray job that installs its environment', rayJob('PENDING'), [READY], { starting: 4 }],
    ['a Ray job whose cluster grows', rayJob('RUNNING'), [READY, PULLING], { running: 4, pullingImages: 4 }],
    ["a service's next cluster", upgrading(0), ['old', 'new'].map(inCluster), { running: 4, starting: 4 }],
    ['two clusters with traffic', upgrading(10), ['old', 'new'].map(inCluster), { running: 8 }],
    [
      'one whole group of two',
      planned('ModelServing', {}),
      [group('a', { ready: 0 }, '0'), group('b', { ready: 0 }, '1'), group('c', { started: 0 }, '1')],
      { running: 4, waitingForGang: 4, starting: 4 },
    ],
  ])('is found for %s', (_, plan, pods, held) => {
    expect(after([0, plan, ...pods]).held).toEqual(held);
  });

  it('stays `recovering` until the job runs again', () => {
    const account = after(
      [0, mpi('Running'), READY],
      [10, mpi('Running', 'Recovering'), READY],
      [15, mpi('Created')],
      [20, mpi('Created'), PULLING],
      [30, mpi('Running'), READY],
    );
    expect(secondsIn(account, at(40))).toEqual({ running: 80, recovering: 60 });
  });

  it('is not changed by a planner that has yet to hear from Ray', () => {
    const running = after([0, rayJob('RUNNING'), READY]);
    expect(
      updated(running, { ...rayJob('RUNNING'), cause: { reason: 'AskingRay' } }, fourEach(READY), at(9)),
    ).toBe(running);
  });

  it('takes over the running time since a hang or idleness began', () => {
    const hung = mpi('Running', { reason: 'Hung', since: at(40) });
    const account = after([0, mpi('Running'), READY], [100, hung, READY], [101, mpi('Failed')]);
    expect(secondsIn(account, at(200))).toEqual({ running: 160, hung: 244 });

    const provisioned = { type: 'RayClusterProvisioned', status: 'True' };
    const cluster = (...more) => planned('RayCluster', { conditions: [provisioned, ...more] });
    const idle = cluster({ type: 'Idle', status: 'True', lastTransitionTime: timestamp(at(5)) });
    expect(secondsIn(after([0, cluster(), READY], [9, idle, READY]), at(20))).toEqual({
      running: 20,
      idle: 60,
    });
  });
});

describe('after a time without an operator', () => {
  it('dates a whole run by the pods', () => {
    const stored = after([0, mpi('Created'), PULLING, pod('launcher', { pulling: 0 })]);
    const pods = fourEach(
      pod('b', { pulling: 0, ready: 10 }),
      pod('launcher', { pulling: 0, ready: 30, succeeded: 70 }),
    );
    const account = caughtUp(stored, mpi('Succeeded'), pods, at(100));
    expect(secondsIn(account, at(100))).toEqual({
      pullingImages: 40,
      starting: 80,
      running: 160,
      finished: 120,
    });
  });

  it('changes nothing if nothing has changed', () => {
    const stored = after([0, mpi('Running'), READY]);
    expect(caughtUp(stored, mpi('Running'), fourEach(READY, pod('launcher', { ready: 5 })), at(99))).toBe(
      stored,
    );
  });

  it('does not date a lost pod or a suspension by an unrelated pod', () => {
    const stored = after([0, mpi('Running'), READY, pod('c', { ready: 0 })]);
    const account = caughtUp(
      stored,
      mpi('Suspended'),
      fourEach(READY, pod('launcher', { ready: 5 })),
      at(100),
    );
    expect(secondsIn(account, at(100))).toEqual({ running: 800 });
  });

  it('counts a workload that was running before there were accounts', () => {
    const account = caughtUp(fresh, mpi('Running'), fourEach(pod('a', { pulling: 10, ready: 20 })), at(50));
    expect(secondsIn(account, at(50))).toEqual({ pullingImages: 40, running: 120 });
  });
});

describe('what is stored', () => {
  const workloadWith = (text, more = {}) => ({
    metadata: metadata('w', { annotations: { [ACCOUNT.key]: text }, ...more }),
  });

  it('stays small through any number of changes, with exact totals and the long stretches apart', () => {
    let account = recorded(fresh, at(0), { idle: 1 }, 'idle');
    for (let change = 0; change < 600; change++)
      account = recorded(
        account,
        at(86_400 + change),
        change % 2 ? { starting: 3 } : { running: 1 },
        'running',
      );
    const [text, end] = [JSON.stringify(account), at(87_000)];
    expect(text.length).toBeLessThan(2000);
    expect(gpuTimeOf(workloadWith(text), end)).toEqual({ idle: 86_400, running: 300, starting: 900 });
    expect(gpuTimeOf(workloadWith(text), at(200), at(100))).toEqual({ idle: 100 });
    const timeline = timelineOf(workloadWith(text), end);
    expect(timeline[0]).toEqual({ from: at(0), to: at(86_400), cause: 'idle', gpus: { idle: 1 } });
    expect(timeline.slice(1).map(({ from }) => from)).toEqual(timeline.slice(0, -1).map(({ to }) => to));
  });

  it('is ignored on a copy or when damaged, and stops growing on a restored workload', () => {
    const text = JSON.stringify(after([0, mpi('Created'), PULLING], [10, mpi('Running'), READY]));
    const labels = { 'velero.io/restore-name': 'r' };
    expect(gpuTimeOf(workloadWith(text, { uid: 'copy' }), at(99))).toEqual({});
    expect(gpuTimeOf(workloadWith(text.replace(':4', ':-4')), at(99))).toEqual({});
    expect(gpuTimeOf(workloadWith(text, { uid: 'new', labels }), at(99))).toEqual({ pullingImages: 40 });
  });
});

it('the counter starts at zero, and never falls when time moves to another cause', async () => {
  const metrics = new Metrics();
  const gpuMetrics = new GpuMetrics(
    metrics,
    () => [],
    () => {},
  );
  const scraped = async (added) => {
    gpuMetrics.add({ namespace: 'ml', kind: 'MPIJob', added });
    const { values } = await metrics.registry.getSingleMetric('muster_gpu_seconds_total').get();
    return ['running', 'hung'].map((cause) => values.find(({ labels }) => labels.cause === cause).value);
  };
  expect(await scraped({ running: 100 })).toEqual([0, 0]);
  expect(await scraped({})).toEqual([100, 0]);
  expect(await scraped({ running: -60, hung: 60 })).toEqual([100, 60]);
  expect(await scraped({ running: 70 })).toEqual([110, 60]);
});
