import fc from 'fast-check';
import { expect, test } from 'vitest';
import { shareWith } from '../../../src/engine/cache/store.ts';
import { expectAlways } from '../../support/seeded.ts';

test('what is equal is shared, and the rest is kept', () => {
  const known = { spec: { containers: [{ image: 'a' }] }, status: { phase: 'Pending', ips: [] } };
  const fresh = { spec: { containers: [{ image: 'a' }] }, status: { phase: 'Running', ips: [] } };
  expect(shareWith(known, fresh)).toBe(false);
  expect(fresh.spec).toBe(known.spec);
  expect(fresh.status.ips).toBe(known.status.ips);
  expect(fresh.status.phase).toBe('Running');
});

test('neither value ever changes its meaning', async () => {
  // Few keys and leaves, so that the two often agree in part.
  const { json } = fc.letrec((tie) => ({
    json: fc.oneof(
      { depthSize: 'small' },
      fc.constantFrom('0', 'null', '"a"'),
      fc.array(tie('json'), { maxLength: 2 }).map((items) => `[${items.join()}]`),
      fc
        .array(fc.tuple(fc.constantFrom('a', '0', '__proto__'), tie('json')), { maxLength: 2 })
        .map((entries) => `{${entries.map(([key, value]) => `"${key}":${value}`).join()}}`),
    ),
  }));
  function sorted(value) {
    if (typeof value !== 'object' || !value) return JSON.stringify(value);
    const entries = Object.entries(value).map(([key, each]) => `${key}:${sorted(each)}`);
    return `${Array.isArray(value) ? 'list' : 'map'}(${entries.toSorted().join()})`;
  }
  const property = fc.property(json, json, (first, second) => {
    const [known, fresh] = [JSON.parse(first), JSON.parse(second)];
    const before = [sorted(known), sorted(fresh)];
    expect(shareWith(known, fresh)).toBe(before[0] === before[1]);
    expect([sorted(known), sorted(fresh)]).toEqual(before);
  });
  await expectAlways(property, 2000);
});

test('nesting without end is left alone', () => {
  const deep = () => JSON.parse('['.repeat(9000) + ']'.repeat(9000));
  expect(shareWith(deep(), deep())).toBe(false);
});
