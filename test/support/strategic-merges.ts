// A pod, and patches to it with what kubectl makes of each.
export const POD = {
  apiVersion: 'v1',
  kind: 'Pod',
  metadata: { name: 'pod', labels: { a: '1', b: '2' } },
  spec: {
    tolerations: [{ key: 'a' }],
    containers: [{ name: 'app', args: ['a'], env: ['A', 'B', 'C'].map((name) => ({ name, value: '1' })) }],
  },
};

const env = (...all) => ({ spec: { containers: [{ name: 'app', env: all }] } });
const envOf = (pod) => pod.spec.containers[0].env.map(({ name, value }) => name + value).join(' ');

export const MERGES = [
  ['a new item goes first', env({ name: 'D', value: '2' }), envOf, 'D2 A1 B1 C1'],
  ['a changed item stays in place', env({ name: 'B', value: '2' }), envOf, 'A1 B2 C1'],
  [
    "the patch's order holds",
    env(...['C', 'D', 'A'].map((name) => ({ name, value: '2' }))),
    envOf,
    'B1 C2 D2 A2',
  ],
  ['an item is deleted', env({ name: 'B', $patch: 'delete' }), envOf, 'A1 C1'],
  ['a list is replaced', env({ $patch: 'replace' }, { name: 'D', value: '2' }), envOf, 'D2'],
  [
    'a list without a key is replaced',
    { spec: { tolerations: [{ key: 'b' }] } },
    (pod) => pod.spec.tolerations,
    [{ key: 'b' }],
  ],
  [
    'null removes a key',
    { metadata: { labels: { a: null, env: 'x' } } },
    (pod) => pod.metadata.labels,
    { b: '2', env: 'x' },
  ],
  [
    'a map is replaced',
    { metadata: { labels: { $patch: 'replace', c: '3' } } },
    (pod) => pod.metadata.labels,
    { c: '3' },
  ],
];
