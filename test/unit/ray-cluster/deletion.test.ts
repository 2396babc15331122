import { execFileSync } from 'node:child_process';
import { describe, expect, test } from 'vitest';
import { jobs } from '../../../src/api/core-kinds.ts';
import { SECOND } from '../../../src/lib/time.ts';
import { folderWith } from '../../support/files.ts';
import { rayCluster, simulateCluster } from '../../support/ray-cluster.ts';

const FINALIZER = 'ray.io/gcs-ft-redis-cleanup-finalizer';

const faultTolerant = (more = {}, options = {}) =>
  simulateCluster(rayCluster({ gcsFaultToleranceOptions: { redisAddress: 'redis:6379' }, ...more }), options);
const jobOf = (world) => world.get(jobs, 'demo-redis-cleanup');
const finish = (world, type) =>
  world.patch(jobOf(world), { status: { conditions: [{ type, status: 'True' }] } });
const warnings = ({ sim }) => sim.events.filter(({ type }) => type === 'Warning').map(({ reason }) => reason);

describe('deleting a fault-tolerant cluster', () => {
  test('is prepared for by a finalizer, saved before any child', () => {
    const [first] = faultTolerant().sim.writes;
    expect(first).toMatchObject({ verb: 'commit', object: { metadata: { finalizers: [FINALIZER] } } });
    expect(
      faultTolerant({}, { settings: { redisCleanup: false } }).cluster.metadata.finalizers,
    ).toBeUndefined();
    expect(simulateCluster(rayCluster()).cluster.metadata.finalizers).toBeUndefined();
  });

  test('waits for the head to go, cleans Redis with a Job, and then lets go', () => {
    const world = faultTolerant({ enableInTreeAutoscaling: true, rayVersion: '2.54.0', authOptions: {} });
    const { uid } = world.cluster.metadata;
    const letGo = world.pin(world.head);
    world.delete(world.cluster);
    expect([world.pods(), jobOf(world)]).toEqual([[], undefined]);
    letGo();

    const { backoffLimit, template } = jobOf(world).spec;
    const [container, ...others] = template.spec.containers;
    expect([backoffLimit, template.spec.restartPolicy, others]).toEqual([0, 'Never', []]);
    expect(template.metadata.labels['ray.io/node-type']).toBe('redis-cleanup');
    expect(container.env).toContainEqual({ name: 'RAY_external_storage_namespace', value: uid });
    expect(JSON.stringify(container)).not.toMatch(/Probe|RAY_AUTH_TOKEN/);
    expect(container.env).toContainEqual({ name: 'RAY_AUTH_MODE', value: 'disabled' });
    finish(world, 'Complete');
    expect(world.sim.store.all()).toEqual([]);
    expect(warnings(world)).toEqual([]);
  });

  test.for(['Failed', 'FailureTarget'])(
    'ends with a warning when Redis is down and the Job has %s (kuberay#3388)',
    (type) => {
      const world = faultTolerant();
      world.delete(world.cluster);
      finish(world, type);
      expect([world.cluster, warnings(world)]).toEqual([undefined, ['RedisCleanupFailed']]);
    },
  );

  test.for([
    ['the Job never ends', undefined, 300, () => {}],
    ['the head never goes', '20', 20, (world) => world.pin(world.head)],
    [
      'pods cannot be deleted',
      'soon',
      300,
      (world) =>
        (world.sim.assume.refuse = ({ type }) =>
          type === 'delete' ? { problem: 'failed', message: 'no' } : undefined),
    ],
  ] as const)('ends at the deadline when %s (kuberay#3388)', ([, timeout, seconds, hinder]) => {
    const world = faultTolerant({ metadata: { annotations: { 'ray.io/gcs-ft-deletion-timeout': timeout } } });
    hinder(world);
    world.delete(world.cluster);
    world.sim.advance((seconds - 1) * SECOND);
    expect(world.cluster).toBeDefined();
    world.sim.advance(SECOND);
    expect(world.cluster).toBeUndefined();
    expect(warnings(world)).toContain('ForceDeletedStuckCluster');
  });

  test('still cleans up when the spec has become invalid', () => {
    const world = faultTolerant();
    world.edit((spec) => (spec.workerGroupSpecs[0].minReplicas = -1));
    world.delete(world.cluster);
    expect(jobOf(world)).toBeDefined();
  });

  test.for([
    ['fault tolerance was turned off', (spec) => delete spec.gcsFaultToleranceOptions],
    ['the head has no container', (spec) => (spec.headGroupSpec.template = {})],
  ] as const)('lets go at once when %s', ([, change]) => {
    const world = faultTolerant();
    world.edit(change);
    world.delete(world.cluster);
    expect([world.cluster, warnings(world)]).toEqual([undefined, ['RedisCleanupSkipped']]);
  });

  test('lets go at once when the clean-up was turned off', () => {
    const world = faultTolerant(
      { metadata: { finalizers: [FINALIZER] } },
      { settings: { redisCleanup: false } },
    );
    world.delete(world.cluster);
    expect([world.cluster, world.writes('create', 'Job')]).toEqual([undefined, []]);
  });

  test('leaves the pods and Redis alone when the pods are to be orphaned', () => {
    const world = faultTolerant();
    world.edit((_spec, metadata) => metadata.finalizers.push('orphan'));
    world.delete(world.cluster);
    expect(world.cluster.metadata.finalizers).toEqual(['orphan']);
    expect([world.pods().length, jobOf(world)]).toEqual([3, undefined]);
  });
});

test('the clean-up runs in an image that has only python3', () => {
  const world = faultTolerant();
  world.delete(world.cluster);
  const [{ command, args }] = jobOf(world).spec.template.spec.containers;
  const env = { PATH: folderWith({ python3: '#!/bin/sh\necho "$2"' }) };
  const script = execFileSync(command[0], [...command.slice(1), ...args], {
    env,
    encoding: 'utf8',
    stdio: ['ignore', 'pipe', 'pipe'],
  });
  expect(script).toContain('cleanup_redis_storage');
});
