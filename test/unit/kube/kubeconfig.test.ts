import { join } from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { chooseTarget } from '../../../src/kube/kubeconfig.ts';
import { UserError } from '../../../src/lib/user-error.ts';
import { folderWith, kubeconfigOf } from '../../support/files.ts';
import { expectAlways } from '../../support/seeded.ts';

const named = (name, user = {}) => kubeconfigOf({ server: `https://${name}.test` }, user, name);
const targetOf = (content, context?) =>
  chooseTarget({ kubeconfig: join(folderWith({ config: content }), 'config'), context });

test('in a KUBECONFIG list the first definition wins, missing files are passed over, and paths follow their file', () => {
  const rival = kubeconfigOf({ server: 'https://rival.test' }, {}, 'a');
  const folder = folderWith({ first: named('a'), rival, 'sub/last': named('b', { tokenFile: 'token' }) });
  const env = {
    KUBECONFIG: ['absent', 'first', 'rival', 'sub/last'].map((file) => join(folder, file)).join(':'),
  };
  expect(chooseTarget({ env }).cluster.server).toBe('https://a.test');
  expect(chooseTarget({ env, context: 'b' }).user.tokenFile).toBe(join(folder, 'sub/token'));
});

test("the flag comes before KUBECONFIG, that before the pod's ServiceAccount, and that before the home folder", () => {
  const folder = folderWith({
    flag: named('flag'),
    env: named('env'),
    namespace: 'ops\n',
    '.kube/config': named('home'),
  });
  const home = { HOME: folder };
  const pod = { ...home, KUBERNETES_SERVICE_HOST: 'fd00::1' };
  const listed = { ...pod, KUBECONFIG: join(folder, 'env') };
  const choices = [
    { env: listed, kubeconfig: join(folder, 'flag') },
    { env: listed },
    { env: pod },
    { env: home },
  ];
  const targets = choices.map((choice) => chooseTarget({ ...choice, serviceAccountFolder: folder }));
  expect(targets.map(({ cluster, namespace }) => `${cluster.server} ${namespace}`)).toEqual([
    'https://flag.test default',
    'https://env.test default',
    'https://[fd00::1]:443 ops',
    'https://home.test default',
  ]);
});

test('a file saved by PowerShell, in UTF-16 with CRLF, is read', () => {
  const text = `\uFEFF${JSON.stringify(named('a'), null, 1).replaceAll('\n', '\r\n')}`;
  expect(targetOf(Buffer.from(text, 'utf16le')).cluster.server).toBe('https://a.test');
});

test('a broken entry for another cluster does no harm', () => {
  const config = named('a');
  config.clusters.push({ name: 'broken', cluster: { server: 7 } });
  expect(targetOf(config).cluster.server).toBe('https://a.test');
});

test.each([
  ['an empty file', '', undefined, 'has no current-context; pass --context'],
  ['an unknown context', named('a'), 'b', 'no context "b"; it has a'],
  ['a cluster with no server', kubeconfigOf({}), undefined, 'cluster "test": server: '],
  [
    'an auth provider',
    named('a', { 'auth-provider': { name: 'gcp' } }),
    undefined,
    'use an exec plugin or a token',
  ],
  ['groups with no user to impersonate', named('a', { 'as-groups': ['ml'] }), undefined, 'set "as" too'],
])('%s is explained', (_, content, context, message) => {
  expect(() => targetOf(content, context)).toThrow(message);
});

test('broken YAML gets its position, and the token on that line is not repeated', () => {
  const read = () => targetOf('users:\n- user:\n    token: s3cret: x\n');
  expect(read).toThrow(/not valid YAML: .* at line 3, column 12$/);
  expect(read).not.toThrow('s3cret');
});

test('a file damaged anywhere is read, or refused in one line', async () => {
  const whole = JSON.stringify(
    named('a', { exec: { apiVersion: 'v1', command: './a', args: ['b'] } }),
    null,
    1,
  );
  const junk = fc.oneof(
    fc.json({ maxDepth: 1 }),
    fc.string({ maxLength: 3 }),
    fc.constantFrom('&a ', '*a', '\n---\n'),
  );
  await expectAlways(
    fc.property(fc.nat(whole.length), fc.nat(20), junk, (at, length, text) => {
      try {
        return (
          typeof targetOf(whole.slice(0, at) + text + whole.slice(at + length)).cluster.server === 'string'
        );
      } catch (error) {
        return error instanceof UserError && !error.message.includes('\n');
      }
    }),
    300,
  );
});
