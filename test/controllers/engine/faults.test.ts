import { expect, test } from 'vitest';
import { pods } from '../../../src/api/core-kinds.ts';
import { until, untilIdle } from '../../support/cluster.ts';
import { EXPIRED } from '../../support/fault-proxy.ts';
import { flockBed } from '../../support/flock-bed.ts';
import { flock } from '../../support/flock.ts';

const isPodCreate = ({ method, path }) => method === 'POST' && path.endsWith('/pods');

test('with pod events held back, scaling up and down makes and deletes each pod once', async () => {
  const bed = await flockBed();
  const release = bed.proxy.holdWatches('pods');
  await bed.create(flock('a', { size: 20 }));
  await until(async () => (await bed.list(pods)).length >= 20);
  await bed.edit('a', { size: 15 });
  await until(async () => (await bed.list(pods)).length === 15);
  await untilIdle(bed.operator);
  release();
  await bed.untilReady('a', 15);
  expect(bed.podCreates()).toBe(20);
  expect(bed.proxy.count('DELETE', /\/pods\//)).toBe(5);
});

test('a create whose answer is lost is retried under the same name', async () => {
  const bed = await flockBed();
  const release = bed.proxy.holdWatches('pods');
  let toLose = 3;
  bed.proxy.fault = (request) => (isPodCreate(request) && toLose-- > 0 ? 'lose-answer' : undefined);
  await bed.create(flock('a', { size: 5 }));
  await until(() => bed.podCreates() >= 8);
  await untilIdle(bed.operator);
  release();
  await bed.untilReady('a', 5);
  const names = bed.proxy.requests.filter(isPodCreate).map(({ body }) => JSON.parse(body).metadata.name);
  expect(new Set(names).size).toBe(5);
  expect(bed.proxy.count('DELETE', /\/pods\//)).toBe(0);
});

test('it converges through 429, 500 and 409 on every kind of write', async () => {
  const bed = await flockBed();
  const faults = [
    { status: 429, headers: { 'retry-after': '1' } },
    { status: 500 },
    { status: 409 },
    undefined,
    undefined,
  ];
  let writes = 0;
  bed.proxy.fault = ({ method }) =>
    method === 'GET' || writes > 30 ? undefined : faults[writes++ % faults.length];
  await bed.create(flock('a', { size: 6 }));
  await bed.untilReady('a', 6);
  expect(await bed.list(pods)).toHaveLength(6);
});

test.for([
  ['cut in the middle of a line', '{"type":"DELETED","object":{"meta', 1],
  ['ended with a line that is not JSON', 'garbage\n', 1],
  ['expired', EXPIRED, 2],
])('a deletion is noticed although the watch was %s', async ([, last, lists]) => {
  const bed = await flockBed();
  await bed.create(flock('a', { size: 2 }));
  await bed.untilReady('a', 2);
  const release = bed.proxy.holdWatches('pods');
  const [victim] = await bed.list(pods);
  await bed.delete(pods, victim.metadata.name, { gracePeriodSeconds: 0 });
  bed.proxy.endWatches(last);
  release();
  await until(async () => (await bed.list(pods)).length === 2);
  expect(bed.proxy.count('GET', /\/pods\?labelSelector=flock&limit/)).toBe(lists);
});

test('a watch that falls silent is given up and opened again', async () => {
  const bed = await flockBed({ timing: { watch: { serverTimeout: 500, slack: 200 } } });
  await bed.create(flock('a', { size: 1 }));
  const release = bed.proxy.holdWatches('pods');
  await until(() => bed.log.some((line) => line.includes('the watch broke: no answer')));
  release();
  await bed.untilReady('a', 1);
  expect(bed.podCreates()).toBe(1);
});
