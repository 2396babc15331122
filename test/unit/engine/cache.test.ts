import { expect, test, vi } from 'vitest';
import { Cache, topics } from '../../../src/engine/cache/cache.ts';
import { gpuPools } from '../../../src/workloads/gpu-pool/pool/api.ts';

test('a reader that ignores the status hears of every other change', () => {
  const cache = new Cache({});
  const [{ store }] = cache.watch({ kind: gpuPools, watch: 'all' });
  const wake = vi.fn();
  cache.subscriptions.add(topics.besideStatus(topics.object(gpuPools, { name: 'pool' })), { wake });
  let version = 0;
  const wakesOn = (event, metadata, status = {}) => {
    wake.mockClear();
    const base = { name: 'pool', uid: 'one', generation: 1, resourceVersion: String(++version) };
    store[event]({ metadata: { ...base, ...metadata }, status });
    return wake.mock.calls.length > 0;
  };
  expect(wakesOn('changed', {})).toBe(true);
  expect(wakesOn('changed', {}, { phase: 'Running' })).toBe(false);
  expect(wakesOn('changed', { annotations: { a: 'b' } })).toBe(true);
  expect(wakesOn('changed', { annotations: { a: 'b' }, generation: 2 })).toBe(true);
  expect(wakesOn('deleted', {})).toBe(true);
});

test('a list is the same array until one of its members changes', () => {
  const [{ store }] = new Cache({}).watch({ kind: gpuPools, watch: 'all' });
  const add = (name, team, resourceVersion) =>
    store.changed({ metadata: { name, uid: name, resourceVersion, labels: { team } } });
  const ofTeam = () => store.list({ label: 'team', value: 'a' }, undefined).objects;
  add('first', 'a', '1');
  const before = ofTeam();
  add('other', 'b', '2');
  expect(ofTeam()).toBe(before);
  add('second', 'a', '3');
  expect([before.length, ofTeam().length]).toEqual([1, 2]);
});
