import { once } from 'node:events';
import { createServer, get } from 'node:http';
import { afterAll, beforeAll, expect, inject, onTestFinished, test, vi } from 'vitest';
import {
  endpointSlices,
  namespaces,
  nodes,
  pods,
  serviceAccounts,
  services,
} from '../../src/api/core-kinds.ts';
import { isReady } from '../../src/common/pods/state.ts';
import { connect } from '../../src/kube/client.ts';
import { loopbackOf } from '../../src/sandbox/addresses.ts';
import { simulatedNode } from '../../src/sandbox/node/simulated-node.ts';

const client = connect({ kubeconfig: inject('kubeconfig') });
const namespace = 'simulated-pods';
const until = (check) => vi.waitUntil(check, { timeout: 30_000, interval: 50 });
const read = (name) => client.get(pods, { namespace, name });

function createPod(name, { annotations, ...spec } = {}) {
  return client.create(pods, {
    metadata: { namespace, name, annotations, labels: { app: name } },
    spec: { containers: [{ name: 'main', image: 'none' }], ...spec },
  });
}

async function readyPod(name, spec?) {
  await createPod(name, spec);
  await until(async () => isReady(await read(name)));
  return read(name);
}

beforeAll(async () => {
  await client.create(namespaces, { metadata: { name: namespace } });
  await until(() => client.get(serviceAccounts, { namespace, name: 'default' }));
});

afterAll(async () => {
  await client.delete(namespaces, { name: namespace });
  client.close();
});

test('a pod becomes ready, with its init containers done and its sidecars running', async () => {
  const initContainers = [
    { name: 'init', image: 'none' },
    { name: 'sidecar', image: 'none', restartPolicy: 'Always' },
  ];
  const { status } = await readyPod('whole', { initContainers });
  expect(status.initContainerStatuses.map(({ state }) => Object.keys(state))).toEqual([
    ['terminated'],
    ['running'],
  ]);
  expect(status.conditions.map(({ type }) => type)).toContain('PodScheduled');
});

test('a status written afterwards stays, and a manual pod gets none', async () => {
  const pod = await readyPod('fails');
  await client.patch(pods, pod.metadata, { status: { phase: 'Failed' } }, { subresource: 'status' });
  await createPod('manual', { nodeName: 'simulated-1', annotations: { 'muster.dev/simulate': 'manual' } });
  await readyPod('later');
  expect((await read('fails')).status.phase).toBe('Failed');
  expect((await read('manual')).status.phase).toBe('Pending');
});

test('a pod fails at its deadline, even one that was added later, and keeps the conditions of others', async () => {
  await readyPod('patient', { activeDeadlineSeconds: 2 ** 31 - 1 });
  await createPod('brief', { activeDeadlineSeconds: 2 });
  const { metadata } = await readyPod('ended');
  const conditions = [{ type: 'example.com/noted', status: 'True' }];
  await client.patch(
    pods,
    metadata,
    { status: { conditions } },
    { type: 'strategic', subresource: 'status' },
  );
  await client.patch(pods, metadata, { spec: { activeDeadlineSeconds: 1 } });

  for (const name of ['brief', 'ended']) {
    await until(async () => (await read(name)).status.phase === 'Failed');
    const pod = await read(name);
    expect([pod.status.reason, isReady(pod)]).toEqual(['DeadlineExceeded', false]);
    expect(Object.keys(pod.status.containerStatuses[0].state)).toEqual(['terminated']);
  }
  expect((await read('ended')).status.conditions).toContainEqual(expect.objectContaining(conditions[0]));
  expect(isReady(await read('patient'))).toBe(true);
});

test('a deletion is finished, unless the pod is stuck', async () => {
  const stuck = await createPod('stuck', {
    nodeName: 'simulated-1',
    annotations: { 'muster.dev/simulate': 'stuck' },
  });
  await client.delete(pods, stuck.metadata);
  await client.delete(pods, (await readyPod('leaves')).metadata);
  await until(async () => !(await read('leaves')));
  expect((await read('stuck')).metadata.deletionTimestamp).toBeDefined();
  await client.delete(pods, stuck.metadata, { gracePeriodSeconds: 0 });
});

test('a pod runs on a node that was added later', async () => {
  const node = await client.create(
    nodes,
    simulatedNode('with-widget', { capacity: { 'example.com/widget': '1' } }),
  );
  onTestFinished(() => client.delete(nodes, node.metadata));
  const containers = [{ name: 'main', image: 'none', resources: { limits: { 'example.com/widget': '1' } } }];
  expect((await readyPod('widget', { containers })).spec.nodeName).toBe('with-widget');
});

test('a stand-in answers for a pod directly, through the pod proxy and through its Service', async () => {
  const { podIP } = (await readyPod('web')).status;
  const server = createServer((_request, response) => response.end('hello'));
  await once(server.listen(0, loopbackOf(podIP)), 'listening');
  onTestFinished(() => void server.close());
  const { port } = server.address();
  await client.create(services, {
    metadata: { namespace, name: 'web' },
    spec: { selector: { app: 'web' }, ports: [{ port: 80, targetPort: port }] },
  });
  await until(async () =>
    (await client.list(endpointSlices, { namespace })).some(
      ({ endpoints }) => endpoints?.[0]?.conditions.ready,
    ),
  );

  const [direct] = await once(get(`http://${podIP}:${port}`), 'response');
  expect(direct.resume().statusCode).toBe(200);
  const proxy = (target) => client.text({ path: `/api/v1/namespaces/${namespace}/${target}/proxy/` });
  expect(await proxy(`pods/web:${port}`)).toBe('hello');
  await expect.poll(() => proxy('services/web:80'), { timeout: 30_000 }).toBe('hello');
});
