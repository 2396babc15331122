import fc from 'fast-check';
import { expect, test } from 'vitest';
import { roles } from '../../../src/api/core-kinds.ts';
import { MINUTE, SECOND, timestamp } from '../../../src/lib/time.ts';
import { summarize } from '../../../src/workloads/ray/cluster/status.ts';
import { namesOf, rayCluster, simulateCluster } from '../../support/ray-cluster.ts';
import { ON_SHARED, rayJob, simulatedJob } from '../../support/ray-job.ts';
import { expectAlways } from '../../support/seeded.ts';

const [DRIVERS, JOBS, SERVE] = ['/api/component_activities', '/api/jobs/', '/api/serve/applications/'];
const FINALIZER = 'ray.io/idle-termination-cleanup-finalizer';
const ok = (value) => ({ status: 200, body: JSON.stringify(value) });
const driver = (is_active, last_activity_at = null) => ({ driver: { is_active, last_activity_at } });
const IDLE_RAY = { [DRIVERS]: ok(driver('INACTIVE')), [JOBS]: ok([]), [SERVE]: ok({ applications: {} }) };

/** A cluster with a timeout of ten minutes, whose stand-in Ray is idle unless `says` changes a reply. */
function idleCluster(options = {}, spec = {}) {
  let replies = IDLE_RAY;
  const asked = [];
  const reply = (probe) => {
    asked.push(probe);
    if (replies[probe.path] instanceof Error) throw replies[probe.path];
    return replies[probe.path];
  };
  const idleTerminationOptions = { timeoutSeconds: 600, ...options };
  const world = simulateCluster(rayCluster({ idleTerminationOptions, ...spec }), { reply });
  const says = (changes = {}) => {
    replies = { ...IDLE_RAY, ...changes };
    world.sim.settle();
  };
  return Object.assign(world, { says, asked });
}

test('a cluster of a fixed size is suspended when its time is up, and resumes with the whole time again', () => {
  const world = idleCluster();
  expect(world.condition('Idle')).toMatchObject({
    status: 'True',
    lastTransitionTime: timestamp(world.sim.now),
  });
  expect(world.writesAfterRestart()).toEqual([]);
  world.sim.advance(9 * MINUTE - 1);
  expect(world.pods()).toHaveLength(3);
  world.sim.advance(1);
  expect([world.cluster.spec.idleSuspend, world.pods(), world.condition('Idle')]).toEqual([
    true,
    [],
    undefined,
  ]);
  expect(world.condition('RayClusterSuspended')).toMatchObject({
    status: 'True',
    reason: 'RayClusterIdleSuspended',
  });
  expect(summarize(world.cluster)).toMatchObject({ state: 'Suspended', wantedPods: 0 });
  expect(world.events('IdleTimeout')).toHaveLength(1);

  world.sim.advance(60 * MINUTE);
  world.edit((spec) => (spec.idleSuspend = false));
  world.sim.advance(10 * MINUTE - 1);
  expect(world.pods()).toHaveLength(3);
});

test('the policy Delete deletes it, and lets the autoscaler do so', () => {
  const world = idleCluster({ policy: 'Delete' }, { enableInTreeAutoscaling: true });
  expect(world.get(roles, 'demo').rules.at(-1)).toMatchObject({
    resourceNames: ['demo'],
    verbs: ['get', 'patch', 'delete'],
  });
  world.sim.advance(10 * MINUTE);
  expect([world.cluster, world.events('DeletedIdleRayCluster').length]).toEqual([undefined, 1]);
});

const NOT_IDLE = [
  ['DriverConnected', { [DRIVERS]: ok(driver('ACTIVE')) }],
  ['HookActive', { [DRIVERS]: ok({ ...driver('INACTIVE'), notebook: { is_active: 'ACTIVE' } }) }],
  ['JobNotFinished', { [JOBS]: ok([{ submission_id: 'a', status: 'PENDING' }]) }],
  ['JobNotFinished', { [JOBS]: ok([{ submission_id: 'a', status: 'A_NEW_STATE' }]) }],
  ['ServeApplications', { [SERVE]: ok({ applications: { model: {} } }) }],
  ['IdleCheckFailed', { [DRIVERS]: ok(driver('ERROR')) }],
  ...[DRIVERS, JOBS, SERVE].flatMap((path) =>
    [
      new Error('timed out'),
      { status: 404, body: '' },
      { status: 501, body: '' },
      { status: 200, body: '<html>' },
      ok({}),
    ].map((reply) => ['IdleCheckFailed', { [path]: reply }]),
  ),
];

test.for(NOT_IDLE)('%s at the last moment starts the time again (%#)', ([reason, replies]) => {
  const world = idleCluster({}, { groups: [] });
  world.sim.advance(10 * MINUTE - SECOND);
  world.says(replies);
  world.sim.advance(30 * MINUTE);
  world.says(replies);
  const fails = reason === 'IdleCheckFailed';
  expect(world.condition('Idle')).toMatchObject({ reason, status: fails ? 'Unknown' : 'False' });
  expect(world.events('IdleCheckFailed')).toHaveLength(Number(fails));
  world.says();
  world.sim.advance(10 * MINUTE - 1);
  expect(world.cluster.spec.idleSuspend).toBeUndefined();
  world.sim.advance(1);
  expect(world.cluster.spec.idleSuspend).toBe(true);
});

test('a Ray without Serve can be idle', () => {
  const world = idleCluster();
  world.says({ [SERVE]: { status: 501, body: 'Serve dependencies are not installed. Please run…' } });
  world.sim.advance(10 * MINUTE);
  expect(world.cluster.spec.idleSuspend).toBe(true);
});

test('answers from before the time was up are not enough', () => {
  const world = idleCluster();
  const { epoch } = world.asked.at(-1);
  world.says({ [SERVE]: undefined });
  world.sim.advance(60 * MINUTE);
  expect(world.pods()).toHaveLength(3);
  expect(world.asked.slice(-3).map((probe) => probe.epoch)).not.toContain(epoch);
});

test('what ran while the operator was away counts', () =>
  expectAlways(
    fc.property(fc.integer({ min: 1, max: 599_000 }), fc.boolean(), (ago, isJob) => {
      const world = idleCluster({}, { groups: [] });
      world.sim.restart();
      world.sim.now += 60 * MINUTE;
      const ended = world.sim.now - ago;
      world.says(
        isJob
          ? { [JOBS]: ok([{ submission_id: 'a', status: 'SUCCEEDED', end_time: ended }]) }
          : { [DRIVERS]: ok(driver('INACTIVE', ended / SECOND)) },
      );
      world.sim.advance(10 * MINUTE - ago - 1);
      expect(world.pods()).toHaveLength(1);
      world.sim.advance(SECOND + 1);
      expect(world.pods()).toEqual([]);
    }),
    15,
  ));

test('a RayJob that has yet to reach Ray counts, and one that comes too late is told', async () => {
  const world = idleCluster();
  const status = { jobDeploymentStatus: 'Initializing' };
  const manifest = rayJob({ clusterSelector: { 'ray.io/cluster': 'demo' } }, { namespace: 'default' });
  const job = world.sim.apply(manifest);
  world.patch(job, { status });
  world.sim.advance(60 * MINUTE);
  expect(world.condition('Idle')).toMatchObject({ status: 'False', reason: 'JobNotFinished' });
  world.patch(job, { status: { jobDeploymentStatus: 'Failed' } });
  world.sim.advance(10 * MINUTE);
  expect(world.pods()).toEqual([]);

  const late = await simulatedJob(ON_SHARED, { shared: { idleSuspend: true } });
  expect(late.cause).toMatchObject({ reason: 'RayClusterIdleSuspended', stuck: true });
});

test('a new head starts the time again', () => {
  const world = idleCluster();
  world.sim.advance(9 * MINUTE);
  world.delete(world.head);
  world.sim.advance(9 * MINUTE);
  expect(world.pods()).toHaveLength(3);
});

test('without the option Ray is not asked, and adding it restarts no pod', () => {
  const reply = () => expect.unreachable();
  const world = simulateCluster(rayCluster({ upgradeStrategy: { type: 'Recreate' } }), { reply });
  expect(world.condition('Idle')).toBeUndefined();
  const before = namesOf(world.pods());
  world.sim.assume.reply = undefined;
  world.edit((spec) => (spec.idleTerminationOptions = { timeoutSeconds: 60 }));
  expect([namesOf(world.pods()), world.writes('delete')]).toEqual([before, []]);
});

test('a cluster that KubeRay 1.8 suspended for idleness stays so', () => {
  const world = idleCluster({}, { idleSuspend: true });
  expect([world.writes('create'), world.status.state]).toEqual([[], 'suspended']);
});

test.for([{}, { gcsFaultToleranceOptions: { backend: 'rocksdb' } }, { groups: [{ groupName: 'invalid' }] }])(
  "the autoscaler's finalizer is released (%#)",
  (spec) => {
    const finalizers = [
      FINALIZER,
      ...(spec.gcsFaultToleranceOptions ? ['ray.io/gcs-ft-redis-cleanup-finalizer'] : []),
    ];
    const world = idleCluster({ policy: 'Delete' }, { ...spec, metadata: { finalizers } });
    world.delete(world.cluster);
    expect([world.cluster, world.writes('create', 'Job')]).toEqual([undefined, []]);
    expect(world.events('DeletedIdleRayCluster')).toHaveLength(1);
  },
);
