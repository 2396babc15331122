import { expect, test, vi } from 'vitest';
import { memoizeBy } from '../../../src/lib/memoize.ts';

test('a result stands until any of its inputs is another', () => {
  const compute = vi.fn(([{ size }, factor]) => size * factor);
  const scaled = memoizeBy((inputs) => inputs, compute);
  const [small, large] = [{ size: 1 }, { size: 10 }];
  const asked = [
    [small, 2],
    [large, 2],
    [small, 2],
    [small, 3],
    [large, 2],
  ];
  expect(asked.map(scaled)).toEqual([2, 20, 2, 3, 20]);
  expect(compute).toHaveBeenCalledTimes(3);
});
