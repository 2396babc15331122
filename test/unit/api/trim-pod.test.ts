import fc from 'fast-check';
import { expect, test } from 'vitest';
import { abridgePods } from '../../../src/api/trim-pod.ts';
import { expectAlways } from '../../support/seeded.ts';

const PIECES = [',"managedFields":[', ']},"spec":{', '"', '\\', ']', '}', ',', 'a'];
const text = fc.array(fc.constantFrom(...PIECES), { maxLength: 6 }).map((pieces) => pieces.join(''));
const entry = (key) => ({ manager: 'muster', fieldsV1: { 'f:metadata': { [`f:${key}`]: {} } } });
const pod = (words, managedFields) => ({
  metadata: { name: 'a', annotations: { [words]: words }, ownerReferences: [{ name: words }], managedFields },
  spec: { containers: [{ args: [words] }] },
});

test('managed fields go, from a pod, an event and a list', () => {
  for (const wrap of [
    (each) => each,
    (object) => ({ type: 'ADDED', object }),
    (each) => ({ items: [each, each] }),
  ])
    expect(abridgePods(JSON.stringify(wrap(pod('a', [entry('a'), entry('b')]))))).toBe(
      JSON.stringify(wrap(pod('a'))),
    );
});

test('whatever users wrote, nothing else goes', async () => {
  const property = fc.property(fc.array(fc.tuple(text, fc.option(text))), (cases) => {
    const pods = cases.map(([words, key]) => pod(words, key === null ? undefined : [entry(key)]));
    const read = JSON.parse(abridgePods(JSON.stringify(pods)));
    for (const { metadata } of read) delete metadata.managedFields;
    expect(read).toEqual(cases.map(([words]) => pod(words)));
  });
  await expectAlways(property);
});

test('a server that sorts the keys loses none', () => {
  const json = JSON.stringify({
    metadata: { managedFields: [entry('a')], name: 'a', ownerReferences: [{}] },
    spec: {},
  });
  expect(abridgePods(json.replace('{"managedFields', '{"labels":{},"managedFields'))).toContain('"name":"a"');
});
