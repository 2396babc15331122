import { describe, expect, test } from 'vitest';
import { configMaps, jobs, pods } from '../../../src/api/core-kinds.ts';
import { volcano } from '../../../src/common/gang/volcano.ts';
import { attemptsOf, HISTORY } from '../../../src/common/recovery/history.ts';
import { AVOIDED_NODES } from '../../../src/common/recovery/nodes.ts';
import { MINUTE, SECOND } from '../../../src/lib/time.ts';
import * as pod from '../../support/failing-pods.ts';
import { simulateMpi } from '../../support/mpi-simulation.ts';
import { mpiJob, VERSIONS } from '../../support/mpi.ts';

const BUDGET = { 'muster.dev/disruption-retries': '2' };

/** A job that has run for a minute, with each pod on a node named after its role. */
function running(version, annotations = BUDGET, spec = {}, setup = {}) {
  const launcher = { restartPolicy: 'OnFailure', ...spec.launcher };
  const world = simulateMpi(mpiJob(version, { metadata: { annotations }, ...spec, launcher }), setup);
  const { sim } = world;
  const bind = () => {
    for (const each of sim.store.list(pods)) {
      const nodeName = `node-${/launcher|worker-\d/.exec(each.metadata.name)?.[0]}`;
      sim.store.patch(each, { spec: { nodeName } });
    }
  };
  const wait = (time) => {
    bind();
    world.settle();
    sim.advance(time);
    world.settle();
  };
  wait(MINUTE);
  return Object.assign(world, {
    wait,
    strike: (victim, fault) => world.patch(victim, fault(victim, sim.now)),
    /** While no operator runs. */
    unseen: (victim, fault) => sim.store.patch(victim, fault(victim, sim.now)),
    attempts: () => attemptsOf(world.job),
    verdicts: () =>
      attemptsOf(world.job).map(({ outcome, verdict }) => [outcome, verdict?.blame, verdict?.reason]),
    numbers: () => sim.store.list(pods).map(pod.attemptEnv),
  });
}

describe.each(VERSIONS)('a %s job with a disruption budget', (version) => {
  test.each([
    ['an eviction', pod.evicted, 'Evicted'],
    ['a preemption', pod.disrupted('PreemptionByScheduler'), 'Preempted'],
    ['a deletion', pod.deleted, 'Deleted'],
    ['a dead node', pod.onDeadNode, 'NodeLost'],
    ['node pressure', pod.endedByKubelet(true), 'NodeFailed'],
  ])('restarts after %s, which backoffLimit does not count', (_, fault, reason) => {
    const world = running(version, BUDGET, { runPolicy: { backoffLimit: 0 } });
    const victim = world.worker(1);
    world.linger(victim);
    world.strike(victim, fault);
    expect(world.podNames, 'no new pod before the last old one is gone').toEqual(['worker-1']);
    expect(world.cause.reason).toBe('Recovering');
    world.strike(victim, pod.gone);
    expect(world.verdicts()).toEqual([['disrupted', 'infrastructure', reason]]);
    expect(world.attempts()[0].verdict).toMatchObject({ pod: 'pi-worker-1', node: 'node-worker-1' });
    expect([world.numbers(), world.states.at(-1)]).toEqual([['2', '2', '2'], 'Running']);
    expect(pod.preferredBy(world.worker(0))).toEqual(['node-launcher', 'node-worker-0']);
    expect(pod.avoidedBy(world.launcher)).toEqual(reason.startsWith('Node') ? ['node-worker-1'] : []);
    expect(world.noise()).toEqual([]);
    world.finish();
    expect(world.attempts().at(-1)).toMatchObject({ number: 2, outcome: 'succeeded' });
  });

  test.each([
    ['an exit', pod.exits(1), 'application', 'Exited'],
    ['running out of memory', pod.exits(137, 'OOMKilled'), 'application', 'OOMKilled'],
    ['its own storage limit', pod.endedByKubelet(false), 'application', 'LimitExceeded'],
    ['a signal', pod.exits(137), 'unclear', 'Killed'],
  ])('spends none of it on %s of a worker, and does not blame the launcher', (_, fault, blame, reason) => {
    const world = running(version, BUDGET, { runPolicy: { backoffLimit: 0 } });
    world.unseen(world.launcher, pod.exits(1));
    world.strike(world.worker(0), fault);
    world.wait(5 * SECOND);
    expect(world.verdicts()).toEqual([['failed', blame, reason]]);
    expect(world.condition('Failed').message).toContain('pi-worker-0');
  });

  test('counts against backoffLimit once it is spent, and keeps its gang throughout', () => {
    const world = running(version, BUDGET, { runPolicy: { backoffLimit: 1 } }, { scheduler: volcano });
    const [group] = world.sim.store.all().filter(({ kind }) => kind === 'PodGroup');
    world.patch(group, { status: { phase: 'Running' } });
    for (let losses = 0; losses < 4; losses++) {
      world.wait(MINUTE);
      expect(world.writes('delete', 'PodGroup')).toEqual([]);
      world.strike(world.launcher, pod.endedByKubelet(true));
    }
    expect(world.attempts().map(({ outcome }) => outcome)).toEqual([
      'disrupted',
      'disrupted',
      'failed',
      'failed',
    ]);
    expect(world.condition('Failed').message).toContain('backoffLimit allows no more than 1');
    expect(world.events('DisruptionRetriesExceeded')).toHaveLength(2);
  });

  test('waits for a node that does not answer before it blames the launcher', () => {
    const log = ({ endpoint }) =>
      endpoint.pod.spec.nodeName === 'node-worker-1'
        ? { ok: false, error: 'timed out' }
        : { ok: true, value: 'x' };
    const world = running(version, BUDGET, { runPolicy: { backoffLimit: 0 } }, { log });
    world.strike(world.launcher, pod.exits(1));
    world.wait(45 * SECOND);
    expect(world.cause.message).toContain('node node-worker-1 did not answer');
    world.strike(world.worker(1), pod.onDeadNode);
    expect(world.verdicts()).toEqual([['disrupted', 'infrastructure', 'NodeLost']]);
    expect(world.attempts()[0].verdict.evidence.at(-1)).toMatch(
      /^after that, .*launcher.* exited with code 1/,
    );
  });

  test('is in doubt about a worker that went while no operator ran, long after the launcher failed', () => {
    const world = running(version, BUDGET, { runPolicy: { backoffLimit: 0 } });
    world.unseen(world.launcher, pod.exits(1));
    world.sim.store.delete(world.worker(0));
    world.sim.now += 10 * MINUTE;
    world.settle();
    expect(world.verdicts()).toEqual([['failed', 'unclear', 'Exited']]);
  });

  test('is restarted once, wherever the operator crashes or the job is replaced', () => {
    for (let writes = 1; writes <= 12; writes++) {
      const world = running(version);
      world.unseen(world.worker(1), pod.endedByKubelet(true));
      world.sim.round(writes);
      world.sim.restart();
      if (writes > 2)
        world.sim.store.patch(world.job, { metadata: { annotations: { [HISTORY.key]: null } } });
      world.settle();
      expect([world.verdicts().length, world.numbers()], `after ${writes} writes`).toEqual([
        1,
        ['2', '2', '2'],
      ]);
    }
  });

  test.each([
    [{}, 'Failed'],
    [{ 'muster.dev/force-delete-after': '2m' }, 'Restarting'],
  ])('is not held for ever by a pod on a dead node (%o)', (annotations, state) => {
    const world = running(version, { ...BUDGET, ...annotations });
    world.linger(world.worker(1));
    world.strike(world.worker(1), pod.onDeadNode);
    world.wait(90 * SECOND);
    expect(world.cause).toMatchObject({ reason: 'PodStuckTerminating', stuck: true });
    expect(world.worker(1).metadata.deletionGracePeriodSeconds).toBeUndefined();
    world.wait(20 * MINUTE);
    expect(world.states.at(-1)).toBe(state);
    expect(world.worker(1).metadata.deletionGracePeriodSeconds).toBe(state === 'Failed' ? undefined : 0);
  });

  test('takes neither a suspension nor a scale-down for a disruption', () => {
    const world = running(version);
    world.edit({ mpiReplicaSpecs: { Worker: { replicas: 1 } } });
    world.edit({ runPolicy: { suspend: true } });
    world.edit({ runPolicy: { suspend: false } });
    expect([world.attempts(), world.numbers(), world.states.at(-1)]).toEqual([[], ['1', '1'], 'Running']);
  });

  test('is left alone if it is elastic and outlives the worker', () => {
    const launcher = { container: { command: ['horovodrun', '--host-discovery-script', 'x'] } };
    const world = running(version, BUDGET, { launcher, runPolicy: { backoffLimit: 0 } });
    const { uid } = world.launcher.metadata;
    world.delete(world.worker(1));
    world.wait(10 * MINUTE);
    expect(world.launcher.metadata.uid).toBe(uid);
    world.strike(world.launcher, pod.exits(1));
    world.wait(5 * SECOND);
    expect(world.verdicts()[0][0]).toBe('failed');
  });

  test('restarts no pod when it is given to a job that runs', () => {
    const world = running(version, {});
    world.patch(world.job, { metadata: { annotations: BUDGET } });
    expect([world.writes('delete'), world.launcherJob?.spec.backoffLimit ?? 6]).toEqual([[], 6]);
    world.strike(world.worker(0), pod.endedByKubelet(true));
    expect(world.numbers()).toEqual(['2', '2', '2']);
  });
});

describe.each(VERSIONS)('a %s job with a hang timeout', (version) => {
  const TIMEOUT = { 'muster.dev/hang-timeout': '10m' };

  test('is retried as a failure once its output has stopped for that long, and is stopped in the end', () => {
    let lastLine = 1;
    const log = ({ end }) => ({ ok: true, value: end ? 'step 7' : String(lastLine) });
    const world = running(version, TIMEOUT, { runPolicy: { backoffLimit: 1 } }, { log });
    for (; lastLine < 4; lastLine++) world.wait(8 * MINUTE);
    expect(world.attempts()).toEqual([]);
    world.wait(10 * MINUTE);
    expect(world.attempts()).toMatchObject([
      { outcome: 'failed', verdict: { reason: 'Hung' }, logs: [{ text: 'step 7' }] },
    ]);
    expect(world.numbers()).toEqual(['2', '2', '2']);
    world.wait(11 * MINUTE);
    expect([world.condition('Failed').reason, world.launcher]).toEqual(['Hung', undefined]);
  });

  test('never takes a log that cannot be read for silence', () => {
    const world = running(version, TIMEOUT, {}, { log: () => ({ ok: false, error: 'forbidden' }) });
    world.wait(60 * MINUTE);
    expect([world.attempts(), world.events('HangCheckFailed').length]).toEqual([[], 1]);
  });
});

describe.each(VERSIONS)('a %s job that asks for nothing', (version) => {
  test('fails of an eviction as ever, and its history says why', () => {
    const world = running(version, {});
    world.strike(world.worker(1), pod.endedByKubelet(true));
    expect(world.condition('Failed').reason).toBe('MPIJobEvicted');
    expect(world.verdicts()).toEqual([['failed', 'infrastructure', 'NodeFailed']]);
    expect(Object.keys(world.get(configMaps, AVOIDED_NODES).data)).toEqual(['node-worker-1']);
  });

  test("has its verdict corrected when a worker's node turns out to have died first", () => {
    const world = running(version, {}, { launcher: { restartPolicy: 'Never' } });
    world.finish(1, { settle: false });
    world.strike(world.launcher, (_, now) => pod.exits(1)({ status: world.worker(0).status }, now));
    expect(world.verdicts()).toEqual([['failed', 'application', 'Exited']]);
    world.wait(40 * SECOND);
    world.strike(world.worker(0), pod.onDeadNode);
    expect(world.verdicts()).toEqual([['failed', 'infrastructure', 'NodeLost']]);
  });

  test('lists each run that the kubelet restarted once, and only the last ten, with three logs', () => {
    const world = running(version, {}, {}, { log: () => ({ ok: true, value: 'x'.repeat(50_000) }) });
    for (let restartCount = 1; restartCount <= 12; restartCount++) {
      world.wait(SECOND);
      world.strike(world.launcher, (launcher, now) => {
        const [status] = launcher.status.containerStatuses;
        const lastState = pod.exits(2)(launcher, now).status.containerStatuses[0].state;
        return { status: { containerStatuses: [{ ...status, restartCount, lastState }] } };
      });
    }
    expect(world.attempts().map(({ number }) => number)).toEqual([3, 4, 5, 6, 7, 8, 9, 10, 11, 12]);
    expect(world.attempts().filter(({ logs }) => logs)).toHaveLength(3);
    expect(world.job.metadata.annotations[HISTORY.key].length).toBeLessThan(20_000);
    expect([world.writes('delete'), world.noise()]).toEqual([[], []]);
  });

  test('queues again, with no attempt counted, when the scheduler fails its unstarted pods', () => {
    const world = running(version, {}, { runPolicy: { backoffLimit: 0 } });
    const timedOut = () => ({ status: { phase: 'Failed', reason: 'ResourceReservationTimeout' } });
    for (const each of world.sim.store.list(pods)) world.unseen(each, timedOut);
    world.settle();
    expect([world.attempts(), world.states.at(-1), world.writes('create').length > 3]).toEqual([
      [],
      'Running',
      true,
    ]);
  });
});

test.each([
  ['muster.dev/disruption-retries', '-1'],
  ['muster.dev/hang-timeout', '600'],
  ['muster.dev/hang-timeout', '1s'],
  ['muster.dev/force-delete-after', 'true'],
])('%s: "%s" is refused by name', (key, value) => {
  const { cause, podNames } = simulateMpi(mpiJob('v2beta1', { metadata: { annotations: { [key]: value } } }));
  expect([cause.problems.map(({ field }) => field), podNames]).toEqual([[`metadata.annotations.${key}`], []]);
});

test('a launcher Job that went unseen is not run again while the nodes have yet to answer', () => {
  let answer = { ok: true, value: 'x' };
  const world = running('v2beta1', {}, {}, { log: () => answer });
  const { store } = world.sim;
  for (const gone of [world.launcher, ...store.list(jobs)]) store.delete(gone);
  answer = undefined;
  world.settle();
  expect([world.cause.reason, store.list(jobs)]).toEqual(['AttemptEnded', []]);
  answer = { ok: true, value: 'x' };
  world.settle();
  expect(world.condition('Failed').reason).toBe('LauncherLost');
});
