import fc from 'fast-check';
import { expect, test } from 'vitest';
import { add, formatQuantity, parseQuantity, roundUp } from '../../../src/lib/quantity.ts';
import { expectAlways } from '../../support/seeded.ts';

test.each([
  ['1', '1'],
  [0.5, '500m'],
  ['1000m', '1'],
  ['1.5Gi', '1536Mi'],
  ['1024Mi', '1Gi'],
  ['0.5Ki', '512'],
  ['12e6', '12M'],
  ['1E', '1E'],
  ['1E3', '1k'],
  ['.1n', '1n'],
  ['5.', '5'],
  ['+0Gi', '0'],
  ['-1500m', '-1500m'],
])('%s is spelled %s', (text, canonical) => {
  expect(formatQuantity(parseQuantity(text))).toBe(canonical);
});

test.each(['', '.', 'Gi', '1GB', '1K', '1 Gi', '1e', '0x10', '1,5', 'NaN', '1e999', undefined])(
  '%j is no quantity',
  (text) => expect(parseQuantity(text)).toBeUndefined(),
);

test('sums are exact, and whole units round up', () => {
  expect(formatQuantity(add(parseQuantity('0.1'), parseQuantity('0.2')))).toBe('300m');
  expect(roundUp(parseQuantity('1001m'))).toBe(2n);
});

test('any text is either refused or means what its canonical spelling means', async () => {
  const text = fc.string({ unit: fc.constantFrom(...'0011259.+-eEinumkKMG '.split('')), maxLength: 7 });
  await expectAlways(
    fc.property(text, (written) => {
      const quantity = parseQuantity(written);
      return !quantity || parseQuantity(formatQuantity(quantity))?.nanos === quantity.nanos;
    }),
    5000,
  );
});

test('a whole number with any suffix is exact, however large', () => {
  const scale = fc.constantFrom(
    ['m', 10n ** 6n],
    ['', 10n ** 9n],
    ['G', 10n ** 18n],
    ['e3', 10n ** 12n],
    ['Pi', 2n ** 50n * 10n ** 9n],
  );
  const property = fc.property(fc.bigInt(-(10n ** 14n), 10n ** 14n), scale, (amount, [suffix, nanos]) => {
    expect(parseQuantity(`${amount}${suffix}`).nanos).toBe(amount * nanos);
  });
  return expectAlways(property, 1000);
});
