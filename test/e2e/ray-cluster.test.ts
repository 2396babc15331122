// One real Ray cluster goes through every check, since starting it is most of the cost.
import { expect, inject, test } from 'vitest';
import { pods, secrets } from '../../src/api/core-kinds.ts';
import { isReady } from '../../src/common/pods/state.ts';
import { rayClusters } from '../../src/workloads/ray/cluster/api/index.ts';
import { testBed, until } from '../support/cluster.ts';
import { conditionOf } from '../support/ray-cluster.ts';
import { onSandboxRay, RAY_IMAGE } from '../support/ray-image.ts';
import { readManifests } from '../support/upstream.ts';

const PASSWORD = 'open-sesame';

const START_COUNTER = `
@ray.remote(num_cpus=1)
class Counter:
    count = 0
    def add(self):
        self.count += 1
        return self.count
print(ray.get(Counter.options(name="counter", lifetime="detached").remote().add.remote()))`;

const USE_COUNTER = `
print(ray.get(ray.get_actor("counter").add.remote()))`;

const RUN_TASK = 'import ray; print(ray.get(ray.remote(lambda: 6 * 7).remote()))';

const ASK_DASHBOARD = `
import http.client, sys
connection = http.client.HTTPConnection("elastic-head-svc", 8265)
connection.request("GET", "/api/jobs/", headers={"Authorization": "Bearer " + sys.argv[1]} if sys.argv[1:] else {})
print(connection.getresponse().status)`;

async function startRedis(bed) {
  const redis = {
    name: 'redis',
    image: RAY_IMAGE,
    command: ['redis-server', '--requirepass', PASSWORD, '--dir', '/tmp'],
  };
  await bed.create({
    apiVersion: 'v1',
    kind: 'Pod',
    metadata: { name: 'redis', labels: { app: 'redis' } },
    spec: { containers: [redis] },
  });
  await bed.kubectl('expose', 'pod/redis', '--port=6379');
  await until(async () => isReady(await bed.get(pods, 'redis')));
}

function faultTolerantExample() {
  const [manifest] = onSandboxRay(readManifests('examples/ray-cluster.yaml'));
  const { spec } = manifest;
  // Workers and the autoscaler must follow it.
  spec.headGroupSpec.rayStartParams.port = '6380';
  spec.autoscalerOptions.idleTimeoutSeconds = 10;
  spec.gcsFaultToleranceOptions = { redisAddress: 'redis:6379', redisPassword: { value: PASSWORD } };
  for (const { template } of [spec.headGroupSpec, ...spec.workerGroupSpecs]) {
    template.spec.terminationGracePeriodSeconds = 2;
  }
  return manifest;
}

test.runIf(inject('realPods'))(
  'a cluster demands its token, autoscales from 0 and back, outlives its head, and leaves nothing in Redis',
  async () => {
    const bed = await testBed();
    const began = Date.now();
    const reached = (stage) => console.log(`${stage} after ${Math.round((Date.now() - began) / 1000)} s`);
    const cluster = () => bed.get(rayClusters, 'elastic');
    const workers = () => bed.list(pods, 'ray.io/node-type=worker');
    /** A new head has the old one's name. */
    const readyHead = (otherUid?) =>
      until(async () => {
        const now = await cluster();
        const name = now.status?.head?.podName;
        if (conditionOf(now, 'HeadPodReady')?.status !== 'True') return false;
        const pod = await bed.get(pods, name);
        return pod.metadata.uid !== otherUid && isReady(pod) && name;
      });
    const python = async (pod, ...args) =>
      (await bed.kubectl('exec', pod, '--container=head', '--', 'timeout', '90', 'python', '-c', ...args))
        .trim()
        .split('\n')
        .at(-1);
    const drive = (pod, script) =>
      python(
        pod,
        `import ray\nray.init(namespace="test", logging_level="error", log_to_driver=False)${script}`,
      );
    const redisKeys = async () =>
      Number(
        await bed.kubectl('exec', 'redis', '--', 'redis-cli', '--no-auth-warning', '-a', PASSWORD, 'dbsize'),
      );

    await startRedis(bed);
    await bed.create(faultTolerantExample());
    const firstHead = await readyHead();
    reached('head ready');

    const token = Buffer.from((await bed.get(secrets, 'elastic')).data.auth_token, 'base64').toString();
    expect(await python(firstHead, ASK_DASHBOARD)).toBe('401');
    expect(await python(firstHead, ASK_DASHBOARD, 'not-the-token')).toBe('403');
    expect(await python(firstHead, ASK_DASHBOARD, token)).toBe('200');

    const replicas = async () => (await cluster()).spec.workerGroupSpecs[0].replicas;
    expect(await workers()).toEqual([]);
    expect(await python('service/elastic-head-svc', RUN_TASK)).toBe('42');
    expect([await replicas(), (await workers()).length]).toEqual([1, 1]);
    reached('grown');
    await until(async () => (await replicas()) === 0 && (await workers()).length === 0);
    reached('shrunk');

    expect(await drive(firstHead, START_COUNTER)).toBe('1');
    const { metadata: lost } = await bed.delete(pods, firstHead);
    const secondHead = await readyHead(lost.uid);
    reached('second head ready');
    expect(await drive(secondHead, USE_COUNTER)).toBe('2');
    reached('actor found again');

    expect(await redisKeys()).toBeGreaterThan(0);
    await bed.delete(rayClusters, 'elastic');
    await until(async () => !(await cluster()));
    expect(await redisKeys()).toBe(0);
    expect(bed.log.join('')).not.toContain(token);
    reached('cleaned up');
  },
);
