import { once } from 'node:events';
import { createServer } from 'node:http';
import { pino } from 'pino';
import { expect, onTestFinished, test, vi } from 'vitest';
import { configMaps, leases, pods } from '../../../src/api/core-kinds.ts';
import { admissionHandler } from '../../../src/engine/admission/server.ts';
import { ApiError } from '../../../src/kube/errors.ts';

const POD = {
  metadata: { name: 'pod', labels: { old: 'yes' } },
  spec: { priority: 0, containers: [{ name: 'a' }] },
};

/** Serves `admit` over plain HTTP, with a stand-in for the API server. */
async function serving(admit, client = {}) {
  const webhooks = [
    { name: 'test.muster.dev', kind: pods, selects: { label: 'a', value: 'b' }, uses: [], admit },
  ];
  const server = createServer(
    admissionHandler({ webhooks, client, cached: () => [], log: pino({ enabled: false }) }),
  );
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  const post = (body, path = '/mutate/test.muster.dev?timeout=10s') =>
    fetch(`http://127.0.0.1:${server.address().port}${path}`, { method: 'POST', body });
  const send = (more?) =>
    post(JSON.stringify({ request: { uid: '1', namespace: 'team', object: POD, ...more } }));
  return { post, send, review: async (more?) => (await (await send(more)).json()).response };
}

test('the answer patches only what changed', async () => {
  const { review } = await serving(({ metadata, spec }) => ({
    object: { metadata: { ...metadata, labels: { 'a/b~c': 'new' } }, spec: { containers: spec.containers } },
    warnings: ['mind this'],
  }));
  const response = await review();
  expect(response).toMatchObject({
    uid: '1',
    allowed: true,
    patchType: 'JSONPatch',
    warnings: ['mind this'],
  });
  expect(JSON.parse(atob(response.patch))).toEqual([
    { op: 'remove', path: '/metadata/labels/old' },
    { op: 'add', path: '/metadata/labels/a~1b~0c', value: 'new' },
    { op: 'remove', path: '/spec/priority' },
  ]);
});

test('a verdict made before its reads is discarded', async () => {
  const get = vi.fn(async (_, { name, namespace }) => ({ data: { next: `${namespace}-${name}` } }));
  const { review } = await serving(
    (_, { read }) => ({
      refusal: read(configMaps, read(configMaps, 'first')?.data.next ?? 'guess')?.data.next ?? 'unread',
    }),
    { get },
  );
  expect(await review()).toMatchObject({ allowed: false, status: { message: 'team-team-first' } });
  expect(get).toHaveBeenCalledTimes(2);
});

test('a claim that loses is decided again, and a dry run makes none', async () => {
  const create = vi.fn().mockRejectedValueOnce(new ApiError(409, '')).mockResolvedValue({});
  const admit = vi.fn(() => ({
    claim: { kind: leases, held: undefined, write: { metadata: { name: 'seats' } } },
  }));
  const { review } = await serving(admit, { create });
  expect(await review({ dryRun: true })).toEqual({ uid: '1', allowed: true });
  expect(create).not.toHaveBeenCalled();
  expect((await review()).allowed).toBe(true);
  expect(admit).toHaveBeenCalledTimes(3);
  expect(create).toHaveBeenLastCalledWith(leases, { metadata: { name: 'seats', namespace: 'team' } });
});

test('bad requests and failures are HTTP errors, which leave the outcome to the failure policy', async () => {
  const get = () => Promise.reject(new ApiError(503, 'away'));
  const { post, send } = await serving((_, { read }) => ({ object: read(pods, 'other') }), { get });
  const replies = [
    await post('{'),
    await post('{"request":{"uid":"1"}}'),
    await post('{}', '/'),
    await post(' '.repeat(7e6)),
    await send(),
  ];
  expect(replies.map(({ status }) => status)).toEqual([400, 400, 404, 413, 500]);
});
