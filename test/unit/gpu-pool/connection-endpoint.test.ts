// The real server and cache, with a stand-in for the API server's TokenReview.
import { pino } from 'pino';
import { expect, onTestFinished, test, vi } from 'vitest';
import { pods } from '../../../src/api/core-kinds.ts';
import { Cache, topics } from '../../../src/engine/cache/cache.ts';
import { servePodEndpoint } from '../../../src/engine/pod-endpoint/server.ts';
import { parseBindAddress } from '../../../src/operator/endpoints.ts';
import { freeAddress } from '../../../src/sandbox/operator.ts';
import { connectionEndpoint } from '../../../src/workloads/gpu-pool/client/connection-endpoint.ts';
import { connections } from '../../../src/workloads/gpu-pool/workload/api.ts';

const RUNNING = { phase: 'Running', connectionURL: 'native+10.0.0.1+8000+w-1' };

async function serve(limits?) {
  const log = pino({ enabled: false });
  const cache = new Cache({ log });
  for (const kind of [pods, connections]) cache.watch({ kind, watch: 'all' });
  const create = vi.fn(async (_, { spec: { token } }) => {
    if (token === 'outage') throw new Error('unreachable');
    const [, pod] = /^of-(.*)/.exec(token) ?? [];
    const extra = pod && {
      'authentication.kubernetes.io/pod-uid': [`uid-${pod}`],
      'authentication.kubernetes.io/pod-name': [pod],
    };
    return { status: { authenticated: token !== 'forged', user: { extra } } };
  });
  const address = await freeAddress();
  const listen = parseBindAddress('', address);
  const stop = vi.fn(
    await servePodEndpoint({ endpoint: connectionEndpoint, client: { create }, log, cache, listen, limits }),
  );
  onTestFinished(() => stop.mock.calls.length > 0 || stop());
  let version = 0;
  const put = (kind, metadata, rest = {}) =>
    cache.informersOf(kind)[0].store.changed({
      ...rest,
      metadata: { namespace: 'team', resourceVersion: String(++version), ...metadata },
    });
  const isHeld = (name) =>
    cache.subscriptions.isRead(topics.object(connections, { name, namespace: 'team' }));
  return {
    create,
    stop,
    put,
    isHeld,
    untilHeld: (name) => vi.waitUntil(() => isHeld(name), { interval: 5, timeout: 10_000 }),
    connect: (pod, status?) =>
      put(
        connections,
        { name: pod, uid: `link-${pod}`, ownerReferences: [{ uid: `uid-${pod}` }] },
        { status },
      ),
    ask: async (name, token, signal?) => {
      const headers = token ? { authorization: `Bearer ${token}` } : {};
      const response = await fetch(`http://${address}/api/connection?name=${name}&namespace=team`, {
        headers,
        signal,
      });
      return [response.status, await response.text()];
    },
  };
}

test("a token gets its own pod's connection and no other, even once it is remembered", async () => {
  const { connect, ask, create } = await serve();
  for (const pod of ['a', 'b']) connect(pod, RUNNING);
  expect(await ask('a', 'of-a')).toEqual([200, RUNNING.connectionURL]);
  expect((await ask('b', 'of-a'))[0]).toBe(401);
  expect(create).toHaveBeenCalledTimes(1);
  const statuses = await Promise.all(
    [['a'], ['a', 'forged'], ['a', 'no-pod'], ['a', 'outage'], ['c', 'of-a'], ['c'], ['']].map(
      async ([name, token]) => (await ask(name, token))[0],
    ),
  );
  expect(statuses).toEqual([401, 401, 401, 503, 404, 404, 400]);
});

test('a request is held from before its connection exists until the worker runs', async () => {
  const { put, connect, ask, untilHeld, isHeld } = await serve();
  put(pods, { name: 'a', uid: 'uid-a', annotations: { 'muster.dev/connection': 'a' } });
  const answer = ask('a', 'of-a');
  await untilHeld('a');
  connect('a', { phase: 'Pending' });
  expect(isHeld('a')).toBe(true);
  connect('a', RUNNING);
  expect(await answer).toEqual([200, RUNNING.connectionURL]);
});

test('held requests are bounded for each pod and in all, and one that hangs up frees its place', async () => {
  const { connect, ask, untilHeld, isHeld, stop } = await serve({ held: 2, heldPerPod: 1 });
  for (const pod of ['a', 'b', 'c']) connect(pod);
  const hangUp = new AbortController();
  const [first, second] = [ask('a', 'of-a', hangUp.signal).catch(() => {}), ask('b', 'of-b')];
  await Promise.all([untilHeld('a'), untilHeld('b')]);
  expect([(await ask('a', 'of-a'))[0], (await ask('c', 'of-c'))[0]]).toEqual([429, 503]);
  hangUp.abort();
  await first;
  await vi.waitUntil(() => !isHeld('a'));
  const third = ask('c', 'of-c');
  await untilHeld('c');
  await stop();
  expect([(await second)[0], (await third)[0]]).toEqual([503, 503]);
});

test('a request is held for a limited time', async () => {
  const { connect, ask, isHeld } = await serve({ holdFor: 20 });
  connect('a');
  expect(await ask('a', 'of-a')).toEqual([503, '{"error":"there is no answer yet; ask again"}']);
  expect(isHeld('a')).toBe(false);
});
