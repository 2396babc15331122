import { describe, expect, test } from 'vitest';
import { services } from '../../../src/api/core-kinds.ts';
import { SECOND } from '../../../src/lib/time.ts';
import { summarize } from '../../../src/workloads/ray/service/status.ts';
import { rayTemplate } from '../../support/ray-cluster.ts';
import {
  incrementalService,
  rayService,
  serveConfig,
  simulateService,
  useImage,
} from '../../support/ray-service.ts';

const suspend = (value) => (spec) => (spec.suspend = value);
const reasonsOf = (world) =>
  Object.fromEntries(
    world.status.conditions.map(({ type, status, reason }) => [type, `${status} ${reason}`]),
  );
const kindsIn = (world) => world.sim.store.all().map(({ kind }) => kind);
const withTimeout = (timeout) =>
  rayService({ metadata: { annotations: { 'ray.io/initializing-timeout': timeout } } });
const withPorts = (ports, more = {}) =>
  rayService({ cluster: { headGroupSpec: { template: rayTemplate({ ports }) } }, ...more });

describe('the Services', () => {
  const serveService = (world) => world.get(services, 'demo-serve-svc');

  test.for([
    ['8000 by default', undefined, [], [['serve', 8000]]],
    [
      "the head's serve ports",
      [
        ['serve', 81],
        ['serve-grpc', 82],
        ['dashboard', 83],
      ],
      [],
      [
        ['serve', 81],
        ['serve-grpc', 82],
      ],
    ],
    [
      'a namesake in serveService',
      [['serve', 81]],
      [
        ['serve', 80],
        ['other', 1],
      ],
      [['serve', 80]],
    ],
    ["serveService's, if the head has none", [['dashboard', 83]], [['http', 80]], [['http', 80]]],
  ])('have as serve ports %s', ([, declared, given, expected]) => {
    const ports = declared?.map(([name, containerPort]) => ({ name, containerPort }));
    const base = { spec: { ports: given.map(([name, port]) => ({ name, port })) } };
    const port = ports?.find(({ name }) => name === 'serve')?.containerPort ?? 8000;
    const serveConfigV2 = `${serveConfig()}http_options: { port: ${port} }`;
    const world = simulateService(withPorts(ports, { serveService: base, serveConfigV2 }));
    expect(serveService(world).spec.ports.map(({ name, port }) => [name, port])).toEqual(expected);
    expect(world.condition('SpecNotApplied')?.message).toBe(
      given.length > 1 ? 'spec.serveService.spec.ports[1] is left out; name it serve to use it' : undefined,
    );
  });

  test('follow an edit of serveService at once, and keep what others set', () => {
    const base = {
      metadata: { labels: { a: '1' } },
      spec: { type: 'LoadBalancer', loadBalancerIP: '192.0.2.1' },
    };
    const world = simulateService(rayService({ serveService: base }));
    const { clusterIP } = serveService(world).spec;
    world.patch(serveService(world), {
      metadata: { labels: { theirs: 'x' } },
      spec: { loadBalancerSourceRanges: ['192.0.2.0/24'] },
    });
    world.edit(
      (spec) => (spec.serveService = { metadata: { labels: { b: '2' } }, spec: { type: 'LoadBalancer' } }),
    );
    const { metadata, spec } = serveService(world);
    expect([metadata.labels.a, metadata.labels.b, metadata.labels.theirs]).toEqual([undefined, '2', 'x']);
    expect(spec).toMatchObject({ clusterIP, loadBalancerSourceRanges: ['192.0.2.0/24'] });
    expect(spec.loadBalancerIP).toBeUndefined();
  });

  test('are repaired while an application is unhealthy', () => {
    const world = simulateService(rayService());
    world.edit((spec) => (spec.serveConfigV2 = serveConfig('broken:app')));
    world.delete(world.get(services, 'demo-head-svc'));
    world.patch(serveService(world), { spec: { selector: { 'ray.io/cluster': 'other' } } });
    expect([world.selected, world.get(services, 'demo-head-svc').spec.clusterIP]).toEqual([
      world.active,
      'None',
    ]);
  });

  test('keep a former name working', () => {
    const world = simulateService(rayService());
    world.edit((spec) => (spec.serveService = { metadata: { name: 'front' } }));
    world.edit(useImage('ray:2'));
    expect([world.selected, world.get(services, 'front').spec.selector['ray.io/cluster']]).toEqual([
      world.active,
      world.active,
    ]);
  });

  test('replace a headless head Service when an upgrade needs one with an address', () => {
    const world = simulateService(rayService());
    world.edit((spec) => (spec.rayClusterConfig.headGroupSpec.serviceType = 'NodePort'));
    expect(world.get(services, 'demo-head-svc').spec).toMatchObject({
      type: 'NodePort',
      clusterIP: expect.stringMatching(/^10\./),
    });
    expect(world.pending).toBeUndefined();
  });

  test("leave somebody else's Service of that name alone, and say so", () => {
    const theirs = {
      apiVersion: 'v1',
      kind: 'Service',
      metadata: { name: 'demo-serve-svc', namespace: 'default' },
      spec: { selector: { app: 'x' } },
    };
    const world = simulateService(rayService(), { before: ({ sim }) => sim.apply(theirs) });
    expect(serveService(world).spec).toEqual(theirs.spec);
    expect(world.condition('Stalled').reason).toBe('NameTaken');
  });
});

test.for([
  ['spec.serviceUnhealthySecondThreshold', rayService({ serviceUnhealthySecondThreshold: 900 })],
  ['spec.serveService', incrementalService({}, { serveService: { spec: { type: 'NodePort' } } })],
])('%s is said to have no effect where it has none', ([field, manifest]) => {
  const world = simulateService(manifest);
  expect(world.condition('SpecNotApplied')).toMatchObject({
    reason: 'FieldsIgnored',
    message: expect.stringContaining(field),
  });
  expect(world.status.serviceStatus).toBe('Running');
});

describe('suspend', () => {
  test.for([
    ['at once', rayService()],
    ['incrementally', incrementalService()],
  ])('deletes all that a service upgrading %s owns, and resuming starts from scratch', ([, manifest]) => {
    const world = simulateService(manifest);
    world.edit(useImage('ray:2', 'broken:app'));
    world.edit(suspend(true));
    expect(kindsIn(world)).toEqual(['RayService']);
    expect(reasonsOf(world)).toEqual({
      Ready: 'False SuspendComplete',
      UpgradeInProgress: 'False SuspendComplete',
      RollbackInProgress: 'False SuspendComplete',
      Suspending: 'False SuspendComplete',
      Suspended: 'True SuspendComplete',
    });
    expect([world.active, world.pending, summarize(world.service).state]).toEqual([
      undefined,
      undefined,
      'Suspended',
    ]);
    expect(world.writesAfterRestart()).toEqual([]);

    world.edit((spec) => Object.assign(spec, { suspend: false, serveConfigV2: serveConfig() }));
    expect(reasonsOf(world)).toMatchObject({
      Ready: 'True NonZeroServeEndpoints',
      Suspended: 'False RayServiceResumed',
    });
  });

  test('finishes even if it is unset meanwhile', () => {
    const world = simulateService(rayService());
    const old = world.active;
    world.edit(suspend(true), { settle: false });
    world.sim.round(1);
    expect(reasonsOf(world).Suspending).toBe('True SuspendRequested');
    world.edit(suspend(false));
    expect(world.clusters).toEqual([world.active]);
    expect(world.active).not.toBe(old);
  });
});

describe('the initializing timeout', () => {
  const stalled = { starts: () => false };

  test.for(['90', '1m30s'])(
    'of %s gives up for good, until the service is suspended and resumed',
    (timeout) => {
      const world = simulateService(withTimeout(timeout), stalled);
      world.sim.advance(89 * SECOND);
      expect(reasonsOf(world).Ready).toBe('False Initializing');
      world.sim.advance(61 * SECOND);
      world.edit(useImage('ray:2'));
      expect(reasonsOf(world)).toMatchObject({
        Ready: 'False InitializingTimeout',
        Stalled: 'True RayServiceInitializingTimeout',
      });
      expect(world.condition('Ready').message).toMatch(
        /initializing-timeout: the head of RayCluster \S+ is not ready$/,
      );
      expect([world.clusters, summarize(world.service).outcome]).toEqual([[], 'failed']);

      world.edit(suspend(true));
      world.edit(suspend(false));
      world.sim.advance(89 * SECOND);
      expect([reasonsOf(world).Ready, world.clusters.length]).toEqual(['False Initializing', 1]);
    },
  );

  test('does not apply to an upgrade', () => {
    const world = simulateService(withTimeout('5'));
    world.edit(useImage('ray:2', 'broken:app'));
    world.sim.advance(600 * SECOND);
    expect([world.status.serviceStatus, world.clusters.length]).toEqual(['Running', 2]);
  });

  test('works on a CRD without conditions', () => {
    const world = simulateService(withTimeout('90'), {
      ...stalled,
      serves: ({ kind }, field) => kind !== 'Route' && !field,
    });
    world.sim.advance(150 * SECOND);
    expect([world.clusters, world.status.conditions, world.cause.reason]).toEqual([
      [],
      undefined,
      'RayServiceInitializingTimeout',
    ]);
    expect(world.writesAfterRestart()).toEqual([]);
  });
});

describe('deletion', () => {
  test("waits for the service's clusters, and spares one that only has its labels", () => {
    const world = simulateService(rayService());
    const { metadata, ...ours } = world.cluster(world.active);
    world.sim.apply({
      ...ours,
      metadata: { name: 'lookalike', namespace: 'default', labels: metadata.labels },
    });
    world.patch(world.cluster(world.active), { metadata: { finalizers: ['example.com/slow'] } });
    world.sim.advance(120 * SECOND);
    world.delete(world.service);
    expect(world.service.metadata.finalizers).toEqual(['ray.io/rayservice-finalizer']);
    expect(world.cluster(metadata.name).metadata.deletionTimestamp).toBeDefined();
    world.patch(world.cluster(metadata.name), { metadata: { finalizers: null } });
    expect([world.service, world.clusters]).toEqual([undefined, ['lookalike']]);
  });

  test('that orphans leaves the cluster', () => {
    const world = simulateService(rayService());
    world.patch(world.service, {
      metadata: { finalizers: [...world.service.metadata.finalizers, 'orphan'] },
    });
    world.delete(world.service);
    expect([world.service.metadata.finalizers, world.clusters.length]).toEqual([['orphan'], 1]);
  });
});

describe('validation', () => {
  const OPTIONS = 'spec.upgradeStrategy.clusterUpgradeOptions';

  test.for([
    ['metadata.name', rayService({ metadata: { name: 'a'.repeat(48) } })],
    ['metadata.annotations.ray.io/initializing-timeout', withTimeout('0')],
    ['metadata.annotations.ray.io/initializing-timeout', withTimeout('soon')],
    ['spec.rayClusterDeletionDelaySeconds', rayService({ rayClusterDeletionDelaySeconds: -1 })],
    ['spec.upgradeStrategy.type', rayService({ upgradeStrategy: { type: 'Rolling' } })],
    [
      'spec.upgradeStrategy.type',
      incrementalService(),
      { settings: { gates: { RayServiceIncrementalUpgrade: false } } },
    ],
    ['spec.upgradeStrategy.type', incrementalService(), { serves: ({ kind }) => kind !== 'Gateway' }],
    [
      'spec.rayClusterConfig.headGroupSpec.template.spec.containers[0].ports',
      withPorts([{ containerPort: 1 }]),
    ],
    [
      'spec.rayClusterConfig.upgradeStrategy.type',
      rayService({ cluster: { upgradeStrategy: { type: 'Recreate' } } }),
    ],
    [
      'spec.rayClusterConfig.authOptions.enableK8sTokenAuth',
      rayService({
        cluster: { rayVersion: '2.58.0', authOptions: { mode: 'token', enableK8sTokenAuth: true } },
      }),
    ],
    [
      'spec.serveService.metadata.name',
      rayService({ serveService: { metadata: { name: 'demo-head-svc' } } }),
    ],
    ['spec.rayClusterConfig.enableInTreeAutoscaling', incrementalService({}, { cluster: {} })],
    [
      'spec.serveConfigV2',
      incrementalService({}, { serveConfigV2: `${serveConfig()}a: ${'x'.repeat(140_000)}` }),
    ],
    [OPTIONS, incrementalService({}, { upgradeStrategy: { type: 'NewClusterWithIncrementalUpgrade' } })],
    [`${OPTIONS}.maxSurgePercent`, incrementalService({ maxSurgePercent: 0 })],
    [`${OPTIONS}.stepSizePercent`, incrementalService({ stepSizePercent: 0 })],
    [`${OPTIONS}.stepSizePercent`, incrementalService({ stepSizePercent: 51 })],
    [`${OPTIONS}.intervalSeconds`, incrementalService({ intervalSeconds: 0 })],
    [`${OPTIONS}.gatewayClassName`, incrementalService({ gatewayClassName: '' })],
  ])('names %s, and starts nothing', ([field, manifest, options]) => {
    const world = simulateService(manifest, options);
    expect(world.cause.problems.map((problem) => problem.field)).toEqual([field]);
    expect([reasonsOf(world).Ready, world.clusters]).toEqual(['False ValidationFailed', []]);
  });

  test('leaves a running cluster, retires an old one, and resumes once corrected', () => {
    const world = simulateService(rayService());
    world.edit(useImage('ray:2'));
    world.edit((spec) => (spec.upgradeStrategy = { type: 'Rolling' }));
    world.sim.advance(60 * SECOND);
    expect(world.clusters).toEqual([world.active]);
    world.edit((spec) => delete spec.upgradeStrategy);
    expect([world.status.serviceStatus, world.clusters.length]).toEqual(['Running', 1]);
  });
});
