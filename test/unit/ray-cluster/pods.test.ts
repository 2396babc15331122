import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { configMaps, roleBindings, roles, secrets } from '../../../src/api/core-kinds.ts';
import { settingsFor } from '../../../src/operator/families.ts';
import { raySettings } from '../../../src/workloads/ray/index.ts';
import { folderWith } from '../../support/files.ts';
import { rayCluster, rayTemplate, simulateCluster, workerGroup } from '../../support/ray-cluster.ts';

const workerWith = (fields) =>
  simulateCluster(rayCluster({ groups: [workerGroup('small', 1, fields)] })).pods('small')[0];
const lineOf = (pod) => pod.spec.containers[0].args[0].replaceAll(/ +/g, ' ');
const envOf = (container) =>
  Object.fromEntries(container.env.map(({ name, value, valueFrom }) => [name, value ?? valueFrom]));
const limited = (limits) => rayTemplate({ resources: { limits } });
const under = (env, flags = {}) =>
  simulateCluster(rayCluster(), { settings: raySettings(settingsFor({ env, flags })) });

describe('ray start', () => {
  test.for([
    [
      { template: limited({ cpu: '1500m', memory: '1Gi' }) },
      '--memory=1073741824 --metrics-export-port=8080 --num-cpus=2 ',
    ],
    [{ template: limited({ 'amd.com/gpu': 0, 'nvidia.com/mig-1g.5gb': 3 }) }, '--num-gpus=3'],
    [
      { template: limited({ 'google.com/tpu': 4, 'aws.amazon.com/neuroncore': 2 }) },
      `--resources='{"TPU":4,"neuron_cores":2}'`,
    ],
    [
      { template: limited({ 'nvidia.com/gpu': 1 }), rayStartParams: { resources: '"{\\"x\\": 1}"' } },
      '--num-gpus=1 --resources="{\\"x\\": 1}"',
    ],
    [
      { resources: { CPU: '3', 'nvidia.com/gpu': '1', "it's": '0.5' } },
      `--num-cpus=3 --num-gpus=1 --resources='{"it'\\''s":0.5}'`,
    ],
    [{ labels: { zone: 'b', market: 'spot' } }, '--labels=market=spot,zone=b'],
    [
      { rayStartParams: { verbose: 'TRUE', 'no-redirect-output': 'false', 'log-color': 'false' } },
      '--log-color=false --metrics-export-port=8080 --verbose ',
    ],
    [{ template: rayTemplate({ command: ['pip'], args: ['install', 'x'] }) }, 'pip install x && ulimit'],
  ] as const)('for %j has %s', ([fields, part]) => expect(lineOf(workerWith(fields))).toContain(part));

  test('is left to a command that has it', () => {
    const own = { command: ['sh', '-c'], args: ['ray start --block'] };
    expect(workerWith({ template: rayTemplate(own) }).spec.containers[0]).toMatchObject(own);
  });
});

describe('auth', () => {
  const secured = (authOptions) =>
    simulateCluster(rayCluster({ rayVersion: '2.55.0', authOptions, enableInTreeAutoscaling: true }));

  test('without a mode demands a token in every container that talks to Ray', () => {
    const world = secured({});
    const { initContainers, containers } = world.pods('small')[0].spec;
    const token = {
      RAY_AUTH_MODE: 'token',
      RAY_AUTH_TOKEN: { secretKeyRef: { name: 'demo', key: 'auth_token' } },
    };
    expect([...world.head.spec.containers, ...initContainers, ...containers].map(envOf)).toMatchObject([
      token,
      token,
      token,
      token,
    ]);
    expect(world.get(secrets, 'demo')).toBeDefined();
  });

  test.for(['current', 'outdated'])('makes no second token beside a head that is %s, and says so', (head) => {
    const world = secured({});
    if (head === 'outdated')
      world.edit((spec) => (spec.headGroupSpec.template = rayTemplate({ image: 'ray:2' })));
    world.delete(world.get(secrets, 'demo'));
    world.edit((spec) => (spec.workerGroupSpecs[0].replicas = 3));
    expect([world.get(secrets, 'demo'), world.condition('Stalled').reason]).toEqual([
      undefined,
      'TokenSecretMissing',
    ]);
    world.delete(world.head);
    expect([world.writes('create', 'Secret').length, world.cause]).toEqual([2, undefined]);
  });

  test('that is turned on for a running cluster makes its token', () => {
    const world = secured(undefined);
    world.edit((spec) => (spec.authOptions = { mode: 'token' }));
    expect(world.get(secrets, 'demo')).toBeDefined();
  });

  /** What the kubelet would give each container that talks to Ray, where `mine` is a ConfigMap of the user's. */
  function modesWith(container, mine = {}) {
    const template = rayTemplate(container);
    const world = simulateCluster(
      rayCluster({
        head: { template },
        groups: [workerGroup('small', 1, { template })],
        enableInTreeAutoscaling: true,
        autoscalerOptions: container,
      }),
    );
    const { initContainers, containers } = world.pods('small')[0].spec;
    return [...world.head.spec.containers, ...initContainers, ...containers].map((each) => {
      const sources = (each.envFrom ?? []).map(({ configMapRef: { name } }) =>
        name === 'mine' ? mine : world.get(configMaps, name).data,
      );
      return Object.assign({}, ...sources, envOf(each)).RAY_AUTH_MODE;
    });
  }
  const envFrom = [{ configMapRef: { name: 'mine' } }];

  test.for([
    ['disabled', {}, {}],
    ['disabled', { envFrom }, { OTHER: 'x' }],
    ['token', { envFrom }, { RAY_AUTH_MODE: 'token' }],
    ['token', { env: [{ name: 'RAY_AUTH_MODE', value: 'token' }] }, {}],
  ] as const)('without options is %s, given %j and %j', ([mode, container, mine]) => {
    expect(modesWith(container, mine)).toEqual([mode, mode, mode, mode]);
  });

  test.for([{ mode: 'disabled' }, { secretName: 'mine' }, { enableK8sTokenAuth: true }])(
    'with %j makes no Secret',
    (options) => {
      expect(secured(options).writes('create', 'Secret')).toEqual([]);
    },
  );
});

describe("the operator's settings", () => {
  const configFile = (text) =>
    join(
      folderWith({ config: `apiVersion: config.ray.io/v1alpha1\nkind: Configuration\n${text}` }),
      'config',
    );

  test('env switches shape the pods', () => {
    const world = under({
      ENABLE_INIT_CONTAINER_INJECTION: 'false',
      ENABLE_PROBES_INJECTION: 'FALSE',
      ENABLE_LOGIN_SHELL: 'true',
      ENABLE_DETERMINISTIC_HEAD_POD_NAME: 'true',
      CLUSTER_DOMAIN: 'corp.example',
    });
    const {
      initContainers,
      containers: [ray],
    } = world.pods('small')[0].spec;
    expect([initContainers, ray.readinessProbe, ray.command[1]]).toEqual([undefined, undefined, '-cl']);
    expect(envOf(ray).FQ_RAY_IP).toBe('demo-head-svc.default.svc.corp.example');
    world.delete(world.head);
    expect(world.head.metadata.name).toBe('demo-head');
  });

  test('readiness is probed every second from the start, unless the manifest has its own probe', () => {
    const readinessOf = (fields) => workerWith(fields).spec.containers[0].readinessProbe;
    expect(readinessOf({})).toMatchObject({ periodSeconds: 1 });
    expect(readinessOf({}).initialDelaySeconds).toBeUndefined();
    const readinessProbe = { exec: { command: ['true'] }, initialDelaySeconds: 20, periodSeconds: 7 };
    expect(readinessOf({ template: rayTemplate({ readinessProbe }) })).toEqual(readinessProbe);
  });

  test("the init container's size comes from the flag, and then the annotation", () => {
    const settings = raySettings({ env: {}, flags: { waitGcsReadyResources: 'cpu=1,memory=1Gi' } });
    const metadata = { annotations: { 'muster.dev/wait-gcs-ready-resources': 'memory=2Gi' } };
    const [worker] = simulateCluster(rayCluster({ metadata }), { settings }).pods('small');
    expect(worker.spec.initContainers[0].resources.limits).toEqual({ cpu: '1', memory: '2Gi' });
  });

  test("the config file adds sidecars, and defaults that never beat the user's values", () => {
    const config = configFile(`
headSidecarContainers: [{ name: logs, image: logs:1 }]
workerSidecarContainers: [{ name: agent, image: agent:1 }]
defaultContainerEnvs: [{ name: A, value: default }, { name: B, value: default }]
defaultPodLabels: { team: default, tier: default }
defaultPodAnnotations: { note: default }`);
    const template = {
      ...rayTemplate({ env: [{ name: 'A', value: 'own' }] }),
      metadata: { labels: { team: 'own' } },
    };
    const world = simulateCluster(rayCluster({ head: { template } }), {
      settings: raySettings(settingsFor({ env: {}, flags: { config } })),
    });
    expect([world.head, world.pods('small')[0]].map(({ spec }) => spec.containers[1].name)).toEqual([
      'logs',
      'agent',
    ]);
    expect(envOf(world.head.spec.containers[0])).toMatchObject({ A: 'own', B: 'default' });
    expect(world.head.metadata).toMatchObject({
      labels: { team: 'own', tier: 'default' },
      annotations: { note: 'default' },
    });
  });

  test('the config file replaces flags', () => {
    const config = configFile('probeAddr: ":9000"\nwatchNamespace: ml\nbatchScheduler: volcano');
    expect(
      settingsFor({ env: {}, flags: { config, watchNamespace: 'other', qps: '5' } }).flags,
    ).toMatchObject({
      healthProbeBindAddress: ':9000',
      watchNamespace: 'ml',
      batchScheduler: 'volcano',
      qps: '5',
    });
  });

  test('a bad one is named', () => {
    expect(() => under({}, { config: configFile('headSidecars: []') })).toThrow(/--config .*headSidecars/);
    expect(() => under({}, { config: '/no/such/file' })).toThrow('--config /no/such/file');
    expect(() => under({}, { featureGates: 'RayClusterMagic=true' })).toThrow('no "RayClusterMagic"');
    expect(() => under({}, { featureGates: 'RayCronJob=maybe' })).toThrow('neither true nor false');
    expect(() => under({ CLUSTER_DOMAIN: 'a b' })).toThrow('CLUSTER_DOMAIN');
  });
});

describe('the autoscaler', () => {
  const autoscaled = (more = {}) => rayCluster({ enableInTreeAutoscaling: true, ...more });

  test('may edit its own cluster only, also under a Role from before', () => {
    const world = simulateCluster(autoscaled());
    const { rules } = world.get(roles, 'demo');
    expect(rules.at(-1)).toMatchObject({ resources: ['rayclusters'], resourceNames: ['demo'] });
    world.patch(world.get(roles, 'demo'), { rules: rules.map(({ resourceNames, ...rule }) => rule) });
    expect(world.get(roles, 'demo').rules).toEqual(rules);
  });

  test('has a Role of its own where two long names end alike', () => {
    const [first, second] = ['a', 'b'].map((start) => start + 'x'.repeat(50));
    const world = simulateCluster(autoscaled({ metadata: { name: first } }));
    world.sim.apply(autoscaled({ metadata: { name: second } }));
    world.sim.settle();
    const granted = world.sim.store
      .list(roleBindings)
      .map(({ roleRef }) => world.get(roles, roleRef.name).rules.at(-1).resourceNames);
    expect(granted).toEqual([[first], [second]]);
  });

  test("gets the restrictions of Ray's container, and none of its privileges", () => {
    const securityContext = {
      runAsUser: 1000,
      privileged: true,
      capabilities: { drop: ['ALL'], add: ['SYS_PTRACE'] },
    };
    const { head } = simulateCluster(autoscaled({ head: { template: rayTemplate({ securityContext }) } }));
    expect(head.spec.containers[1].securityContext).toEqual({
      runAsUser: 1000,
      capabilities: { drop: ['ALL'] },
    });
  });

  test.for([
    ['2.61.0', true],
    ['2.54.0', false],
  ])('of Ray %s being told the GCS port is %s', ([rayVersion, told]) => {
    const { head } = simulateCluster(autoscaled({ rayVersion, head: { rayStartParams: { port: '6380' } } }));
    expect(head.spec.containers[1].args[0].endsWith(' --gcs-address 127.0.0.1:6380')).toBe(told);
  });
});
