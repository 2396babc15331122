import { expect, test } from 'vitest';
import { proxyFor } from '../../../src/kube/proxy.ts';

const chosen = (server, env, target = {}) =>
  proxyFor(new URL(server), { cluster: {}, env, ...target })?.origin;
const HTTPS_PROXY = 'http://proxy.test:3128';

test.for([
  ['*', 'a.test', true],
  ['b.test, A.test', 'a.test', true],
  ['a.test', 'api.a.test', true],
  ['a.test', 'data.test', false],
  ['.a.test', 'a.test', false],
  ['.a.test', 'api.a.test', true],
  ['*.a.test', 'api.a.test', true],
  ['a.test:443', 'a.test', true],
  ['a.test:443', 'a.test:6443', false],
  ['10.0.0.0/8', '10.96.0.1', true],
  ['10.0.0.0/16', '10.96.0.1', false],
  ['10.96.0.1:6443', '10.96.0.1:6443', true],
  ['0.1', '10.96.0.1', false],
  ['fd00::/8', '[fd00::1]', true],
  ['fd00:0::1', '[fd00::1]', true],
  ['[fd00::1]:6443', '[fd00::1]', false],
  [',:443,10.0.0.0/99,/', '10.0.0.1', false],
  ['', 'localhost:6443', true],
  ['', '127.1.2.3', true],
  ['', '[::1]', true],
])('NO_PROXY=%s exempts %s: %s', ([NO_PROXY, host, isExempt]) => {
  expect(chosen(`https://${host}`, { HTTPS_PROXY, NO_PROXY })).toBe(isExempt ? undefined : HTTPS_PROXY);
});

test("the variable goes by the server's scheme, capitals first, and proxy-url comes before it and before NO_PROXY", () => {
  const env = { HTTPS_PROXY: 'upper.test:1', https_proxy: 'lower.test:2', http_proxy: 'plain.test:3' };
  expect(chosen('https://a.test', env)).toBe('http://upper.test:1');
  expect(chosen('https://a.test', { ...env, HTTPS_PROXY: '' })).toBe('http://lower.test:2');
  expect(chosen('https://a.test', { ...env, no_proxy: 'a.test' })).toBeUndefined();
  expect(chosen('http://a.test', env)).toBe('http://plain.test:3');
  const cluster = { 'proxy-url': 'https://own.test' };
  expect(chosen('https://a.test', { ...env, NO_PROXY: '*' }, { cluster })).toBe('https://own.test');
});

test('a pod reaches its own API server directly, and any other through the proxy', () => {
  const env = { HTTPS_PROXY, KUBERNETES_SERVICE_HOST: '10.96.0.1' };
  expect(chosen('https://[fd00::1]', env, { inCluster: true })).toBeUndefined();
  for (const host of ['10.96.0.1', 'kubernetes.default', 'kubernetes.default.svc.cluster.local'])
    expect(chosen(`https://${host}`, env)).toBeUndefined();
  expect(chosen('https://kubernetes.test', env)).toBe(HTTPS_PROXY);
});

test('a bad proxy is named by its variable, without its password', () => {
  expect(() => chosen('https://a.test', { https_proxy: 'ftp://me:s3cret@proxy.test' })).toThrow(
    /^https_proxy must be a URL that begins with http:\/\/, https:\/\/ or socks5:\/\/$/,
  );
});
