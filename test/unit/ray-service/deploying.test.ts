import { describe, expect, test } from 'vitest';
import { services } from '../../../src/model/core-kinds.ts';
import { SECOND } from '../../../src/model/time.ts';
import { rayServiceGauges, summarize } from '../../../src/workloads/ray/service/summary.ts';
import { rayService, serveConfig, simulateService, useImage } from '../../support/ray-service.ts';

const setConfig = (text) => (spec) => (spec.serveConfigV2 = text);
const labelOfHead = (world) => world.head(world.active).metadata.labels['ray.io/serve'];

describe('a new service', () => {
  test('gets a cluster, its config and two Services, and then causes no write', () => {
    const world = simulateService(
      rayService({ metadata: { labels: { team: 'a' }, annotations: { note: 'b' } } }),
    );
    expect(world.clusters).toEqual([expect.stringMatching(/^demo-\w{5}$/)]);
    expect(world.cluster(world.active).metadata).toMatchObject({
      labels: {
        team: 'a',
        'ray.io/originated-from-cr-name': 'demo',
        'ray.io/originated-from-crd': 'RayService',
      },
      annotations: { note: 'b', 'ray.io/num-worker-groups': '1', 'ray.io/kuberay-version': 'muster' },
    });
    expect(world.serve(world.active).accepted).toEqual([
      { applications: [{ name: 'model', import_path: 'model:v1' }] },
    ]);
    expect(world.selected).toBe(world.active);
    expect(world.status).toMatchObject({
      serviceStatus: 'Running',
      numServeEndpoints: 2,
      observedGeneration: 1,
      activeServiceStatus: {
        rayClusterStatus: { state: 'ready' },
        applicationStatuses: {
          model: { status: 'RUNNING', serveDeploymentStatuses: { Model: { status: 'HEALTHY' } } },
        },
      },
    });
    expect(world.status.conditions).toMatchObject(
      [
        { type: 'UpgradeInProgress', status: 'False', reason: 'NoPendingCluster' },
        { type: 'Ready', status: 'True', reason: 'NonZeroServeEndpoints' },
      ].toReversed(),
    );
    expect(world.cause).toBeUndefined();
    for (const reason of ['CreatedRayCluster', 'UpdatedServeApplications', 'UpdatedHeadPodServeLabel'])
      expect(world.events(reason), reason).toHaveLength(1);
    expect(world.writesAfterRestart()).toEqual([]);
  });

  test('has no Service until its applications run, and says what they wait for', () => {
    const world = simulateService(rayService(), { before: (each) => (each.newHeads = { slow: true }) });
    expect(world.selected).toBeUndefined();
    expect(world.condition('Ready')).toMatchObject({ status: 'False', reason: 'Initializing' });
    expect(world.condition('Ready').message).toMatch(/model .* is DEPLOYING: deployment Model: 1 replica/);
    expect(summarize(world.service).state).toBe('Initializing');
    world.tell(world.pending, { slow: false });
    expect(summarize(world.service).state).toBe('Ready');
  });

  test('is left alone when MultiKueue manages it', () => {
    const world = simulateService(rayService({ managedBy: 'kueue.x-k8s.io/multikueue' }));
    expect(world.sim.writes).toEqual([]);
  });

  test("sends its cluster's token to the dashboard, and none to the proxy", () => {
    const world = simulateService(
      rayService({ cluster: { rayVersion: '2.54.0', authOptions: { mode: 'token' } } }),
    );
    const { reply } = world.sim.assume;
    const tokens = new Map();
    world.sim.assume.reply = (request) => {
      tokens.set(`${request.method ?? 'GET'} ${request.endpoint.port}`, request.endpoint.token);
      return reply(request);
    };
    world.edit(setConfig(serveConfig('model:v2')));
    const token = { secret: world.active, key: 'auth_token', header: 'x-ray-authorization' };
    expect(Object.fromEntries(tokens)).toStrictEqual({
      'GET 8000': undefined,
      'GET 8265': token,
      'PUT 8265': token,
    });
  });

  test('has gauges that follow its status', () => {
    const world = simulateService(rayService());
    const conditions = () =>
      rayServiceGauges.map((gauge) => gauge.samples(world.service)[0].labels.condition);
    expect(conditions()).toEqual([undefined, 'true', 'false']);
    world.edit(useImage('ray:2', 'broken:app'));
    expect(conditions()).toEqual([undefined, 'true', 'true']);
  });
});

describe('an edit of serveConfigV2', () => {
  test('is sent once, to the same cluster, with YAML 1.1 booleans', () => {
    const world = simulateService(rayService());
    world.edit(setConfig(`${serveConfig()}    args: { cache: on, name: 'on' }`));
    world.edit((spec) => (spec.serveConfigV2 += '\n# Only a comment.'));
    expect(world.clusters).toHaveLength(1);
    expect(world.serve(world.active).accepted.map(({ applications }) => applications[0].args)).toEqual([
      undefined,
      { cache: true, name: 'on' },
    ]);
  });

  test('that is undone after a crash just behind the request is undone in Ray too', () => {
    const world = simulateService(rayService());
    world.edit(setConfig(serveConfig('model:v2')), { settle: false });
    while (world.serve(world.active).accepted.length < 2) world.sim.round(1);
    world.sim.restart();
    world.edit(setConfig(serveConfig('model:v1')));
    expect(world.serve(world.active).config.applications[0].import_path).toBe('model:v1');
  });

  const bomb = [
    'a0: &a0 []',
    ...Array.from({ length: 20 }, (_, i) => `a${i + 1}: &a${i + 1} [${Array(9).fill(`*a${i}`)}]`),
  ];

  test.for([
    [
      'does not parse',
      'applications:\n  - name: a\n import_path: [',
      /spec\.serveConfigV2: is not valid YAML: .* line 3/,
    ],
    ['is not a mapping', '- a', /spec\.serveConfigV2: must be a YAML mapping/],
    ['is an alias bomb', bomb.join('\n'), /aliases expand it/],
    [
      'Ray refuses',
      'applications: [{ name: a }]',
      /Ray refused spec\.serveConfigV2: applications\[0]\.import_path: field required$/,
    ],
  ])('that %s shows in the status, and the applications stay', ([, text, message]) => {
    const world = simulateService(rayService());
    world.edit(setConfig(text));
    expect(world.condition('Stalled').message).toMatch(message);
    expect(world.serve(world.active).accepted).toHaveLength(1);
    expect(world.status).toMatchObject({
      serviceStatus: 'Running',
      activeServiceStatus: { applicationStatuses: { model: {} } },
    });

    world.delete(world.get(services, 'demo-serve-svc'));
    expect(world.selected, 'repairs go on').toBe(world.active);
    world.delete(world.head(world.active));
    world.sim.advance(10 * SECOND);
    expect(
      world.serve(world.active).config.applications[0].import_path,
      'a new head gets the last good config',
    ).toBe('model:v1');

    world.edit(setConfig(serveConfig('model:v2')));
    expect(world.condition('Stalled')).toBeUndefined();
    expect(world.serve(world.active).config.applications[0].import_path).toBe('model:v2');
  });

  test('that does not parse starts no cluster', () => {
    const world = simulateService(rayService({ serveConfigV2: '{' }));
    expect(world.clusters).toEqual([]);
    expect(world.cause.problems).toMatchObject([{ field: 'spec.serveConfigV2' }]);
  });

  test('that lists no application is sent once, and said to be so', () => {
    const world = simulateService(rayService());
    world.edit(setConfig('applications: []'));
    expect(world.condition('Stalled').reason).toBe('NoApplications');
    expect(world.writesAfterRestart()).toEqual([]);
  });
});

describe('a running service', () => {
  test('deploys again on a head that has lost its state', () => {
    const world = simulateService(rayService());
    world.tell(world.active, { config: undefined });
    world.sim.advance(10 * SECOND);
    expect(world.serve(world.active).accepted).toHaveLength(2);
    expect(world.cause).toBeUndefined();
  });

  test('keeps its head in the serve Service through a brief failure, but not a lasting one', () => {
    const world = simulateService(rayService());
    world.tell(world.active, { proxyIsUp: false });
    world.sim.advance(5 * SECOND);
    world.tell(world.active, { proxyIsUp: true });
    expect(world.events('UpdatedHeadPodServeLabel')).toHaveLength(1);
    world.tell(world.active, { proxyIsUp: false });
    world.sim.advance(6 * SECOND);
    expect([labelOfHead(world), world.status.numServeEndpoints]).toEqual(['false', 1]);
  });

  test('never asks the proxy of a head that is excluded', () => {
    const world = simulateService(rayService({ excludeHeadPodFromServeSvc: true }));
    expect([labelOfHead(world), world.status.numServeEndpoints]).toEqual(['false', 1]);
    expect(world.serve(world.active).requests.map(({ path }) => path)).not.toContain('/-/healthz');
  });

  test('tells of a dashboard that keeps failing, and stays ready meanwhile', () => {
    const world = simulateService(rayService());
    world.tell(world.active, { failure: 503 });
    expect(world.condition('Stalled')).toBeUndefined();
    world.sim.advance(30 * SECOND);
    expect(world.condition('Stalled')).toMatchObject({
      reason: 'DashboardUnreachable',
      message: expect.stringContaining('GCS may be down'),
    });
    expect(world.status.serviceStatus).toBe('Running');
    expect(world.status.activeServiceStatus.applicationStatuses).toBeUndefined();
  });

  test('stops being ready when its pods are gone, and replaces no cluster for that', () => {
    const world = simulateService(rayService());
    world.sim.assume.starts = () => false;
    for (const pod of world.pods(world.active)) world.delete(pod);
    world.sim.advance(3600 * SECOND);
    expect(world.condition('Ready')).toMatchObject({ status: 'False', reason: 'ZeroServeEndpoints' });
    expect([world.status.serviceStatus, world.clusters.length]).toEqual([undefined, 1]);
  });

  test('keeps what it had said while the first answers after a restart are out', () => {
    const world = simulateService(rayService());
    world.edit(setConfig(serveConfig('broken:app')));
    expect(world.condition('Stalled').message).toMatch(/DEPLOY_FAILED: ModuleNotFoundError/);
    world.sim.assume.reply = () => undefined;
    expect(world.writesAfterRestart()).toEqual([]);
  });
});
