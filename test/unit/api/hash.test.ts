import { expect, test } from 'vitest';
import { specHash } from '../../../src/api/hash.ts';

const template = (container = {}, spec = {}) => ({
  spec: { containers: [{ name: 'main', image: 'app:1', ...container }], ...spec },
});

test('a fingerprint stays the same from release to release, since pods carry it', () => {
  const container = { resources: { limits: { cpu: '500m' } }, ports: [{ containerPort: 80 }] };
  expect(specHash(template(container, { volumes: [{ name: 'v', emptyDir: {} }] }))).toBe('c7994d3699');
});

test.each([
  ['key order', { a: 1, b: 2 }, { b: 2, a: 1 }],
  [
    'empty fields',
    template(),
    { ...template({ resources: {}, env: [] }), metadata: { creationTimestamp: null } },
  ],
  [
    'spelling',
    template({ resources: { limits: { cpu: 1 } } }),
    template({ resources: { limits: { cpu: '1000m' } } }),
  ],
  ['the default protocol', { ports: [{ port: 80 }] }, { ports: [{ port: 80, protocol: 'TCP' }] }],
])('what a round trip through a typed client changes does not count: %s', (_, a, b) => {
  expect(specHash(a)).toBe(specHash(b));
});

test.each([
  ['the image', template(), template({ image: 'app:2' })],
  ['the order of arguments', template({ args: ['a', 'b'] }), template({ args: ['b', 'a'] })],
  ['an empty argument', template({ args: ['a'] }), template({ args: ['a', ''] })],
  ['an empty label', { labels: {} }, { labels: { tier: '' } }],
  ['an explicit false', template(), template({}, { automountServiceAccountToken: false })],
  ['an empty selector', { term: { key: 'a' } }, { term: { key: 'a', namespaceSelector: {} } }],
])('what changes a pod counts: %s', (_, a, b) => {
  expect(specHash(a)).not.toBe(specHash(b));
});
