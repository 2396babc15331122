import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { jobs } from '../../../src/api/core-kinds.ts';
import { isReady } from '../../../src/common/pods/state.ts';
import { timestamp } from '../../../src/lib/time.ts';
import { healthyStatus } from '../../../src/simulate/assumed-health.ts';
import { mpiJobs } from '../../../src/workloads/mpi/api.ts';
import { rayJobs } from '../../../src/workloads/ray/job/api.ts';
import { rayServices } from '../../../src/workloads/ray/service/api.ts';
import { DrainSimulation, keeping, unevictable } from '../../support/drains.ts';
import { reviewed } from '../../support/inspect.ts';
import { BY_ROLE, modelServing, namesOf, readyGroups, role, uidsOf } from '../../support/model-serving.ts';
import { mpiJob, VERSIONS } from '../../support/mpi.ts';
import { workerGroup } from '../../support/ray-cluster.ts';
import { ON_SHARED, rayCronJob, rayJob, sharedCluster } from '../../support/ray-job.ts';
import { rayService, useImage } from '../../support/ray-service.ts';
import { expectAlways } from '../../support/seeded.ts';

const serving = (least, { image = 'v1', ...spec } = {}) =>
  modelServing({
    metadata: keeping(least),
    replicas: 4,
    roles: [role('prefill', { image, workers: 0 }), role('decode', { image })],
    ...spec,
  });
const whole = (sim) => readyGroups(sim.pods, 3).length;
const evictAll = (sim) => namesOf(sim.pods.filter((pod) => sim.evict(pod)));

describe('a ModelServing', () => {
  test('lets one pod go for each group to spare, and then the rest of the groups that those broke', () => {
    const sim = new DrainSimulation(serving('2', { recoveryPolicy: 'None' }));
    sim.assume.starts = () => false;
    expect(
      ['llm-0-prefill', 'llm-1-prefill', 'llm-2-prefill'].map((name) => sim.evict(sim.pod(name))),
    ).toEqual([true, true, false]);
    sim.settle();
    expect(evictAll(sim).filter((name) => !/^llm-[01]-/.test(name))).toEqual([]);
    expect(sim.pod('llm-0-')).toBeUndefined();
    expect(whole(sim)).toBe(2);
  });

  test('no order of evictions, starts, rollouts and operator pauses takes a group that is needed', async () => {
    // The operator makes only so many of its writes, as if it were killed.
    const step = fc.record({ writes: fc.constantFrom(0, 1, 2, 3, 100), starts: fc.nat(9), evicts: fc.nat() });
    const steps = fc.array(step, { minLength: 30, maxLength: 30 });
    const policies = fc.constantFrom('None', 'RoleRecreate', 'ServingGroupRecreate');
    let evictions = 0;
    const property = fc.property(fc.constantFrom(1, 2, 3), policies, steps, (least, recoveryPolicy, all) => {
      const sim = new DrainSimulation(serving(`${least}`, { recoveryPolicy }));
      sim.assume.starts = () => false;
      for (const [index, { writes, starts, evicts }] of all.entries()) {
        sim.now += 1000;
        if (index === 8) sim.apply(serving(`${least}`, { recoveryPolicy, image: 'v2' }));
        sim.round(writes);
        for (const pod of sim.pods.filter((each) => !isReady(each)).slice(0, starts))
          sim.store.patch(pod, { status: healthyStatus(pod, sim.now) });
        const before = whole(sim);
        if (sim.evict(sim.pods[evicts % sim.pods.length]) && whole(sim) < before) evictions++;
        expect(whole(sim)).toBeGreaterThanOrEqual(least);
      }
    });
    await expectAlways(property, 8);
    expect(evictions).toBeGreaterThan(8);
  });

  test("a rollout's group is taken from those to spare before its first pod is deleted", () => {
    const sim = new DrainSimulation(serving('3'));
    const from = sim.writes.length;
    sim.assume.starts = () => false;
    sim.edit(serving('3', { image: 'v2' }));
    const writes = sim.writes.slice(from).filter(({ object }) => object.kind.startsWith('Pod'));
    expect(writes[0].object.spec.selector.matchExpressions[0].values).toEqual(['llm-3']);
    expect(evictAll(sim).filter((name) => !name.startsWith('llm-3-'))).toEqual([]);
  });

  test('while a rollout by role leaves no group whole, no ready pod can be evicted', () => {
    const spec = (image) => ({ ...BY_ROLE, roles: [role('prefill', { image, workers: 0 }), role('decode')] });
    const sim = new DrainSimulation(serving('1', spec('v1')));
    sim.assume.starts = () => false;
    sim.edit(serving('1', spec('v2')));
    expect(whole(sim)).toBe(0);
    expect(evictAll(sim).filter((name) => name.includes('decode'))).toEqual([]);
  });

  test('follows the annotation and the size without restarting a pod, and outlasts a mistyped value', () => {
    const sim = new DrainSimulation(modelServing({ replicas: 4, roles: [role('decode', { workers: 0 })] }));
    const before = uidsOf(sim.pods);
    const least = (value, replicas = 4) => {
      sim.edit(serving(value, { replicas, roles: [role('decode', { workers: 0 })] }));
      return sim.budgets.map(({ spec }) => spec.minAvailable);
    };
    expect(sim.budgets).toEqual([]);
    expect([least('60%'), least('two'), least('0'), least('9'), least(null)]).toEqual([
      [3],
      [3],
      [],
      [4],
      [],
    ]);
    expect(uidsOf(sim.pods)).toEqual(before);
    expect([least('3', 2), least('3', 0)]).toEqual([[2], []]);
  });

  test('runs although its budget is refused, and says so', () => {
    const sim = new DrainSimulation();
    sim.assume.refuse = ({ kind }) =>
      kind?.kind === 'PodDisruptionBudget' ? { problem: 'quota', message: 'exceeded quota' } : undefined;
    const manifest = serving('2');
    sim.edit(manifest);
    expect(whole(sim)).toBe(4);
    expect(sim.causeOf(sim.store.find(manifest)).message).toMatch(/PodDisruptionBudget llm-modelserving/);
  });
});

describe('a RayService', () => {
  const service = (least, cluster = {}) =>
    rayService({
      metadata: keeping(least),
      cluster: { workerGroupSpecs: [workerGroup('small', 3)], ...cluster },
    });

  test('keeps its workers, and a head that it cannot do without', () => {
    const sim = new DrainSimulation(service('2'));
    expect(evictAll(sim)).toEqual([expect.stringContaining('small')]);
    const tolerant = new DrainSimulation(
      service('2', { gcsFaultToleranceOptions: { redisAddress: 'redis:6379' } }),
    );
    expect(evictAll(tolerant)).toEqual([expect.stringContaining('head'), expect.stringContaining('small')]);
  });

  test('counts the hosts of one replica as one', () => {
    const sim = new DrainSimulation(
      service('2', { workerGroupSpecs: [{ ...workerGroup('tpu', 3), numOfHosts: 4 }] }),
    );
    expect(evictAll(sim)).toHaveLength(1);
    sim.assume.starts = () => false;
    sim.settle();
    evictAll(sim);
    expect(sim.pods.filter(isReady)).toHaveLength(1 + 2 * 4);
  });

  test('moves its budgets to the new cluster with the traffic, and an edit of the value needs no new cluster', () => {
    const sim = new DrainSimulation(service('2'));
    const status = () => sim.store.list(rayServices)[0].status;
    const active = () => status().activeServiceStatus.rayClusterName;
    const first = active();
    sim.edit(service('1'));
    expect(
      status().conditions.filter(({ type, status }) => type === 'SpecNotApplied' && status === 'True'),
    ).toEqual([]);
    const upgraded = service('1');
    useImage('ray:new')(upgraded.spec);
    sim.edit(upgraded);
    expect(active()).not.toBe(first);
    expect(namesOf(sim.budgets)).toEqual([`${active()}-head`, `${active()}-workers`]);
  });
});

describe('a job', () => {
  const KARPENTER = 'karpenter.sh/do-not-disrupt';
  const SAFE = 'cluster-autoscaler.kubernetes.io/safe-to-evict';
  const marks = (sim) =>
    sim.pods.map(({ metadata: { annotations } }) => [annotations?.[KARPENTER], annotations?.[SAFE]]);

  test.each([
    ...VERSIONS.map((version) => [version, (metadata) => mpiJob(version, { metadata })]),
    ['RayJob', (metadata) => rayJob({}, metadata)],
  ])('%s is protected and released while it runs, with no restart', (_, make) => {
    const sim = new DrainSimulation(make({ namespace: 'default' }));
    const before = uidsOf(sim.pods);
    sim.edit(make(unevictable()));
    expect(evictAll(sim)).toEqual([]);
    expect(marks(sim)).toEqual([0, 1, 2].map(() => ['true', 'false']));
    sim.edit(make(unevictable('ture')));
    expect(evictAll(sim)).toEqual([]);
    sim.edit(make(unevictable('false')));
    expect([sim.budgets, marks(sim).flat().filter(Boolean), uidsOf(sim.pods)]).toEqual([[], [], before]);
  });

  test('releases the pods that outlive it, and leaves what their template set', () => {
    const worker = { template: { metadata: { annotations: { [SAFE]: 'false' } } } };
    const sim = new DrainSimulation(
      mpiJob('v2beta1', { metadata: unevictable(), worker, runPolicy: { cleanPodPolicy: 'None' } }),
    );
    sim.store.patch(sim.pod('launcher'), { status: { phase: 'Failed' } });
    sim.store.patch(sim.store.list(jobs)[0], {
      status: { conditions: [{ type: 'Failed', status: 'True' }] },
    });
    sim.settle();
    sim.advance(60_000);
    expect(sim.store.list(mpiJobs)[0].status.completionTime).toBeDefined();
    expect(sim.budgets).toEqual([]);
    expect(marks(sim).slice(0, 2)).toEqual([0, 1].map(() => [undefined, 'false']));
  });

  test('does not hold up the repair of a dead node', () => {
    const sim = new DrainSimulation(mpiJob('v2beta1', { metadata: unevictable() }));
    const conditions = [{ type: 'Ready', status: 'False', lastTransitionTime: timestamp(sim.now) }];
    sim.store.patch(sim.pod('worker-1'), { status: { conditions } });
    sim.settle();
    expect(evictAll(sim)).toEqual(['pi-worker-1']);
  });

  test('has no budget while it is suspended', () => {
    const sim = new DrainSimulation(rayJob({ shutdownAfterJobFinishes: true }, unevictable()));
    expect(sim.budgets).toHaveLength(1);
    sim.edit(rayJob({ shutdownAfterJobFinishes: true, suspend: true }, unevictable()));
    expect(sim.budgets).toEqual([]);
  });

  test('gets the annotation from its RayCronJob', () => {
    const sim = new DrainSimulation(rayCronJob({ jobTemplate: rayJob().spec }, unevictable()));
    sim.advance(61 * 60_000);
    expect(namesOf(sim.budgets)).toEqual([`${sim.store.list(rayJobs)[0].metadata.name}-rayjob`]);
  });
});

test.each([
  [
    serving('1.5'),
    'min-available',
    'must be a whole number or a percentage, such as "2" or "50%", not "1.5"',
  ],
  [serving('101%'), 'min-available', 'not "101%"'],
  [rayService({ metadata: keeping('-1') }), 'min-available', 'not "-1"'],
  [rayService({ metadata: unevictable() }), 'do-not-evict', 'is for a job; use muster.dev/min-available'],
  [mpiJob('v1', { metadata: unevictable('yes') }), 'do-not-evict', 'must be "true" or "false", not "yes"'],
  [mpiJob('v2beta1', { metadata: keeping('1') }), 'min-available', 'use muster.dev/do-not-evict'],
  [rayJob(ON_SHARED, unevictable()), 'do-not-evict', 'cannot protect the shared cluster'],
  [rayCronJob({ jobTemplate: rayJob().spec }, unevictable('')), 'do-not-evict', 'not ""'],
  [rayCronJob({}, unevictable()), 'do-not-evict', 'cannot protect the shared cluster'],
  [{ ...sharedCluster(), metadata: { name: 'shared', ...unevictable() } }, 'do-not-evict', 'is for a job'],
])('check names a bad annotation: %#', async (manifest, key, message) => {
  const { problems } = await reviewed([manifest]);
  expect(problems).toMatchObject([
    { severity: 'error', field: expect.stringContaining(key), message: expect.stringContaining(message) },
  ]);
});

test('check warns of a budget that would block every drain', async () => {
  const warnings = async (manifest) => (await reviewed([manifest])).problems.map(({ message }) => message);
  expect(await warnings(serving('3'))).toEqual([]);
  expect(await warnings(serving('100%'))).toEqual([expect.stringContaining('a drain can evict none')]);
});
