import { expect, test } from 'vitest';
import { pods, secrets } from '../../../src/api/core-kinds.ts';
import { rayClusters } from '../../../src/workloads/ray/cluster/api/index.ts';
import { testBed, until, untilIdle } from '../../support/cluster.ts';
import { faultProxy } from '../../support/fault-proxy.ts';
import { rayCluster, workerGroup } from '../../support/ray-cluster.ts';

const cluster = (name, workers) => rayCluster({ metadata: { name }, groups: [workerGroup('work', workers)] });
const isPodCreate = ({ method, path }) => method === 'POST' && path.endsWith('/pods');

async function proxiedBed(options = {}) {
  const proxy = await faultProxy();
  return { proxy, bed: await testBed({ flags: { kubeconfig: proxy.kubeconfig }, ...options }) };
}

test("a small cluster's pod does not wait for a large one's (kuberay#3909)", async () => {
  const { bed, proxy } = await proxiedBed();
  await bed.create(cluster('small', 0));
  await bed.create(cluster('large', 2000));
  const creates = () => proxy.requests.filter(isPodCreate);
  await until(() => creates().length > 40);
  await bed.patch(rayClusters, 'small', { spec: cluster('small', 1).spec });
  const atEdit = creates().length;
  const position = await until(() => creates().findIndex(({ body }) => body.includes('"small-work-')) + 1);
  await bed.operator.stop();
  expect(position - atEdit).toBeLessThan(500);
});

test('unrelated pods and Secrets are never read, so their number costs nothing (kuberay#4625)', async () => {
  const { bed, proxy } = await proxiedBed({ operator: false });
  const metadata = { name: 'unrelated', namespace: bed.namespace, labels: { app: 'unrelated' } };
  await bed.client.create(pods, { metadata, spec: { containers: [{ name: 'main', image: 'none' }] } });
  await bed.client.create(secrets, { metadata });
  await bed.create(cluster('ours', 1));
  await bed.startOperator();
  await until(async () => (await bed.get(rayClusters, 'ours')).status?.state === 'ready');

  const reads = proxy.requests.filter(({ method }) => method === 'GET');
  const asLists = new Set(
    reads.map(({ path }) => path.replace('watch=true', '').replace(/resourceVersion=\d+/, '')),
  );
  const answers = await Promise.all([...asLists].map((path) => bed.client.text({ path }).catch(String)));
  expect(answers.join()).toContain('ours-work-');
  expect(answers.join()).not.toContain('unrelated');
});

test('a starting operator acts on its clusters before it has listed the pods of kinds that are not in use', async () => {
  const { bed, proxy } = await proxiedBed({ operator: false });
  let release;
  const released = new Promise((resolve) => (release = resolve));
  const isOfMpi = ({ path }) => path.includes('/pods?') && path.includes('training.kubeflow.org');
  proxy.fault = (request) => (isOfMpi(request) ? released : undefined);
  await bed.create(cluster('ours', 1));
  const starting = bed.startOperator();
  await until(() => proxy.requests.some(isOfMpi));
  await until(async () => (await bed.get(rayClusters, 'ours')).status?.state === 'ready');
  release();
  await starting;
});

test('with pod events late and a crash halfway, 51 pods take 51 creates and no delete (kuberay#715)', async () => {
  const { bed, proxy } = await proxiedBed();
  const release = proxy.holdWatches('pods');
  const crashing = bed.operator;
  proxy.fault = () => {
    if (proxy.count('POST', /\/pods$/) === 25) void crashing.kill();
  };
  await bed.create(cluster('ours', 50));
  await crashing.finished;
  // In production, this is what the wait for the Lease is for.
  await until(() => proxy.inFlight === 0);
  expect((await bed.list(pods)).length).toBeLessThan(51);

  await untilIdle(await bed.startOperator());
  release();
  await until(async () => (await bed.get(rayClusters, 'ours')).status?.state === 'ready');
  expect([proxy.count('POST', /\/pods$/), proxy.count('DELETE', /./)]).toEqual([51, 0]);
  expect(await bed.list(pods)).toHaveLength(51);
});

test('--qps and --burst cap all requests together', async () => {
  const [qps, burst, start] = [10, 5, performance.now()];
  const { bed, proxy } = await proxiedBed({ operator: false });
  const arrivals = [];
  proxy.fault = () => void arrivals.push((performance.now() - start) / 1000);
  await bed.create(cluster('ours', 40));
  await bed.startOperator({ flags: { controllers: 'ray', qps, burst } });
  await until(async () => (await bed.get(rayClusters, 'ours')).status?.state === 'ready');

  expect(arrivals.length).toBeGreaterThan(41);
  // A slow machine only makes requests later. Timers may fire a millisecond early.
  expect(arrivals.filter((at, index) => index > burst + qps * at)).toEqual([]);
});

test('a warning does not queue behind other Events, and each keeps the time at which it happened', async () => {
  const { bed, proxy } = await proxiedBed();
  let release;
  const released = new Promise((resolve) => (release = resolve));
  proxy.fault = ({ path, body }) =>
    path.endsWith('/events') && body.includes('"Normal"') ? released : undefined;
  await Promise.all(['a', 'b'].map((name) => bed.create(cluster(name, 1))));
  await until(() => proxy.count('POST', /\/events$/) > 0);
  await until(async () => (await bed.get(rayClusters, 'b')).status?.state === 'ready');
  const readyAt = Date.now();

  await bed.create(cluster('invalid', 2_000_000_000));
  await until(async () => (await bed.events('invalid')).length > 0);
  release();
  await until(async () => (await bed.events('b')).length === 3);
  for (const { lastTimestamp } of await bed.events('b'))
    expect(Date.parse(lastTimestamp)).toBeLessThanOrEqual(readyAt);
});
