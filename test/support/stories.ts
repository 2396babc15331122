// Random stories for a `Simulation`: after each mishap the operator makes a few writes, and may then crash.
import fc from 'fast-check';
import { expect } from 'vitest';
import { pods } from '../../src/api/core-kinds.ts';
import { settling } from './settling.ts';

/** `mishaps` are by name, and take the world and a number from 0 to 4. */
export function storiesOf(mishaps, maxLength = 12) {
  const chapter = fc.record({
    mishap: fc.constantFrom(...Object.keys(mishaps)),
    n: fc.nat(4),
    rounds: fc.array(fc.constantFrom(1, 2, 3, 50), { maxLength: 5, size: 'max' }),
    crashes: fc.boolean(),
  });
  return fc.array(chapter, { maxLength, size: 'max' });
}

/** `check` is called before every write with its action, and after every round with none. It goes on after the story. */
export function tell(story, mishaps, world, check) {
  const { sim } = world;
  sim.assume.refuse = (action) => void check(action);
  for (const { mishap, n, rounds, crashes } of story) {
    mishaps[mishap](world, n);
    for (const writes of rounds) {
      sim.round(writes);
      check();
    }
    if (crashes) sim.restart();
  }
}

function onSomePod(change) {
  return ({ sim: { store } }, n) => {
    const own = store.list(pods).filter(({ metadata }) => metadata.ownerReferences);
    if (own.length > 0) change(store, own[n % own.length]);
  };
}

export const POD_MISHAPS = {
  fail: onSomePod((store, pod) => store.patch(pod, { status: { phase: 'Failed' } })),
  lose: onSomePod((store, pod) => store.delete(pod)),
};

/** A copy of `object` that nothing owns. Returns a check that it is as it was. */
export function plantStranger({ store }, { apiVersion, kind, metadata, spec, status }) {
  const { namespace, labels } = metadata;
  const stranger = store.create({
    apiVersion,
    kind,
    metadata: { name: 'stranger', namespace, labels },
    spec,
    status,
  });
  return () => expect(store.find(stranger)).toBe(stranger);
}

export function expectOneHeadEach({ store }) {
  const heads = store.list(pods).filter(({ metadata }) => metadata.labels['ray.io/node-type'] === 'head');
  const clusters = heads.map(({ metadata }) => metadata.labels['ray.io/cluster']);
  expect(clusters).toEqual([...new Set(clusters)]);
}

export function expectQuiet(sim) {
  expect(settling(sim).writesAfterRestart()).toEqual([]);
}
