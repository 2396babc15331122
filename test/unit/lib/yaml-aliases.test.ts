import { expect, test } from 'vitest';
import { parseYaml } from '../../../src/lib/yaml.ts';

const repeated = (alias, times) => Array(times).fill(alias).join();
const nested = (first, wrap) =>
  [
    `a0: &a0 ${first}`,
    ...Array.from({ length: 30 }, (_, i) => `a${i + 1}: &a${i + 1} ${wrap(repeated(`*a${i}`, 9))}`),
  ].join('\n');

// Each would take gigabytes, so a test that ends shows that none was built.
test.for([
  ['lists of lists', nested('[x]', (items) => `[${items}]`)],
  ['empty lists', nested('[]', (items) => `[${items}]`)],
  ['merges', nested('{x: 1}', (items) => `{<<: [${items}]}`)],
  ['one long text', `a: &a ${'x'.repeat(500_000)}\nb: [${repeated('*a', 9000)}]`],
])('an alias bomb of %s is refused', ([, text]) => {
  expect(parseYaml(text)).toEqual({ error: 'aliases expand it by more than 1 MiB' });
});

test.for(['a: &a [*a]', 'a: *b'])('%s is refused', (text) => {
  expect(parseYaml(text).error).toMatch(/alias/);
});

test('aliases and merges take the latest anchor of their name', () => {
  const text = 'a: &x {k: &v 1}\nv: &v 2\nb: {<<: *x, m: *v}\nx: &x 3\nc: *x';
  expect(parseYaml(text).value).toEqual({ a: { k: 1 }, v: 2, b: { k: 1, m: 2 }, x: 3, c: 3 });
});

test('the later of two keys wins', () => {
  expect(parseYaml('a: 1\na: 2').value).toEqual({ a: 2 });
});
