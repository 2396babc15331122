import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { connect as dial } from 'node:net';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { serviceAccounts } from '../../../src/api/core-kinds.ts';
import { connect } from '../../../src/kube/client.ts';
import { testBed } from '../../support/cluster.ts';
import { folderWith, kubeconfigOf, writeKubeconfig } from '../../support/files.ts';
import { adminEntries, tokenOf } from '../../support/identity.ts';

function clientOf(choice) {
  const client = connect(choice);
  onTestFinished(() => client.close());
  return client;
}

async function whoAmI(client) {
  const path = '/apis/authentication.k8s.io/v1/selfsubjectreviews';
  const { status } = await client.json({ method: 'POST', path, body: '{}' });
  return status.userInfo.username.split(':').at(-1);
}

const asUser = (user, cluster = {}) =>
  clientOf({ kubeconfig: writeKubeconfig({ ...adminEntries().cluster, ...cluster }, user) });

/** A credential plugin that prints the file `status` beside it, and counts its runs in `runs`. */
function plugin(status) {
  const script = `#!/bin/sh
    cd "$(dirname "$0")"; echo "$1 $GREETING" >>runs; printf '{"status": %s}' "$(cat status)"`;
  const folder = folderWith({ plugin: script, status });
  const exec = {
    apiVersion: 'client.authentication.k8s.io/v1',
    command: join(folder, 'plugin'),
    args: ['$HOME; a b'],
    env: [{ name: 'GREETING', value: 'hello' }],
  };
  return { exec, folder, runs: () => readFileSync(join(folder, 'runs'), 'utf8').trim().split('\n') };
}

test('in a pod, a revoked token is replaced from its file with no request failing', async () => {
  const bed = await testBed({ operator: false });
  const { server, 'certificate-authority-data': authority } = adminEntries().cluster;
  const folder = folderWith({
    token: await tokenOf(bed, 'old'),
    'ca.crt': atob(authority),
    namespace: 'ops',
  });
  const { hostname, port } = new URL(server);
  const env = { KUBERNETES_SERVICE_HOST: hostname, KUBERNETES_SERVICE_PORT: port };
  const client = clientOf({ env, serviceAccountFolder: folder });
  expect(await whoAmI(client)).toBe('old');

  writeFileSync(join(folder, 'token'), await tokenOf(bed, 'new'));
  await bed.delete(serviceAccounts, 'old');
  // The API server remembers a good token for some seconds.
  for (let user = 'old'; user !== 'new'; user = await whoAmI(client))
    await new Promise((go) => setTimeout(go, 200));
  expect(await whoAmI(client)).toBe('new');
});

test('a token, a token file and certificate files each say who we are', async () => {
  const bed = await testBed({ operator: false });
  const token = await tokenOf(bed, 'robot');
  const { cluster, user } = adminEntries();
  const folder = folderWith({
    token: `${token}\n`,
    ca: atob(cluster['certificate-authority-data']),
    cert: atob(user['client-certificate-data']),
    key: atob(user['client-key-data']),
    config: kubeconfigOf(
      { server: cluster.server, 'certificate-authority': 'ca' },
      { 'client-certificate': 'cert', 'client-key': 'key' },
    ),
  });
  const clients = [
    asUser({ token }),
    asUser({ tokenFile: join(folder, 'token') }),
    clientOf({ kubeconfig: join(folder, 'config') }),
  ];
  expect(await Promise.all(clients.map(whoAmI))).toEqual(['robot', 'robot', 'admin']);
});

test('a plugin runs once for many requests, with its arguments as text, and again when its credential expires', async () => {
  const bed = await testBed({ operator: false });
  const { exec, folder, runs } = plugin({
    token: await tokenOf(bed, 'robot'),
    expirationTimestamp: '2000-01-01T00:00:00Z',
  });
  const client = asUser({ exec });
  expect(await Promise.all([whoAmI(client), whoAmI(client)])).toEqual(['robot', 'robot']);

  const { user } = adminEntries();
  const certificate = {
    clientCertificateData: atob(user['client-certificate-data']),
    clientKeyData: atob(user['client-key-data']),
  };
  writeFileSync(join(folder, 'status'), JSON.stringify(certificate));
  expect([await whoAmI(client), await whoAmI(client)]).toEqual(['admin', 'admin']);
  expect(runs()).toEqual(['$HOME; a b hello', '$HOME; a b hello']);
});

test('a plugin that is missing or fails is explained without its arguments', async () => {
  const exec = {
    apiVersion: 'client.authentication.k8s.io/v1',
    args: ['-c', 'exit 3', 's3cret'],
  };
  await expect(whoAmI(asUser({ exec: { ...exec, command: 'sh' } }))).rejects.toThrow(
    /^the credential plugin sh failed: exit code 3$/,
  );
  await expect(
    whoAmI(asUser({ exec: { ...exec, command: 'no-such-plugin', installHint: 'Ask ops.' } })),
  ).rejects.toThrow('it is not installed. Ask ops.');
});

test('requests go through proxy-url, on one connection', async () => {
  const { cluster, user } = adminEntries();
  const { host, hostname, port } = new URL(cluster.server);
  const tunnels = [];
  const proxy = createServer().on('connect', (request, socket) => {
    tunnels.push(request.url);
    const onward = dial(Number(port), hostname, () => socket.write('HTTP/1.1 200 OK\r\n\r\n'));
    socket
      .on('error', () => {})
      .pipe(onward.on('error', () => {}))
      .pipe(socket);
  });
  await once(proxy.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void proxy.close());
  const client = asUser(user, { 'proxy-url': `http://127.0.0.1:${proxy.address().port}` });
  for (let call = 0; call < 20; call++) expect(await whoAmI(client)).toBe('admin');
  expect(tunnels).toEqual([host]);
});

test('the API server sees the user, UID, groups and extra fields that are impersonated', async () => {
  const extra = { 'example.com/team (ml)': ['a', 'b'] };
  const as = { as: 'Zoë 李', 'as-uid': '42', 'as-groups': ['ml', 'ops'], 'as-user-extra': extra };
  const path = '/apis/authentication.k8s.io/v1/selfsubjectreviews';
  const { status } = await asUser({ ...adminEntries().user, ...as }).json({
    method: 'POST',
    path,
    body: '{}',
  });
  expect(status.userInfo).toEqual({
    username: 'Zoë 李',
    uid: '42',
    groups: ['ml', 'ops', 'system:authenticated'],
    extra,
  });
});

test('a server that the kubeconfig does not vouch for is refused', async () => {
  const stranger = asUser({ token: 'unsent' }, { 'certificate-authority-data': undefined });
  await expect(whoAmI(stranger)).rejects.toThrow(/cannot reach the API server at .*certificate/);
});
