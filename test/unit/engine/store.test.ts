import fc from 'fast-check';
import { expect, test } from 'vitest';
import { isNewer, Store } from '../../../src/engine/cache/store.ts';
import { expectAlways } from '../../support/seeded.ts';

const object = (name, version, uid = name, labels = {}) => ({
  metadata: { namespace: 'ns', name, uid, resourceVersion: String(version), labels },
});

test('versions compare as numbers of any length', () => {
  expect([isNewer('10', '9'), isNewer('9', '10'), isNewer('5', '5')]).toEqual([true, false, false]);
  expect(isNewer('9007199254740993', '9007199254740992')).toBe(true);
});

test('a relabelled object moves between lists, and the readers of both hear of it', () => {
  const changes = [];
  const store = new Store((change) => changes.push(change));
  const group = (value) => store.list({ label: 'group', value }, 'ns');
  store.changed(object('a', 1, 'a', { group: 'x' }));
  expect([...group('x').objects]).toHaveLength(1);
  store.changed(object('a', 2, 'a', { group: 'y' }));
  expect([[...group('x').objects].length, [...group('y').objects].length]).toEqual([0, 1]);
  expect(changes.at(-1).buckets).toEqual(new Set([group('x').bucket, group('y').bucket]));
});

test('after a restore from backup the older list is believed', () => {
  const store = new Store(() => {});
  store.changed(object('a', 90));
  store.changed(object('b', 91));
  store.listed([object('a', 5)], '7');
  expect([...store.all()]).toEqual([object('a', 5)]);
});

/** A server, and a store behind a watch that delivers only when told to. */
function laggingWorld() {
  const store = new Store(() => {});
  const server = new Map();
  let pending = [];
  let version = 0;
  return {
    store,
    server,
    put(name) {
      const saved = object(name, ++version, server.get(name)?.metadata.uid ?? `${name}-${version}`);
      server.set(name, saved);
      pending.push(() => store.changed(saved));
      store.answered(saved);
    },
    delete(name) {
      const last = server.get(name);
      if (!last) return;
      const tombstone = object(name, ++version, last.metadata.uid);
      server.delete(name);
      pending.push(() => store.deleted(tombstone));
      store.vanished(last);
    },
    deliver: () => pending.shift()?.(),
    /** The list is taken now, and arrives when the watch's next event would have. */
    relist() {
      const [objects, at] = [[...server.values()], String(version)];
      pending = [() => store.listed(objects, at)];
    },
  };
}

test('however late the watch is, the store shows every write of ours', async () => {
  const step = fc.tuple(
    fc.constantFrom('put', 'put', 'delete', 'deliver', 'deliver', 'relist'),
    fc.constantFrom('a', 'b'),
  );
  await expectAlways(
    fc.property(fc.array(step, { maxLength: 30, size: 'max' }), (steps) => {
      const world = laggingWorld();
      for (const [verb, name] of steps) {
        world[verb](name);
        expect(new Set(world.store.all())).toEqual(new Set(world.server.values()));
      }
    }),
    1000,
  );
});
