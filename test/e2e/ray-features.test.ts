// A RayCluster's optional features on real Ray, each with as few pods as prove it.
import { join } from 'node:path';
import { describe, expect, inject, onTestFinished, test } from 'vitest';
import { nodes, pods, secrets } from '../../src/api/core-kinds.ts';
import { kindOf } from '../../src/api/kind.ts';
import { isReady } from '../../src/common/pods/state.ts';
import { claims } from '../../src/workloads/ray/cluster/api/children.ts';
import { rayClusters } from '../../src/workloads/ray/cluster/api/index.ts';
import { isRayAtLeast } from '../../src/workloads/ray/cluster/spec.ts';
import { certManagerBed, ISSUER } from '../support/cert-manager.ts';
import { testBed, until } from '../support/cluster.ts';
import { conditionOf, rayCluster, rayTemplate, workerGroup } from '../support/ray-cluster.ts';
import { RAY_IMAGE, RAY_VERSION } from '../support/ray-image.ts';
import { untilJob } from '../support/ray-job-bed.ts';
import { rayJob } from '../support/ray-job.ts';

const hasRay = (minor) => isRayAtLeast({ rayVersion: RAY_VERSION }, minor);
const volumes = kindOf('v1', 'PersistentVolume', { clusterScoped: true });

const node = (cpus) => ({
  rayStartParams: { 'num-cpus': String(cpus), 'object-store-memory': '100000000' },
  template: rayTemplate({ image: RAY_IMAGE }, { terminationGracePeriodSeconds: 1 }),
});
const smallCluster = (spec) => rayCluster({ rayVersion: RAY_VERSION, head: node(0), groups: [], ...spec });

function untilReadyHead(bed, earlier?) {
  return until(async () =>
    (await bed.list(pods, 'ray.io/node-type=head')).find(
      (pod) => isReady(pod) && pod.metadata.uid !== earlier?.metadata.uid,
    ),
  );
}

const inPod = (bed, { metadata }, ...command) =>
  bed.kubectl('exec', metadata.name, '-c', 'ray', '--', ...command);
const python = async (bed, pod, script) =>
  (await inPod(bed, pod, 'python', '-c', script)).trim().split('\n').at(-1);

const WHERE_TASKS_RUN = `
import ray
ray.init()
node = ray.get(ray.remote(lambda: ray.get_runtime_context().get_node_id()).remote())
labels = next(each["Labels"] for each in ray.nodes() if each["NodeID"] == node)
assert labels["machine"] == MACHINE, labels`;

/** How GCS answers a client that trusts the authority, without a certificate and then with one. */
const HANDSHAKES = `
import socket, ssl
def answer(has_certificate):
    context = ssl.create_default_context(cafile="/etc/ray/tls/ca.crt")
    context.set_alpn_protocols(["h2"])
    if has_certificate:
        context.load_cert_chain("/etc/ray/tls/tls.crt", "/etc/ray/tls/tls.key")
    try:
        connection = context.wrap_socket(socket.create_connection(("127.0.0.1", 6379), 20), server_hostname="localhost")
        return "served" if connection.recv(1) else "refused"
    except (ssl.SSLError, ConnectionError):
        return "refused"
print(answer(False), answer(True))`;

const KEEPER = `
import ray
ray.init(namespace="test", log_to_driver=False)
@ray.remote(num_cpus=0, max_restarts=-1)
class Keeper:
    def name(self):
        return ray.get_runtime_context().get_actor_id()
`;

describe.runIf(inject('realPods'))(`on Ray ${RAY_VERSION}`, () => {
  test.runIf(hasRay(45))(
    `a job runs over mutual TLS from ${ISSUER}, on a worker with its Node's label`,
    async () => {
      const key = 'kubernetes.io/hostname';
      const bed = await certManagerBed({ flags: { allowedNodeLabels: key } });
      const [{ metadata: machine }] = await bed.client.list(nodes, {});
      const labelRefs = [
        { name: 'machine', valueFrom: { nodeRef: { fieldPath: `metadata.labels['${key}']` } } },
      ];
      const groups = [workerGroup('work', 1, { ...node(1), labelRefs })];
      const { spec: rayClusterSpec } = smallCluster({ tlsOptions: { enabled: true }, groups });
      const entrypoint = `python -c '${WHERE_TASKS_RUN.replace('MACHINE', JSON.stringify(machine.labels[key]))}'`;
      await bed.create(rayJob({ rayClusterSpec, entrypoint, submissionMode: 'HTTPMode' }));

      const status = await untilJob(bed, 'train', { endTime: expect.any(String) });
      expect(status).toMatchObject({ jobDeploymentStatus: 'Complete', jobStatus: 'SUCCEEDED' });
      expect(await python(bed, await untilReadyHead(bed), HANDSHAKES)).toBe('refused served');
      const owners = (await bed.list(secrets)).map(({ metadata }) => metadata.ownerReferences?.[0].kind);
      expect(owners).toEqual(['Certificate', 'Certificate', 'Certificate']);
    },
  );

  test.runIf(hasRay(57))("RocksDB keeps a detached actor's record for the next head", async () => {
    const bed = await testBed();
    const volume = await bed.client.create(volumes, {
      metadata: { name: bed.namespace },
      spec: {
        capacity: { storage: '1Gi' },
        accessModes: ['ReadWriteOnce'],
        hostPath: { path: join(inject('sandboxDir'), bed.namespace), type: 'DirectoryOrCreate' },
      },
    });
    onTestFinished(() => bed.client.delete(volumes, volume.metadata));
    await bed.create(smallCluster({ gcsFaultToleranceOptions: { backend: 'rocksdb' } }));
    const first = await untilReadyHead(bed);
    const start = 'print(ray.get(Keeper.options(name="keeper", lifetime="detached").remote().name.remote()))';
    const actor = await python(bed, first, KEEPER + start);
    expect(actor).toMatch(/^[\da-f]{32}$/);

    await bed.delete(pods, first.metadata.name);
    const second = await untilReadyHead(bed, first);
    expect(await python(bed, second, `${KEEPER}print(ray.get_actor("keeper")._actor_id.hex())`)).toBe(actor);
    expect(await bed.list(claims)).toMatchObject([{ status: { phase: 'Bound' } }]);
  });

  test('a cluster is busy with a driver or a job, and is suspended once they have ended', async () => {
    const bed = await testBed();
    await bed.create(smallCluster({ idleTerminationOptions: { timeoutSeconds: 3600 } }));
    const head = await untilReadyHead(bed);
    const cluster = () => bed.get(rayClusters, 'demo');
    const untilIdleIs = (reason) =>
      expect
        .poll(async () => conditionOf(await cluster(), 'Idle'), { timeout: 90_000, interval: 300 })
        .toMatchObject({ reason });
    const submit = (entrypoint) => {
      const request = ['-sSf', '-H', 'content-type: application/json', '-d', JSON.stringify({ entrypoint })];
      return inPod(bed, head, 'curl', ...request, 'localhost:8265/api/jobs/');
    };

    await submit('until [ -e /tmp/job-ends ]; do sleep 1; done');
    await bed.patch(rayClusters, 'demo', { spec: { idleTerminationOptions: { timeoutSeconds: 8 } } });
    await untilIdleIs('JobNotFinished');
    const driver = python(
      bed,
      head,
      'import os, ray, time\nray.init()\nwhile not os.path.exists("/tmp/driver-ends"): time.sleep(0.5)',
    );
    await untilIdleIs('DriverConnected');
    await inPod(bed, head, 'touch', '/tmp/job-ends');
    const ending = Date.now();
    await inPod(bed, head, 'touch', '/tmp/driver-ends');
    await driver;

    await until(
      async () => conditionOf(await cluster(), 'RayClusterSuspended').reason === 'RayClusterIdleSuspended',
    );
    const { spec, status } = await cluster();
    expect([spec.idleSuspend, await bed.list(pods)]).toEqual([true, []]);
    expect(Date.parse(status.stateTransitionTimes.suspended)).toBeGreaterThanOrEqual(ending + 7000);
  });
});
