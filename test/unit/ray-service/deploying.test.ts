import { describe, expect, test } from 'vitest';
import { services } from '../../../src/api/core-kinds.ts';
import { SECOND } from '../../../src/lib/time.ts';
import { lastLineOf } from '../../../src/workloads/ray/replies.ts';
import { rayServiceGauges } from '../../../src/workloads/ray/service/metrics.ts';
import { deploy } from '../../../src/workloads/ray/service/serve-api.ts';
import { summarize } from '../../../src/workloads/ray/service/status.ts';
import { rayTemplate } from '../../support/ray-cluster.ts';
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
      serveConfig('model'),
      /Ray refused spec\.serveConfigV2: applications\[0]\.import_path: Value error, Got invalid .* colon$/,
    ],
    [
      'misspells import_path',
      'applications: [{ import_pth: "a:b" }]',
      /needs an import_path.* applications\[0]\.import_pth$/,
    ],
    ['misspells applications', 'aplications: []', /needs an `applications` list.* aplications$/],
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

describe('Ready', () => {
  const verdict = (world) => [
    world.status.serviceStatus,
    rayServiceGauges[1].samples(world.service)[0].labels.condition,
    summarize(world.service).state,
  ];
  const [UP, DOWN] = [
    ['Running', 'true', 'Ready'],
    [undefined, 'false', 'NotReady'],
  ];

  test.for([true, false])('is false while no replica runs, on a CRD whose having conditions is %s', (has) => {
    const world = simulateService(rayService(), {
      serves: ({ kind }, field) => kind !== 'Route' && (has || !field),
    });
    world.edit(setConfig(serveConfig('broken:app')));
    expect(verdict(world), 'the old replicas outlive a failed import').toEqual(UP);
    world.edit(setConfig(serveConfig('crashing:app')));
    expect(verdict(world)).toEqual(DOWN);
    expect(world.condition('Ready')?.message ?? world.cause.message).toContain('weights file is truncated');
    expect(world.writesAfterRestart()).toEqual([]);
    world.edit(setConfig(serveConfig('broken:app')));
    expect(verdict(world)).toEqual(DOWN);
    world.tell(world.active, { failure: 503 });
    expect(verdict(world)).toEqual(DOWN);
    world.tell(world.active, { failure: undefined });
    world.edit(setConfig(serveConfig('model:v2')));
    expect(verdict(world)).toEqual(UP);
  });

  test('stays true while one application answers, and when only the pending cluster fails', () => {
    const world = simulateService(rayService());
    world.edit(setConfig(`${serveConfig()}  - { name: other, import_path: "crashing:app" }`));
    expect([verdict(world), world.cause.reason]).toEqual([UP, 'ApplicationFailed']);
    world.edit(useImage('ray:2', 'crashing:app'));
    expect(world.condition('Ready').status).toBe('True');
  });
});

describe("Ray's validation errors", () => {
  test("are read in pydantic 1's form too", () => {
    const body =
      "ValidationError(model='ServeDeploySchema', errors=[{'loc': ('applications', 0, 'name'), 'msg': 'str type expected', 'type': 'type_error.str'}])";
    expect(deploy({}, {}, 'applications').whyFailed({ status: 400, body })).toMatch(
      /: applications\[0]\.name: str type expected$/,
    );
  });

  test('at the end of a traceback give the reason, without the link or the input', () => {
    const text = `Traceback (most recent call last):
  File "app.py", line 1
ValidationError: 2 validation errors for Args
tags.0
  Value error, on two
lines [type=value_error, input_value='', input_type=str]
    For further information visit https://errors.pydantic.dev/2.12/v/value_error
size
  Field required [type=missing, input_value={'key': 'secret'}, input_type=dict]
    For further information visit https://errors.pydantic.dev/2.12/v/missing`;
    expect(lastLineOf(text)).toBe('tags[0]: Value error, on two\nlines; size: Field required');
  });
});

describe('a manifest', () => {
  const withHead = (head, more = {}) =>
    rayService({ cluster: { headGroupSpec: { template: rayTemplate(), ...head }, ...more } });
  const ON_9000 = `${serveConfig()}http_options: { port: 9000 }`;

  test('with headServiceAnnotations has them on the stable head Service too', () => {
    const headServiceAnnotations = { 'example.com/load-balancer': 'internal' };
    const world = simulateService(withHead({ serviceType: 'LoadBalancer' }, { headServiceAnnotations }));
    expect(world.get(services, 'demo-head-svc').metadata.annotations).toMatchObject(headServiceAnnotations);
  });

  test('with a named head Service runs and upgrades, with a warning', () => {
    const world = simulateService(withHead({ headService: { metadata: { name: 'my-head' } } }));
    world.edit(useImage('ray:2'));
    expect([world.cause, world.head(world.selected).spec.containers[0].image]).toEqual([undefined, 'ray:2']);
    expect(world.events('SpecNotApplied')[0].message).toMatch(/headService.metadata.name .* demo-head-svc$/);
  });

  test('with a key that Ray ignores is told of it', () => {
    const serveConfigV2 = `${serveConfig()}    args: { any: 1 }\n    deployments: [{ name: M, num_replica: 2 }]`;
    const world = simulateService(rayService({ serveConfigV2 }));
    expect(world.condition('SpecNotApplied').message).toContain(
      'has applications[0].deployments[0].num_replica, which',
    );
  });

  test("that sets Serve's port in its config alone has Services and probes follow", () => {
    const world = simulateService(rayService({ serveConfigV2: ON_9000 }));
    expect(world.get(services, 'demo-serve-svc').spec.ports).toMatchObject([{ targetPort: 9000 }]);
    expect(world.get(services, 'demo-head-svc').spec.ports).toHaveLength(5);
    expect(world.pods(world.active)[1].spec.containers[0].readinessProbe.exec.command[2]).toContain(':9000/');
    expect(world.condition('SpecNotApplied')).toBeUndefined();
  });

  test("that moves Serve's port under a running cluster is warned", () => {
    const world = simulateService(rayService());
    world.edit(setConfig(ON_9000));
    expect(world.condition('SpecNotApplied').message).toMatch(/port is 9000, but .* go to 8000/);
  });

  test.for(['demo-serve-svc', 'demo-head-svc'])('has the selector of %s restored', (name) => {
    const world = simulateService(rayService());
    const { spec } = world.get(services, name);
    world.patch(world.get(services, name), { spec: { selector: { 'ray.io/cluster': 'other', extra: 'x' } } });
    expect(world.get(services, name).spec).toEqual(spec);
  });
});
