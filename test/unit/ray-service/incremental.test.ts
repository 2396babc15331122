import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { services } from '../../../src/api/core-kinds.ts';
import { SECOND } from '../../../src/lib/time.ts';
import { gateways, httpRoutes } from '../../../src/workloads/ray/service/api.ts';
import { summarize } from '../../../src/workloads/ray/service/status.ts';
import { incrementalService, rayService, simulateService, useImage } from '../../support/ray-service.ts';
import { expectAlways } from '../../support/seeded.ts';

const capacityOf = (world, cluster) => world.serve(cluster)?.config?.target_capacity ?? 0;
const pathsOf = (world, cluster) =>
  new Set(world.serve(cluster).accepted.map(({ applications }) => applications[0].import_path));

/** Each state that the first two clusters and the route go through, as `capacity/traffic capacity/traffic`. */
function history(world, seconds) {
  const clusters = [world.active, world.pending];
  const states = [];
  for (let elapsed = 0; elapsed <= seconds; elapsed++, world.sim.now += SECOND) {
    do {
      const state = clusters
        .map((each) => `${capacityOf(world, each)}/${world.weights[each] ?? '-'}`)
        .join(' ');
      if (state !== states.at(-1)?.state) states.push({ state, elapsed });
    } while (world.sim.round());
  }
  return states.map(({ state, elapsed }) => `${elapsed}s ${state}`);
}

/** The new cluster has half of the capacity and a quarter of the traffic. */
function begun(options?) {
  const world = simulateService(incrementalService(options));
  world.edit(useImage('ray:2', 'model:v2'));
  return world;
}

describe('a service that upgrades incrementally', () => {
  test("is reached through a Gateway and its cluster's own Service, and is quiet", () => {
    const world = simulateService(incrementalService());
    expect(world.get(gateways, 'demo-gateway').spec).toMatchObject({
      gatewayClassName: 'test',
      listeners: [{ name: 'http', port: 80 }],
    });
    expect(world.get(httpRoutes, 'demo-httproute').spec.rules).toMatchObject([
      {
        matches: [{ path: { value: '/' } }],
        backendRefs: [{ name: `${world.active}-serve-svc`, port: 8000, weight: 100 }],
      },
    ]);
    expect(world.get(services, `${world.active}-serve-svc`).metadata).toMatchObject({
      ownerReferences: [{ kind: 'RayCluster', name: world.active }],
      labels: { 'ray.io/originated-from-cr-name': world.active },
    });
    expect(world.selected).toBeUndefined();
    expect(capacityOf(world, world.active)).toBe(100);
    expect(world.status).toMatchObject({
      serviceStatus: 'Running',
      activeServiceStatus: { targetCapacity: 100, trafficRoutedPercent: 100 },
    });
    expect(world.cause).toBeUndefined();
    expect(world.writesAfterRestart()).toEqual([]);
  });

  test("can use somebody else's Gateway, and waits for that to accept the route", () => {
    const gatewayRef = { name: 'shared', namespace: 'edge', sectionName: 'https' };
    const world = simulateService(incrementalService());
    world.gatewayWorks = false;
    world.edit(
      ({ upgradeStrategy: { clusterUpgradeOptions: options } }) => (options.gatewayRef = gatewayRef),
    );
    expect(world.cause.message).toContain('gatewayRef: cannot be combined with gatewayClassName');
    world.edit(({ upgradeStrategy: { clusterUpgradeOptions: options } }) => delete options.gatewayClassName);
    expect(world.get(httpRoutes, 'demo-httproute').spec.parentRefs).toMatchObject([gatewayRef]);
    expect(world.cause).toMatchObject({
      reason: 'GatewayNotReady',
      next: expect.stringContaining('edge/shared'),
    });
    expect(world.sim.store.list(gateways)).toHaveLength(1);

    world.gatewayWorks = true;
    world.edit(useImage('ray:2', 'model:v2'));
    const { pending } = world;
    world.sim.advance(300 * SECOND);
    expect([world.weights, world.sim.store.list(gateways)]).toEqual([{ [pending]: 100 }, []]);
    expect(world.writesAfterRestart()).toEqual([]);
  });

  test('has drift of its Gateway and its route reverted, additions included', () => {
    const world = simulateService(incrementalService());
    const both = () => [world.get(gateways, 'demo-gateway'), world.get(httpRoutes, 'demo-httproute')];
    const [gateway, route] = both();
    world.patch(gateway, { spec: { listeners: [{ ...gateway.spec.listeners[0], hostname: 'a.example' }] } });
    world.patch(route, { spec: { hostnames: ['a.example'], rules: [] } });
    expect(both().map(({ spec }) => spec)).toEqual([gateway.spec, route.spec]);
  });

  test('raises capacity, moves traffic, and only then lowers the old capacity', () => {
    const world = begun();
    const { active: old, pending: fresh } = world;
    expect(world.cluster(fresh).spec.workerGroupSpecs[0].replicas).toBe(0);
    expect(world.status.numServeEndpoints).toBe(3);
    expect(summarize(world.service)).toMatchObject({ state: 'Upgrading', rollout: `25% on ${fresh}` });
    expect(history(world, 40)).toEqual([
      '0s 100/75 50/25',
      '10s 100/50 50/50',
      '15s 50/50 50/50',
      '15s 50/50 100/50',
      '20s 50/25 100/75',
      '30s 50/0 100/100',
      '35s 0/0 100/100',
      '35s 0/- 100/100',
    ]);
    expect(world.active).toBe(fresh);
    expect(world.get(services, 'demo-head-svc').spec.selector['ray.io/cluster']).toBe(fresh);
    expect(pathsOf(world, old)).toEqual(new Set(['model:v1']));
    expect(world.events('UpdatedServeTargetCapacity')).not.toEqual([]);
    world.sim.advance(60 * SECOND);
    expect(world.clusters).toEqual([fresh]);
  });

  test('finishes by its own timers', () => {
    const world = begun();
    const fresh = world.pending;
    world.sim.advance(35 * SECOND);
    expect(world.active).toBe(fresh);
  });

  test('moves no traffic to replicas that are still starting', () => {
    const world = begun();
    world.sim.advance(14 * SECOND);
    const serve = world.serve(world.pending);
    const { intercept } = serve;
    serve.intercept = (request) => {
      serve.slow ||= request.method === 'PUT';
      return intercept(request);
    };
    world.sim.advance(600 * SECOND);
    expect([capacityOf(world, world.pending), world.weights[world.pending]]).toEqual([100, 50]);
  });

  test('never gives a broken application traffic, nor takes capacity from the old one', () => {
    const world = simulateService(incrementalService());
    world.edit(useImage('ray:2', 'broken:app'));
    world.sim.advance(600 * SECOND);
    expect([world.weights[world.pending], capacityOf(world, world.active)]).toEqual([0, 100]);
    expect(world.condition('Stalled').reason).toBe('ApplicationFailed');
  });

  test('waits for a gateway controller, says when there seems to be none, and can be reverted without one', () => {
    const world = simulateService(incrementalService(), { before: (each) => (each.gatewayWorks = false) });
    world.edit(useImage('ray:2'));
    world.sim.advance(60 * SECOND);
    expect(world.condition('Stalled').message).toBe('Gateway demo-gateway is not Accepted');
    expect(capacityOf(world, world.pending)).toBe(0);
    world.edit(useImage('ray:1'));
    expect(world.pending).toBeUndefined();
  });

  test('keeps the old capacity until the gateway has taken the new weights', () => {
    const world = begun();
    world.gatewayWorks = false;
    world.sim.advance(600 * SECOND);
    expect([capacityOf(world, world.active), world.weights[world.active]]).toEqual([100, 50]);
    world.gatewayWorks = true;
    expect(history(world, 5).slice(0, 2)).toEqual(['0s 100/50 50/50', '5s 50/50 50/50']);
  });

  test('gives all traffic back at once when the pending cluster is deleted', () => {
    const world = begun();
    world.newHeads = { slow: true };
    world.delete(world.cluster(world.pending));
    expect(world.weights).toEqual({ [world.active]: 100, [world.pending]: 0 });
  });

  test('keeps the serve Service of its earlier strategy working, and drops the Gateway on going back', () => {
    const world = simulateService(rayService({ cluster: { enableInTreeAutoscaling: true } }));
    world.edit((spec) => (spec.upgradeStrategy = incrementalService().spec.upgradeStrategy));
    world.edit(useImage('ray:2'));
    world.sim.advance(120 * SECOND);
    expect(world.clusters).toEqual([world.selected]);
    world.edit((spec) => delete spec.upgradeStrategy);
    expect([...world.sim.store.list(gateways), ...world.sim.store.list(httpRoutes)]).toEqual([]);
  });
});

describe('a rollback', () => {
  function halfWay() {
    const world = begun();
    world.sim.advance(15 * SECOND);
    return world;
  }

  test('runs the steps in reverse, and drops the pending cluster', () => {
    const world = halfWay();
    const { active: old, pending: fresh } = world;
    world.edit(useImage('ray:1', 'model:v1'));
    expect(world.condition('RollbackInProgress')).toMatchObject({
      status: 'True',
      reason: 'DesiredClusterSpecChanged',
    });
    expect(history(world, 30)).toEqual([
      '0s 100/50 50/50',
      '5s 100/75 50/25',
      '15s 100/100 50/0',
      '20s 100/100 0/0',
      '20s 100/100 0/-',
    ]);
    expect([world.active, world.pending, world.condition('RollbackInProgress')]).toEqual([
      old,
      undefined,
      undefined,
    ]);
    expect(pathsOf(world, fresh)).toEqual(new Set(['model:v2']));
  });

  test('is cancelled by going back to the pending spec', () => {
    const world = halfWay();
    const fresh = world.pending;
    world.edit(useImage('ray:1', 'model:v1'));
    world.sim.advance(5 * SECOND);
    world.edit(useImage('ray:2', 'model:v2'));
    expect(world.condition('RollbackInProgress')).toBeUndefined();
    world.sim.advance(120 * SECOND);
    expect(world.clusters).toEqual([fresh]);
  });

  test('comes before the rollout of a third spec, whose config the first two never get', () => {
    const world = halfWay();
    const earlier = [world.active, world.pending];
    world.edit(useImage('ray:3', 'model:v3'));
    expect(world.clusters).toEqual(earlier);
    world.sim.advance(40 * SECOND);
    expect(earlier.map((cluster) => [...pathsOf(world, cluster)])).toEqual([['model:v1'], ['model:v2']]);
    world.sim.advance(120 * SECOND);
    expect(world.clusters).toEqual([world.active]);
    expect(world.head(world.active).spec.containers[0].image).toBe('ray:3');
  });

  test('does not wait for a pending cluster whose head is down', () => {
    const world = halfWay();
    world.sim.assume.starts = () => false;
    world.delete(world.head(world.pending));
    world.edit(useImage('ray:1', 'model:v1'));
    world.sim.advance(20 * SECOND);
    expect(world.weights).toEqual({ [world.active]: 100 });
  });

  test('with no traffic to move does not wait for an active cluster that is down', () => {
    const world = simulateService(incrementalService());
    world.edit(useImage('ray:2', 'broken:app'));
    const old = world.active;
    world.sim.assume.starts = ({ metadata }) => metadata.labels['ray.io/cluster'] !== old;
    world.delete(world.head(old));
    world.edit(useImage('ray:3', 'model:v3'));
    world.sim.advance(180 * SECOND);
    expect(world.head(world.active).spec.containers[0].image).toBe('ray:3');
  });

  test('is impossible once the active cluster is gone, so the spec gets a new one', () => {
    const world = halfWay();
    world.edit(useImage('ray:1', 'model:v1'));
    world.delete(world.cluster(world.active));
    expect(world.events('RollbackImpossible')).toHaveLength(1);
    expect(world.weights).toEqual({ [world.active]: 100 });
    expect(world.head(world.active).spec.containers[0].image).toBe('ray:1');
  });
});

test('no cluster has more traffic than capacity, nor both more than the surge, whatever the edits and crashes', () => {
  const pace = fc.integer({ min: 20, max: 100 }).chain((surge) =>
    fc.record({
      maxSurgePercent: fc.constant(surge),
      stepSizePercent: fc.integer({ min: 15, max: surge }),
    }),
  );
  const edit = fc.record({
    version: fc.constantFrom(1, 2, 3),
    writes: fc.array(fc.integer({ min: 1, max: 6 }), { minLength: 20, maxLength: 80, size: 'max' }),
  });
  return expectAlways(
    fc.property(pace, fc.array(edit, { minLength: 1, maxLength: 3 }), (options, edits) => {
      const world = simulateService(incrementalService(options));
      for (const { version, writes } of edits) {
        world.edit(useImage(`ray:${version}`, `model:v${version}`), { settle: false });
        for (const limit of writes) {
          world.sim.round(limit);
          if (limit === 1) world.sim.restart();
          world.sim.now += 4 * SECOND;
          const routed = Object.entries(world.weights);
          for (const [cluster, weight] of routed)
            expect(capacityOf(world, cluster)).toBeGreaterThanOrEqual(weight);
          const total = routed.reduce((sum, [cluster]) => sum + capacityOf(world, cluster), 0);
          expect(total).toBeLessThanOrEqual(100 + options.maxSurgePercent);
        }
      }
      world.sim.settle();
      world.sim.advance(600 * SECOND);
      expect(world.clusters).toEqual([world.active]);
      expect(world.weights).toEqual({ [world.active]: 100 });
      expect(pathsOf(world, world.active)).toEqual(new Set([`model:v${edits.at(-1).version}`]));
    }),
    5,
  );
});
