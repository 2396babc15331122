import { describe, expect, test } from 'vitest';
import { ingresses, services } from '../../../src/api/core-kinds.ts';
import { routes } from '../../../src/workloads/ray/cluster/api/index.ts';
import { rayCluster, rayTemplate, simulateCluster, workerGroup } from '../../support/ray-cluster.ts';

const serviceOf = (world) => world.get(services, world.status.head.serviceName);
const portsOf = (service) => service.spec.ports.map(({ name, port }) => `${name}:${port}`);
const selects = ({ spec }, { metadata }) =>
  Object.entries(spec.selector).every(([key, value]) => metadata.labels[key] === value);

describe('the head Service', () => {
  test('is headless, unless it has a type or ENABLE_RAY_HEAD_CLUSTER_IP_SERVICE is set', () => {
    const world = simulateCluster(rayCluster());
    expect(world.status.head.serviceIP).toBe(world.head.status.podIP);
    expect(serviceOf(world).spec.clusterIP).toBe('None');
    expect(
      serviceOf(simulateCluster(rayCluster({ head: { serviceType: 'NodePort' } }))).spec.clusterIP,
    ).toMatch(/^10\./);
    expect(
      serviceOf(simulateCluster(rayCluster(), { settings: { headClusterIp: true } })).spec.clusterIP,
    ).toMatch(/^10\./);
  });

  test("follows edits, keeps its address and others' additions, and the status drops old endpoints", () => {
    const world = simulateCluster(
      rayCluster({ head: { serviceType: 'NodePort' }, headServiceAnnotations: { old: '1' } }),
    );
    const { clusterIP } = serviceOf(world).spec;
    const byHand = { loadBalancerSourceRanges: ['10.0.0.0/8'] };
    world.patch(serviceOf(world), { metadata: { annotations: { theirs: '1' } }, spec: byHand });
    world.edit((spec) => {
      spec.headServiceAnnotations = { new: '1' };
      spec.headGroupSpec.serviceType = 'LoadBalancer';
      spec.headGroupSpec.template = rayTemplate({ ports: [{ containerPort: 6379 }] });
    });
    const { metadata, spec } = serviceOf(world);
    expect(spec).toMatchObject({ type: 'LoadBalancer', clusterIP, ...byHand });
    expect(Object.keys(metadata.annotations).toSorted()).toEqual(['muster.dev/kept-keys', 'new', 'theirs']);
    expect(world.status.endpoints).toEqual({ '6379-port': '6379', metrics: '8080' });
  });

  test.for([
    [{ serviceType: 'NodePort' }, { spec: { type: 'NodePort' } }],
    [{ headService: { metadata: { name: 'front' } } }, { metadata: { name: 'front' } }],
    [{ headService: { spec: { clusterIP: '10.96.0.9' } } }, { spec: { clusterIP: '10.96.0.9' } }],
  ])('reports the edit %j, which takes effect once the Service is deleted', ([edit, result]) => {
    const world = simulateCluster(rayCluster());
    world.edit((spec) => Object.assign(spec.headGroupSpec, edit));
    expect(world.condition('Stalled').reason).toBe('HeadServiceOutdated');
    expect(serviceOf(world).spec).toMatchObject({ type: 'ClusterIP', clusterIP: 'None' });
    world.delete(serviceOf(world));
    expect(serviceOf(world)).toMatchObject(result);
    expect(world.condition('Stalled')).toBeUndefined();
  });

  test('selects the live head, whatever the template says of its labels', () => {
    const labelled = (identifier) => ({
      ...rayTemplate(),
      metadata: { labels: { 'ray.io/identifier': identifier } },
    });
    const world = simulateCluster(rayCluster({ head: { template: labelled('mine') } }));
    world.edit((spec) => (spec.headGroupSpec.template = labelled('other')));
    expect(selects(serviceOf(world), world.head)).toBe(true);
    world.delete(world.head);
    expect(serviceOf(world).spec.selector['ray.io/identifier']).toBe('other');
    expect(selects(serviceOf(world), world.head)).toBe(true);
  });

  test("lets the user's ports win over those that it would repeat", () => {
    const ports = [
      { name: 'dashboard', port: 80, targetPort: 8265 },
      { name: 'gcs', port: 6379 },
    ];
    const world = simulateCluster(rayCluster({ head: { headService: { spec: { ports } } } }));
    expect(portsOf(serviceOf(world))).toEqual([
      'dashboard:80',
      'gcs:6379',
      'client:10001',
      'metrics:8080',
      'serve:8000',
    ]);
  });

  test('whose name is taken is reported, and no pod starts without it', () => {
    const foreign = {
      apiVersion: 'v1',
      kind: 'Service',
      metadata: { name: 'demo-head-svc', namespace: 'default' },
      spec: {},
    };
    const world = simulateCluster(rayCluster(), { before: (sim) => sim.apply(foreign) });
    expect([world.condition('Stalled').reason, world.pods()]).toEqual(['NameTaken', []]);
  });
});

test('the Serve Service has the serve ports, and stays when the annotation goes', () => {
  const ports = ['serve', 'serve-grpc', 'dashboard'].map((name, index) => ({
    name,
    containerPort: 8000 + index,
  }));
  const metadata = { annotations: { 'ray.io/enable-serve-service': 'true' } };
  const world = simulateCluster(rayCluster({ metadata, head: { template: rayTemplate({ ports }) } }));
  world.edit((_spec, own) => delete own.annotations);
  const service = world.get(services, 'demo-serve-svc');
  expect(portsOf(service)).toEqual(['serve:8000', 'serve-grpc:8001']);
  expect(service.spec.selector).toEqual({ 'ray.io/cluster': 'demo' });
  expect(service.metadata.labels).toMatchObject({
    'ray.io/serve': 'demo-serve',
    'ray.io/originated-from-crd': 'RayCluster',
  });
});

describe('the Ingress', () => {
  const exposed = (annotations = {}, ingressOptions?) =>
    rayCluster({ metadata: { annotations }, head: { enableIngress: true, ingressOptions } });
  const ingressOf = (world) => world.get(ingresses, 'demo-head-ingress');

  test("leads to the dashboard, with the cluster's annotations but not kubectl's copy of its spec", () => {
    const annotations = {
      'kubernetes.io/ingress.class': 'nginx',
      'example.com/timeout': '60',
      'kubectl.kubernetes.io/last-applied-configuration': '{}',
    };
    const { metadata, spec } = ingressOf(simulateCluster(exposed(annotations)));
    const backend = { service: { name: 'demo-head-svc', port: { number: 8265 } } };
    expect(spec).toMatchObject({
      ingressClassName: 'nginx',
      rules: [{ http: { paths: [{ path: '/', pathType: 'Prefix', backend }] } }],
    });
    expect(Object.keys(metadata.annotations)).toEqual(['example.com/timeout', 'muster.dev/kept-keys']);
  });

  test('follows its options, and keeps a class that admission chose', () => {
    const world = simulateCluster(exposed({}, { host: 'a.example.com', tls: [{ secretName: 'cert' }] }));
    world.patch(ingressOf(world), { spec: { ingressClassName: 'default' } });
    world.edit((spec) => (spec.headGroupSpec.ingressOptions = { path: '/ray', pathType: 'Exact' }));
    expect(ingressOf(world).spec).toEqual({
      ingressClassName: 'default',
      rules: [{ host: '', http: { paths: [expect.objectContaining({ path: '/ray', pathType: 'Exact' })] } }],
    });
    expect(world.events('UpdatedIngress')).toHaveLength(1);
  });

  test('whose name is taken is reported, and holds up no pod', () => {
    const metadata = { name: 'demo-head-ingress', namespace: 'default' };
    const before = (sim) =>
      sim.apply({ apiVersion: 'networking.k8s.io/v1', kind: 'Ingress', metadata, spec: {} });
    const world = simulateCluster(exposed(), { before });
    expect([ingressOf(world).spec, world.status.state]).toEqual([{}, 'ready']);
    expect(world.events('FailedToCreateIngress')).toHaveLength(1);
  });

  test('is a Route on OpenShift, unless USE_INGRESS_ON_OPENSHIFT is set', () => {
    const world = simulateCluster(exposed(), { serves: () => true });
    expect(ingressOf(world)).toBeUndefined();
    expect(world.get(routes, 'demo-head-route').spec).toEqual({
      to: { kind: 'Service', name: 'demo-head-svc', weight: 100 },
      port: { targetPort: 8265 },
      wildcardPolicy: 'None',
    });
    expect(
      ingressOf(simulateCluster(exposed(), { serves: () => true, settings: { ingressOnOpenShift: true } })),
    ).toBeDefined();
  });
});

test('ports that only rayStartParams set reach the head Service and the pod', () => {
  const rayStartParams = {
    port: '6380',
    'dashboard-port': '8266',
    'ray-client-server-port': '10002',
    'metrics-export-port': '9090',
  };
  const world = simulateCluster(rayCluster({ head: { rayStartParams, serviceType: 'NodePort' } }));
  expect(portsOf(serviceOf(world))).toEqual([
    'client:10002',
    'dashboard:8266',
    'gcs-server:6380',
    'metrics:9090',
    'serve:8000',
  ]);
  expect(world.head.spec.containers[0].ports).toEqual([{ name: 'metrics', containerPort: 9090 }]);
});

test.for(['demo-head-svc', 'demo-serve-svc', 'demo-headless'])('the selector of %s is restored', (name) => {
  const metadata = { annotations: { 'ray.io/enable-serve-service': 'true' } };
  const world = simulateCluster(
    rayCluster({ metadata, groups: [workerGroup('slice', 1, { numOfHosts: 2 })] }),
  );
  const { spec } = world.get(services, name);
  world.patch(world.get(services, name), { spec: { selector: { 'ray.io/cluster': 'other', extra: 'x' } } });
  expect(world.get(services, name).spec).toEqual(spec);
});
