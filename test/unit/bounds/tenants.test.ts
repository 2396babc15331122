// What someone who may create workloads in one namespace can and cannot make the planners do.
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { pods, roleBindings, secrets, services } from '../../../src/api/core-kinds.ts';
import { pathOf } from '../../../src/kube/client.ts';
import { assignmentKey, assignmentsOf } from '../../../src/workloads/gpu-pool/client/config-assignment.ts';
import { workloads } from '../../../src/workloads/gpu-pool/workload/api.ts';
import { simulateEveryFamily } from '../../support/every-family.ts';
import { GpuPoolSimulation } from '../../support/gpu-pool-simulation.ts';
import { clientTemplate } from '../../support/gpu-pool.ts';
import { modelServing, role } from '../../support/model-serving.ts';
import { mpiJob } from '../../support/mpi.ts';
import { rayCluster, rayTemplate, workerGroup } from '../../support/ray-cluster.ts';
import { ON_SHARED, rayCronJob, rayJob, sharedCluster, simulatedJob } from '../../support/ray-job.ts';
import { rayService, simulateService } from '../../support/ray-service.ts';
import { expectAlways } from '../../support/seeded.ts';
import { StandInServe } from '../../support/stand-in-serve.ts';

const metadata = {
  namespace: 'other',
  ownerReferences: [{ apiVersion: 'v1', kind: 'Secret', name: 'theirs', uid: 'their-uid', controller: true }],
};
const template = { ...rayTemplate(), metadata };
const { spec: cluster } = rayCluster({
  rayVersion: '2.54.0',
  authOptions: { mode: 'token' },
  enableInTreeAutoscaling: true,
  head: { template, headService: { metadata }, enableIngress: true },
  groups: [workerGroup('small', 1, { template })],
});
const submitterPodTemplate = { ...rayTemplate({}, { restartPolicy: 'Never' }), metadata };
const job = rayJob({ rayClusterSpec: cluster, submitterPodTemplate });
const mpiRoles = { launcher: { template }, worker: { template } };

test.for([
  { ...rayCluster(), spec: cluster },
  job,
  rayCronJob({ jobTemplate: job.spec }),
  rayService({ cluster, serveService: { metadata } }),
  mpiJob('v1', mpiRoles),
  mpiJob('v2beta1', mpiRoles),
  modelServing({ roles: [role('decode', { entryTemplate: template, workerTemplate: template })] }),
])('a $apiVersion $kind ignores a namespace and an owner in its templates', async (manifest) => {
  const serve = new StandInServe();
  const reached = new Set();
  const sim = await simulateEveryFamily({
    missed: (_kind, _name, namespace) => reached.add(namespace),
    reply(request) {
      reached.add(request.endpoint.pod.metadata.namespace);
      return serve.reply(request);
    },
  });
  sim.apply({ ...manifest, metadata: { name: 'mine', namespace: 'tenant' } });
  sim.settle();
  sim.advance(3_600_000);

  expect(sim.store.list(pods).length).toBeGreaterThan(1);
  const [, ...children] = sim.store.all();
  const uids = sim.store.all().map((object) => object.metadata.uid);
  for (const child of children) {
    reached.add(child.metadata.namespace);
    expect(child.metadata.ownerReferences).toEqual([
      expect.objectContaining({ uid: expect.toBeOneOf(uids) }),
    ]);
  }
  for (const { subjects, roleRef } of sim.store.list(roleBindings)) {
    expect(roleRef.kind).toBe('Role');
    for (const { namespace } of subjects) reached.add(namespace);
  }
  expect([...reached]).toEqual(['tenant']);
});

test("a selector, or a forged status, does not find another namespace's cluster", async () => {
  const run = await simulatedJob({ ...ON_SHARED, submissionMode: 'HTTPMode' }, { shared: null });
  run.sim.apply({ ...sharedCluster(), metadata: { name: 'shared', namespace: 'other' } });
  run.sim.settle();
  expect(run.cause.reason).toBe('RayClusterNotFound');
  run.store.patch(run.job, { status: { jobDeploymentStatus: 'Running' } });
  run.sim.settle();
  expect([run.phase, run.ray.requests]).toEqual(['Failed', []]);
});

test('addresses in a status are never where a request goes', async () => {
  const run = await simulatedJob({ submissionMode: 'HTTPMode' });
  const asked = new Set();
  run.sim.assume.reply = ({ endpoint: { pod, port } }) => void asked.add(`${pod.status.podIP}:${port}`);
  const head = { podIP: 'forged.invalid', serviceIP: 'forged.invalid', podName: 'forged' };
  run.store.patch(run.cluster, { status: { head, endpoints: { dashboard: '1' } } });
  run.store.patch(run.job, { status: { dashboardURL: 'forged.invalid:1', rayClusterStatus: { head } } });
  run.sim.settle();
  expect([...asked]).toEqual([`${run.head.status.podIP}:8265`]);
});

test("any name is refused, or is one segment of its namespace's path even once decoded", async () => {
  const unit = fc.constantFrom('.', '..', '/', '%', '%2f', '2e', '?', '#', '\\', 'other', ' ');
  const property = fc.property(fc.string({ unit, maxLength: 6 }), (name) => {
    let path;
    try {
      path = pathOf(secrets, { namespace: 'tenant', name });
    } catch (error) {
      return error.message.endsWith('is not a valid name');
    }
    const decoded = decodeURIComponent(decodeURIComponent(new URL(path, 'https://api.test').pathname));
    return /^\/api\/v1\/namespaces\/tenant\/secrets\/(?!\.{0,2}$)[^/]+$/.test(decoded);
  });
  await expectAlways(property, 2000);
});

test("an annotation on a Service cannot reach the operator's own prototypes", () => {
  const world = simulateService(rayService());
  const annotations = { 'muster.dev/spec-keys': 'sessionAffinityConfig.__proto__.isPrototypeOf' };
  const original = Object.getOwnPropertyDescriptor(Object.prototype, 'isPrototypeOf');
  world.patch(world.get(services, 'demo-serve-svc'), {
    metadata: { annotations },
    spec: { sessionAffinityConfig: { clientIP: {} } },
  });
  expect(Object.getOwnPropertyDescriptor(Object.prototype, 'isPrototypeOf')).toEqual(original);
});

test("an annotation on a GPU workload cannot have another namespace's pod evicted", () => {
  const sim = GpuPoolSimulation.of('client', 4).edit({ client: 'bad' });
  const client = clientTemplate();
  const owner = { apiVersion: 'a/v1', kind: 'Theirs', name: 'theirs', uid: 'their-uid' };
  const theirs = sim.store.create({
    apiVersion: 'v1',
    kind: 'Pod',
    metadata: { ...client.metadata, name: 'theirs', namespace: 'other', ownerReferences: [owner] },
    spec: client.spec,
  });
  const [workload] = sim.store.list(workloads);
  const [, genuine] = assignmentsOf(workload)[0];
  const annotations = { [assignmentKey(owner)]: JSON.stringify({ ...genuine, owner }) };
  sim.change(workload, { metadata: { annotations } });
  sim.advance(60_000);
  expect(sim.store.find(theirs)).toBe(theirs);
});
