import { expect, test } from 'vitest';
import { patchProblems, strategicMerge } from '../../../src/common/pods/strategic-merge.ts';
import { MERGES, POD } from '../../support/strategic-merges.ts';

test.each(MERGES)('%s', (_, patch, partOf, expected) => {
  const before = structuredClone(POD);
  expect(patchProblems(patch, 'patch')).toEqual([]);
  expect(partOf(strategicMerge(POD, patch))).toEqual(expected);
  expect(POD).toEqual(before);
});

test.each([
  ['text', 'patch'],
  [{ spec: null }, 'patch.spec'],
  [{ spec: { volumes: {} } }, 'patch.spec.volumes'],
  [{ ports: [{ name: 'http' }] }, 'patch.ports[0].containerPort'],
  [{ spec: { $retainKeys: [] } }, 'patch.spec.$retainKeys'],
  [{ $patch: 'merge' }, 'patch.$patch'],
])('%j is refused at %s', (patch, field) => {
  expect(patchProblems(patch, 'patch')).toMatchObject([{ field }]);
});
