import { execFileSync } from 'node:child_process';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { generatedName, isLabelKey, shellQuote } from '../../../src/api/names.ts';

test('a real shell reads any quoted text back as one unchanged word', () => {
  const unit = fc.constantFrom(...`a '"\\$\`;&|<>*?~#!(){}\n\té=`.split(''));
  const words = fc.sample(fc.string({ unit }), { seed: 1, numRuns: 300 });
  const printed = execFileSync('sh', ['-c', `printf '%s\\0' ${words.map(shellQuote).join(' ')}`]);
  expect(printed.toString().split('\0').slice(0, -1)).toEqual(words);
});

test('a generated name fits a label', () => {
  expect(generatedName('x'.repeat(80), 'abcde')).toBe(`${'x'.repeat(58)}abcde`);
});

test('a label key has at most one prefix, which is a domain', () => {
  const keys = ['a', 'ray.io/group', 'A_b.c', '', '/a', 'a/', 'a/b/c', 'Ray.io/a', 'a b'];
  expect(keys.filter(isLabelKey)).toEqual(['a', 'ray.io/group', 'A_b.c']);
});
