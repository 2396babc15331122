import { expect, test } from 'vitest';
import { pods, secrets, services } from '../../../src/api/core-kinds.ts';
import { ownerReferenceTo } from '../../../src/api/objects.ts';
import { metric, until, untilIdle } from '../../support/cluster.ts';
import { flockBed } from '../../support/flock-bed.ts';
import { flock, flocks } from '../../support/flock.ts';

const service = (name, metadata = {}) => ({
  apiVersion: 'v1',
  kind: 'Service',
  metadata: { name, ...metadata },
  spec: { ports: [{ port: 1 }] },
});

test('children are made, corrected and replaced, and then nothing is written', async () => {
  const bed = await flockBed();
  await bed.create(flock('a', { size: 3, labels: { old: '1' } }));
  await bed.untilReady('a', 3);
  const { token } = (await bed.get(secrets, 'a')).data;
  expect(Buffer.from(atob(token), 'base64')).toHaveLength(32);

  await bed.patch(services, 'a', {
    metadata: { labels: { theirs: '1' } },
    spec: { selector: { extra: '1' } },
  });
  await bed.edit('a', { port: 81, labels: { old: null, new: '1' }, size: 1 });
  await bed.untilReady('a', 1);
  const { metadata, spec } = await until(async () => {
    const live = await bed.get(services, 'a');
    return live.spec.ports[0].port === 81 && live;
  });
  expect(spec.selector).toEqual({ flock: 'a' });
  expect(metadata.labels).toEqual({ new: '1', theirs: '1', 'muster.dev/managed': 'true' });

  await bed.delete(services, 'a');
  await until(() => bed.get(services, 'a'));
  const { count, message } = await until(async () =>
    (await bed.events('a')).find(({ reason }) => reason === 'CreatedPod'),
  );
  expect(count).toBe(3);
  expect(message).toMatch(/^Created Pod a-\w{5}, a-/);

  // The CRD prunes a status field, and yet more passes bring no more writes.
  await untilIdle(bed.operator);
  // Events about earlier passes may still be on their way.
  const countWrites = () =>
    bed.proxy.requests.filter(({ method, path }) => method !== 'GET' && !path.includes('/events')).length;
  const [writes, passes] = [countWrites(), await metric(bed.operator, 'controller_runtime_reconcile_total')];
  await bed.patch(flocks, 'a', { metadata: { annotations: { nudge: '1' } } });
  await until(async () => (await metric(bed.operator, 'controller_runtime_reconcile_total')) > passes);
  await untilIdle(bed.operator);
  expect(countWrites()).toBe(writes);
  expect((await bed.get(secrets, 'a')).data.token).toBe(token);
  expect(bed.log.join('')).not.toContain(atob(token));
});

test('an unlabelled child of ours is adopted, and a stranger of that name is reported and left alone', async () => {
  const bed = await flockBed({ operator: false });
  const ours = await bed.create(flock('ours', { size: 1 }));
  const earlier = await bed.create(service('ours', { ownerReferences: [ownerReferenceTo(ours)] }));
  const stranger = await bed.create(service('taken'));
  await bed.create(flock('taken', { size: 1 }));
  await bed.startOperator();

  await bed.untilReady('ours', 1);
  expect((await bed.get(services, 'ours')).metadata).toMatchObject({
    uid: earlier.metadata.uid,
    labels: { 'muster.dev/managed': 'true' },
  });
  expect(await bed.untilStalled('taken')).toMatchObject({
    reason: 'NameTaken',
    message: expect.stringContaining('Service taken'),
  });
  expect(await bed.get(services, 'taken')).toEqual(stranger);
  expect(await bed.list(pods, 'flock=taken')).toEqual([]);
  await until(async () => (await bed.events('taken')).some(({ reason }) => reason === 'ErrResourceExists'));

  await bed.delete(services, 'taken');
  await bed.untilReady('taken', 1);
  expect((await bed.statusOf('taken')).conditions).toEqual([]);
});

test('a quota is quoted in the status, is not hammered, and clears when lifted', async () => {
  const bed = await flockBed();
  const quotas = { group: '', version: 'v1', kind: 'ResourceQuota', plural: 'resourcequotas' };
  await bed.create({
    apiVersion: 'v1',
    kind: 'ResourceQuota',
    metadata: { name: 'small' },
    spec: { hard: { pods: 2 } },
  });
  await until(async () => (await bed.get(quotas, 'small')).status.used);
  await bed.create(flock('a', { size: 200 }));
  expect(await bed.untilStalled('a')).toMatchObject({
    reason: 'QuotaExceeded',
    message: expect.stringContaining('exceeded quota: small'),
  });
  await bed.untilReady('a', 2);
  expect(bed.podCreates()).toBeLessThan(25);

  await bed.delete(quotas, 'small');
  await bed.edit('a', { size: 5 });
  await bed.untilReady('a', 5);
  expect((await bed.statusOf('a')).conditions).toEqual([]);
});

test('a planner that throws, or would delete a stranger, says so and harms nothing else', async () => {
  const bed = await flockBed();
  const spec = { containers: [{ name: 'main', image: 'none' }] };
  await bed.create({
    apiVersion: 'v1',
    kind: 'Pod',
    metadata: { name: 'stranger', labels: { flock: 'greedy' } },
    spec,
  });
  await bed.create(flock('broken', { fail: 'out of feathers' }));
  await bed.create(flock('greedy', { size: 0, deleteByLabel: true }));
  await bed.create(flock('fine', { size: 1 }));

  expect(await bed.untilStalled('broken')).toMatchObject({
    reason: 'InternalError',
    message: expect.stringContaining('out of feathers'),
  });
  expect((await bed.untilStalled('greedy')).message).toContain('Pod stranger is not ours to delete');
  // What a step throws is announced as what a planner throws is.
  for (const name of ['broken', 'greedy'])
    await until(async () => (await bed.events(name)).some(({ reason }) => reason === 'InternalError'));
  await bed.untilReady('fine', 1);
  expect((await bed.get(pods, 'stranger')).metadata.deletionTimestamp).toBeUndefined();
  expect(
    await metric(bed.operator, 'muster_stuck_resources', ({ reason }) => reason === 'InternalError'),
  ).toBe(2);
});
