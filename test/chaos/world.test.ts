// An invariant that cannot be broken proves nothing, so each is shown pods that break it.
import { expect, test } from 'vitest';
import { differences, stateOf } from './state.ts';
import { atLeast, isHead, World } from './world.ts';

function pod(name, { labels = {}, owner = 'cluster', phase = 'Running', ...metadata } = {}) {
  const ownerReferences = [{ uid: owner, controller: true }];
  const status = { phase, conditions: [{ type: 'Ready', status: 'True' }] };
  return {
    kind: 'Pod',
    metadata: { name, uid: name, labels, ownerReferences, ...metadata },
    spec: {},
    status,
  };
}

const head = (name, more = {}) => pod(name, { labels: { 'ray.io/node-type': 'head' }, ...more });
const LEAVING = { deletionTimestamp: '2026-01-01T00:00:00Z' };

function brokenBy(changes, budget?) {
  const objects = new Map();
  let notify;
  const world = new World({ follow: (_, onChange) => ((notify = onChange), objects) }, {});
  world.budget = budget;
  for (const object of changes) {
    objects.set(object.metadata.uid, object);
    notify(object, {});
  }
  return [...world.broken];
}

test.for([
  ['second head', [head('a', LEAVING), head('b')]],
  ['second launcher', [pod('pi-launcher-a'), pod('pi-launcher-b')]],
  ['does not own', [pod('decoy'), pod('decoy', LEAVING)]],
  ['past its budget', [head('a'), head('a', LEAVING)], atLeast(1, 'heads', isHead)],
])('the harness notices: %s', ([words, changes, budget]) => {
  expect(brokenBy(changes.slice(0, -1), budget)).toEqual([]);
  expect(brokenBy(changes, budget)).toEqual([expect.stringContaining(words)]);
});

test('states differ by a label, and not by a generated name', () => {
  const state = (name, labels) => stateOf([pod(name, { labels })]);
  expect(state('a-bcdfg', { x: '1' })).toEqual(state('a-hjklm', { x: '1' }));
  expect(differences(state('a', { x: '1' }), state('a', { x: '2' }))).toEqual([
    '+ Pod a.metadata.labels.x: "1"',
    '- Pod a.metadata.labels.x: "2"',
  ]);
});
