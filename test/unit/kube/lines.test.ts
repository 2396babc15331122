import { Readable } from 'node:stream';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { linesOf } from '../../../src/kube/http.ts';
import { expectAlways } from '../../support/seeded.ts';

test('a stream gives the same whole lines wherever it is split, even inside a character', async () => {
  const line = fc.json({ stringUnit: 'grapheme', maxDepth: 1 });
  await expectAlways(
    fc.asyncProperty(fc.array(line), line, fc.array(fc.nat(200)), async (whole, cutShort, places) => {
      const bytes = Buffer.from(whole.map((text) => `${text}\n`).join('') + cutShort);
      const ends = [...places.toSorted((a, b) => a - b), bytes.length];
      const chunks = ends.map((end, index) => bytes.subarray(ends[index - 1] ?? 0, end));
      const read = [];
      for await (const lines of linesOf(Readable.from(chunks).setEncoding('utf8'))) read.push(...lines);
      expect(read).toEqual(whole);
    }),
  );
});
