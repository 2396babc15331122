import { Hono } from 'hono';
import { describe, expect, test } from 'vitest';
import { ApiError, ConnectionError } from '../../../src/kube/errors.ts';
import { MINUTE } from '../../../src/lib/time.ts';
import { UserError } from '../../../src/lib/user-error.ts';
import { bucketsOf } from '../../../src/ui/server/gpus.ts';
import { onlyLoopbackNames, onlyOwnPage, pageHeaders } from '../../../src/ui/server/guard.ts';
import { reply, replyWithFailure } from '../../../src/ui/server/replies.ts';
import { differences } from '../../../src/ui/server/updates.ts';

describe('the guard', () => {
  const app = new Hono()
    .onError(replyWithFailure)
    .use(pageHeaders, onlyLoopbackNames, onlyOwnPage('right'))
    .get('/', () => reply('secret'));
  const own = { host: '127.0.0.1:8677', authorization: 'Bearer right' };

  test.each([
    ['the page', {}, 200],
    ['the page through a tunnel', { host: 'localhost:9000', origin: 'http://localhost:9000' }, 200],
    ['no token', { authorization: '' }, 401],
    ['another token', { authorization: 'Bearer righ' }, 401],
    ['the token as a cookie', { authorization: '', cookie: 'token=right' }, 401],
    ["another site's name", { host: 'site.example:8677' }, 403],
    ['a name that only starts like loopback', { host: '127.0.0.1.example:8677' }, 403],
    ['another site', { origin: 'https://site.example' }, 403],
    ['another port of this machine', { origin: 'http://127.0.0.1:8265' }, 403],
    ['a sandboxed frame', { origin: 'null' }, 403],
  ])('%s: %j gets %d', async (_, headers, status) => {
    const response = await app.request('/', { headers: { ...own, ...headers } });
    expect(response.status).toBe(status);
    expect((await response.text()).includes('secret')).toBe(status === 200);
    expect(response.headers.get('content-security-policy')).toMatch(
      /default-src 'none'.*frame-ancestors 'none'/,
    );
  });
});

test.each([
  [new ApiError(401, ''), 502],
  [new ApiError(403, ''), 403],
  [new ConnectionError('no answer'), 502],
  [new UserError('it has ended'), 422],
])('%s reaches the page as %d', async (error, status) => {
  expect(await replyWithFailure(error).json()).toEqual({ error: error.message, status });
});

test('an update holds only what has changed', () => {
  const next = differences();
  const [a, b] = [
    { path: 'a', pods: 1 },
    { path: 'b', pods: 1 },
  ];
  expect(next([a, b])).toEqual({ changed: [a, b], removed: [] });
  expect(next([{ ...a }, { ...b }])).toEqual({ changed: [], removed: [] });
  expect(next([{ ...a, pods: 2 }])).toEqual({ changed: [{ ...a, pods: 2 }], removed: ['b'] });
});

test("the chart's bars add up to the GPU time in its period", () => {
  const now = 100.5 * MINUTE;
  const buckets = bucketsOf(
    [
      { from: 0, to: 50.25 * MINUTE, gpus: { starting: 4 } },
      { from: 50.25 * MINUTE, to: now, gpus: { running: 4 } },
      { from: 100 * MINUTE, to: now, gpus: { running: 2, hung: 1 } },
    ],
    '1h',
    now,
  );
  const minutes = (cause) =>
    buckets.reduce((sum, { from, to, gpus }) => sum + ((gpus[cause] ?? 0) * (to - from)) / MINUTE, 0);
  expect(buckets[0].from).toBe(41 * MINUTE);
  expect(['starting', 'running', 'hung'].map(minutes)).toEqual([4 * 9.25, 4 * 50.25 + 1, 0.5]);
  expect(buckets.at(-1).gpus).toEqual({ running: 6, hung: 1 });
});
