import { describe, expect, test } from 'vitest';
import { ownerReferenceTo } from '../../../src/api/objects.ts';
import { workloads } from '../../../src/workloads/gpu-pool/workload/api.ts';
import { GpuPoolSimulation } from '../../support/gpu-pool-simulation.ts';
import { clientTemplate, gpuPool, SHARE, tagOf, tf } from '../../support/gpu-pool.ts';

const TWO = { containers: ['app', 'proxy'].map((name) => ({ name, image: `${name}:1` })) };
const envOf = ({ env = [] }) => Object.fromEntries(env.map(({ name, value }) => [name, value]));
const running = (options?) => new GpuPoolSimulation().edit(options);

function admit(sim, annotations?, spec?, metadata = { name: 'pod' }) {
  const template = clientTemplate(annotations, spec);
  return sim.admissionOf({ ...template, metadata: { ...template.metadata, ...metadata } });
}

describe('a remote-mode pod', () => {
  test('gets the libraries and a connection, and gives up its whole GPU', () => {
    const resources = { limits: { 'nvidia.com/gpu': '1', cpu: '1' }, requests: { 'nvidia.com/gpu': '1' } };
    const sim = running();
    const { object } = admit(sim, {}, { containers: [{ name: 'app', image: 'app:1', resources }] });
    const [app] = object.spec.containers;
    const name = envOf(app).TENSOR_FUSION_CONNECTION_NAME;
    expect(name).toMatch(/^pod-tf-vgpu-\w{10}$/);
    expect(envOf(app).TENSOR_FUSION_OPERATOR_GET_CONNECTION_URL).toBe(
      `http://endpoint.example:8080/api/connection?name=${name}&namespace=default`,
    );
    expect(app.volumeMounts.map(({ mountPath }) => mountPath)).toEqual([
      '/etc/ld.so.preload',
      '/tensor-fusion',
    ]);
    expect(app.resources).toEqual({ limits: { cpu: '1' }, requests: {} });
    expect(object.spec.initContainers).toMatchObject([{ name: 'inject-lib', image: 'client:1' }]);
    expect(object.metadata).toMatchObject({
      labels: {
        [tf('component')]: 'client',
        [tf('gpupool')]: 'pool',
        [tf('pod-template-hash')]: sim.pool.status.componentStatus.client,
      },
      annotations: { [tf('selected-workload')]: 'pod' },
    });
  });

  test('has only the listed containers changed, then both patches applied', () => {
    const client = {
      patchToContainer: { env: [{ name: 'TF_LOG', value: 'debug' }] },
      patchToPod: {
        metadata: { labels: { [tf('gpupool')]: null } },
        spec: { initContainers: [{ name: 'inject-lib', command: ['copy'] }] },
      },
    };
    const { metadata, spec } = admit(
      running({ config: { client } }),
      { 'inject-container': 'app' },
      TWO,
    ).object;
    expect(envOf(spec.containers[0])).toMatchObject({ TF_LOG: 'debug', TF_PREPEND_PATH: '/tensor-fusion' });
    expect(spec.containers[1]).toEqual(TWO.containers[1]);
    expect(spec.initContainers).toMatchObject([{ image: 'client:1', command: ['copy'] }]);
    expect(metadata.labels[tf('gpupool')]).toBe('pool');
  });

  test('that is a copy of an injected pod is not injected twice', () => {
    const sim = running();
    const first = admit(sim).object;
    expect(sim.admissionOf(first).object.spec).toEqual(first.spec);
  });

  test('has names that fit in a label, however long its own', () => {
    const { annotations } = admit(running(), {}, {}, { generateName: `${'a'.repeat(43)}.${'b'.repeat(40)}-` })
      .object.metadata;
    for (const key of ['muster.dev/connection', tf('selected-workload')]) {
      expect(annotations[key]).toMatch(/^[a-z\d][-a-z\d.]{0,61}[a-z\d]$/);
      expect(annotations[key]).not.toContain('.-');
    }
  });
});

test("a local-mode pod is its own worker, for TensorFusion's scheduler", () => {
  const client = { patchToContainer: { tty: true }, patchToEmbeddedWorkerContainer: { stdin: true } };
  const { metadata, spec } = admit(running({ config: { client, hypervisor: { portNumber: 8001 } } }), {
    'is-local-gpu': 'true',
  }).object;
  expect(metadata.labels).toMatchObject({ [tf('component')]: 'worker', [tf('workload')]: 'pod' });
  expect(spec).toMatchObject({
    schedulerName: 'tensor-fusion-scheduler',
    initContainers: [{ image: 'embedded:1' }],
  });
  expect([spec.containers[0].stdin, spec.containers[0].tty]).toEqual([true, undefined]);
  expect(envOf(spec.containers[0]).HYPERVISOR_PORT).toBe('8001');
  expect(envOf(spec.containers[0])).not.toHaveProperty('TENSOR_FUSION_CONNECTION_NAME');
});

test('a profile gives the share, and annotations win over it', () => {
  const sim = running();
  const spec = { resources: SHARE, gpuCount: 2, gpuModel: 'L4' };
  sim.apply({
    apiVersion: 'tensor-fusion.ai/v1',
    kind: 'WorkloadProfile',
    metadata: { name: 'small', namespace: 'default' },
    spec,
  });
  const unset = { 'tflops-request': undefined, 'vram-request': undefined, 'tflops-limit': undefined };
  sim.createPod('pod', clientTemplate({ ...unset, 'workload-profile': 'small', 'vram-limit': '16384Mi' }));
  sim.settle();
  const resources = { ...SHARE, limits: { tflops: '20', vram: '16Gi' } };
  expect(sim.store.list(workloads)[0].spec).toEqual({
    ...spec,
    resources,
    poolName: 'pool',
    qos: 'medium',
  });
});

test.each([
  [{ gpupool: 'nowhere' }, 'gpupool]: there is no GPUPool nowhere'],
  [{ gpupool: '../pools' }, 'gpupool]: must be the name'],
  [{ 'workload-profile': 'big' }, 'no WorkloadProfile big'],
  [{ 'vram-request': '4 gigs' }, 'vram-request]: must be a quantity'],
  [{ 'tflops-limit': '-1' }, 'tflops-limit]: must be a quantity'],
  [{ qos: 'gold' }, 'qos]: must be low, medium, high or critical'],
  [{ 'gpu-count': 'two' }, 'gpu-count]: must be a whole number'],
  [{ 'is-local-gpu': 'yes' }, 'is-local-gpu]: must be'],
  [{ 'inject-container': '' }, 'inject-container]: must list the containers that use a GPU, from app, proxy'],
  [{ 'inject-container': 'app,ap' }, 'inject-container]: must list'],
])('a pod annotated %j is refused', (annotations, message) => {
  expect(admit(running(), { 'inject-container': 'app', ...annotations }, TWO).refusal).toContain(message);
});

test('a pod is refused if no pool is the default, or its pool has no image for it', () => {
  expect(admit(running({ isDefault: false })).refusal).toContain('is-default-pool');
  const remoteOnly = running({ config: { client: { embeddedModeImage: '' } } });
  expect(admit(remoteOnly, { 'is-local-gpu': 'true' }).refusal).toContain('embeddedModeImage');
});

test('a pool that has yet to be planned already injects', () => {
  const sim = new GpuPoolSimulation();
  sim.apply(gpuPool());
  expect(tagOf(admit(sim).object)).toBe('1');
});

test('a high QoS gives its priority class if that exists, and a warning if not', () => {
  const sim = running();
  expect(admit(sim, { qos: 'high' }).warnings).toEqual([
    expect.stringContaining('no PriorityClass tensor-fusion-high'),
  ]);
  sim.apply({
    apiVersion: 'scheduling.k8s.io/v1',
    kind: 'PriorityClass',
    metadata: { name: 'tensor-fusion-high' },
  });
  expect(admit(sim, { qos: 'high' }).object.spec.priorityClassName).toBe('tensor-fusion-high');
  expect(admit(sim, { qos: 'high' }, { priorityClassName: 'mine' }).object.spec.priorityClassName).toBe(
    'mine',
  );
});

test('an annotation that Muster does not act on draws a warning', () => {
  expect(admit(running(), { 'dedicated-gpu': 'true' }).warnings).toEqual([
    expect.stringContaining('dedicated-gpu'),
  ]);
});

test('a reservation counts at once, and ends if its pod never appears', () => {
  const sim = running();
  const ownerReferences = [ownerReferenceTo(sim.clients('app', 0))];
  const ask = () => admit(sim, { 'enabled-replicas': '1' }, {}, { generateName: 'app-', ownerReferences });
  sim.makeClaim(ask().claim);
  expect(ask()).toEqual({});
  sim.now += 30_000;
  expect(tagOf(ask().object)).toBe('1');
});
