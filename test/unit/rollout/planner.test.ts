import fc from 'fast-check';
import { expect, test } from 'vitest';
import { nextToReplace, resolveCount } from '../../../src/common/replicas.ts';
import { expectAlways } from '../../support/seeded.ts';

/** `o` is outdated and `n` is new; a capital is available. */
function picks(picture, wanted, maxUnavailable) {
  const targets = picture
    .split('')
    .map((mark, index) => ({ index, outdated: /o/i.test(mark), available: /[A-Z]/.test(mark) }));
  return nextToReplace(targets, { wanted, maxUnavailable }, (target) => target).map(({ index }) => index);
}

test.each([
  ['the first in order, up to the budget', 'OOOO', 4, 2, [0, 1]],
  ['none while the new ones are not available', 'nnOO', 4, 2, []],
  ['none while replacements are missing', 'OO', 4, 2, []],
  ['broken ones first', 'OOOo', 4, 1, [3]],
  ['broken ones even when all are', 'oooo', 4, 1, [0]],
  ['none when all are new', 'NN', 2, 2, []],
])('it picks %s', (_, picture, wanted, maxUnavailable, picked) => {
  expect(picks(picture, wanted, maxUnavailable)).toEqual(picked);
});

test('it never takes an available target that the budget needs, nor one that is held or current', async () => {
  const target = fc.record({ outdated: fc.boolean(), available: fc.boolean(), held: fc.boolean() });
  await expectAlways(
    fc.property(fc.array(target), fc.nat(12), fc.nat(4), (targets, wanted, maxUnavailable) => {
      const going = nextToReplace(targets, { wanted, maxUnavailable }, (target) => target);
      const available = (some) => some.filter((each) => each.available).length;
      expect(going.filter(({ outdated, held }) => !outdated || held)).toEqual([]);
      expect(available(targets) - available(going)).toBeGreaterThanOrEqual(
        Math.min(available(targets), wanted - maxUnavailable),
      );
    }),
    2000,
  );
});

test('a percentage rounds as asked, and anything else is refused', () => {
  expect([resolveCount('25%', 10, 'up'), resolveCount('25%', 10, 'down'), resolveCount(3, 1, 'up')]).toEqual([
    3, 2, 3,
  ]);
  expect(
    ['101%', '-1', '1.5', '', 'half'].map((text) => resolveCount(text, 10, 'up')).filter(Boolean),
  ).toEqual([]);
});
