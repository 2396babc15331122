// Against stand-in servers on loopback: one for a pod, and one that no request may reach.
import { once } from 'node:events';
import { createServer } from 'node:http';
import { expect, onTestFinished, test, vi } from 'vitest';
import { PodRequests } from '../../../src/engine/probes/pod-requests.ts';
import { Prober } from '../../../src/engine/probes/prober.ts';
import { ApiError } from '../../../src/kube/errors.ts';

async function standIn(handler = (_request, response) => response.end('ok')) {
  const requests = [];
  const server = createServer((request, response) => (requests.push(request), handler(request, response)));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  return { requests, port: server.address().port };
}

const token = { secret: 'ray', key: 'token', header: 'x-token' };
const podIn = (namespace, phase = 'Running') => ({
  metadata: { name: 'head', namespace, uid: namespace },
  status: { phase, podIP: '127.0.0.1' },
});

const PASSWORD = 'hunter2 "é"';
const env = [{ name: 'PASSWORD', valueFrom: { secretKeyRef: { name: 'db', key: 'password' } } }];

function sender({ mayReadPods = true } = {}) {
  const standInClient = {
    async get({ kind }, { namespace, name }) {
      if (kind === 'Pod' && !mayReadPods) throw new ApiError(403, 'forbidden');
      if (kind === 'Pod') return { ...podIn(namespace), spec: { containers: [{ env }] } };
      return {
        data:
          name === 'db'
            ? { password: Buffer.from(PASSWORD).toString('base64') }
            : { token: btoa(`of-${namespace}`) },
      };
    },
  };
  const requests = new PodRequests(standInClient, false);
  onTestFinished(() => requests.close());
  return (port, { pod = podIn('tenant'), path = '/', timeout = 30_000 } = {}) =>
    requests.send({ endpoint: { pod, port, token }, method: 'GET', path, timeout });
}

test.for([301, 302, 307, 308])(
  'a redirect with %i is an answer, and the token goes no further',
  async (status) => {
    const elsewhere = await standIn();
    const location = `http://127.0.0.1:${elsewhere.port}/`;
    const pod = await standIn((_, response) => response.writeHead(status, { location }).end());
    expect(await sender()(pod.port)).toMatchObject({ status });
    expect(elsewhere.requests).toEqual([]);
  },
);

test('Secrets of one name in two namespaces are never mixed up', async () => {
  const [{ port, requests }, send] = [await standIn(), sender()];
  for (const namespace of ['other', 'tenant', 'other']) await send(port, { pod: podIn(namespace) });
  expect(requests.map(({ headers }) => headers['x-token'])).toEqual(
    ['other', 'tenant', 'other'].map((namespace) => `Bearer of-${namespace}`),
  );
});

test("a reply's messages lose the pod's Secrets, however JSON spells them, and its other fields stay", async () => {
  const reply = { entrypoint: PASSWORD, apps: [{ message: `log:\n${PASSWORD} of-tenant` }] };
  const asPythonWrites = JSON.stringify(reply, undefined, 1).replaceAll('é', String.raw`\u00e9`);
  const { port } = await standIn((_, response) => response.end(asPythonWrites));
  expect(JSON.parse((await sender()(port)).body)).toEqual({
    entrypoint: PASSWORD,
    apps: [{ message: 'log:\n[secret] [token]' }],
  });
});

test("an error's whole body loses the pod's Secrets", async () => {
  const { port } = await standIn((_, response) => response.writeHead(500).end(`KeyError: ${PASSWORD}`));
  expect((await sender()(port)).body).toBe('KeyError: [secret]');
});

test("messages are withheld, and the reply kept, where the pod's Secrets cannot be known", async () => {
  const { port } = await standIn((_, response) =>
    response.end(JSON.stringify({ status: 'FAILED', message: PASSWORD })),
  );
  expect(JSON.parse((await sender({ mayReadPods: false })(port)).body)).toEqual({
    status: 'FAILED',
    message: expect.stringMatching(/^\[withheld/),
  });
});

test('nothing is sent to a pod that has ended, up a path, or to what is not a port', async () => {
  const [{ port, requests }, send] = [await standIn(), sender()];
  await expect(send(port, { pod: podIn('tenant', 'Failed') })).rejects.toThrow('has ended');
  for (const path of ['/api/jobs/../x', '/api/jobs/%2e%2e/stop', '/api/a%2F..%2Fb', '/api/jobs/..', 'api'])
    await expect(send(port, { path })).rejects.toThrow('not a plain path');
  for (const bad of [port + 0.5, port + 65_536, -port, Infinity])
    await expect(send(bad)).rejects.toThrow('is not a port');
  expect(requests).toEqual([]);
});

test.for([
  ['says nothing', () => {}, /no answer within/],
  ['stops halfway', (_, response) => response.write('{'), /no answer within/],
  ['does not speak HTTP', ({ socket }) => socket.end('\0garbage\r\n\r\n'), /Parse Error/],
  [
    'sends headers without end',
    ({ socket }) => socket.write(`HTTP/1.1 200 OK\r\na: ${'x'.repeat(1e5)}`),
    /overflow/,
  ],
])('a pod that %s fails the request', async ([name, handler, error]) => {
  const { port } = await standIn(handler);
  const timeout = /nothing|halfway/.test(name) ? 200 : undefined;
  await expect(sender()(port, { timeout })).rejects.toThrow(error);
});

test('an answer nested deeper than the stack fails the probe, and not the process', async () => {
  const body = '['.repeat(200_000) + ']'.repeat(200_000);
  const prober = new Prober({ isRead: () => true, notify() {} }, async () => ({ status: 200, body }));
  onTestFinished(() => prober.stop());
  const endpoint = { pod: podIn('tenant'), port: 1 };
  const probe = { endpoint, path: '/', every: 20, read: (reply) => JSON.parse(reply.body) };
  await vi.waitUntil(() => prober.answer('topic', probe)?.ok === false, { timeout: 30_000, interval: 1 });
  expect(prober.answer('topic', probe).error).toMatch(/stack/);
});
