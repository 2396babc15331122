import fc from 'fast-check';
import { expect, test } from 'vitest';
import { backOff, parseDuration, timestamp } from '../../../src/lib/time.ts';
import { expectAlways } from '../../support/seeded.ts';

test.each([
  ['0', 0],
  ['1h30m', 5_400_000],
  ['-1.5s', -1500],
  ['.5m', 30_000],
  ['250ms', 250],
  ['2000µs', 2],
  ...['', '10', 's', '1d', '1 s', '1s ', '1h-5m', '1e3s', '9999999h'].map((text) => [text, undefined]),
])('the duration %j is %s ms', (text, milliseconds) => {
  expect(parseDuration(text)).toBe(milliseconds);
});

test('any text is either refused or a finite duration that doubles when written twice', async () => {
  const unit = fc.constantFrom('0', '1', '25', '.', 'h', 'm', 's', 'ms', 'n', ' ');
  await expectAlways(
    fc.property(fc.string({ unit, maxLength: 4 }), (text) => {
      const once = parseDuration(text);
      return !once || (Number.isFinite(once) && Math.abs(parseDuration(text + text) - 2 * once) < 1e-6);
    }),
    5000,
  );
});

test('parts in any order add up', () => {
  const units = Object.entries({ ms: 1, s: 1000, m: 60_000, h: 3_600_000 });
  const parts = fc.array(fc.tuple(fc.nat(100_000), fc.constantFrom(...units)), { minLength: 1 });
  const property = fc.property(parts, (all) => {
    const text = all.map(([amount, [unit]]) => amount + unit).join('');
    expect(parseDuration(text)).toBe(all.reduce((sum, [amount, [, size]]) => sum + amount * size, 0));
  });
  return expectAlways(property, 1000);
});

test('a back-off doubles up to its cap, however many failures there were', () => {
  expect([0, 1, 2, 3, 5000].map((failures) => backOff(failures, 10, 35))).toEqual([0, 10, 20, 35, 35]);
});

test('a timestamp has whole seconds, as the API server would store it', () => {
  expect(timestamp(1999)).toBe('1970-01-01T00:00:01Z');
});
