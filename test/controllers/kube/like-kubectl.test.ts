// The built CLI and the real kubectl get the same kubeconfig and environment, and must fare alike.
import { join } from 'node:path';
import { expect, inject, test } from 'vitest';
import { findProgram } from '../../../src/sandbox/programs.ts';
import { musterCommand } from '../../../src/sandbox/paths.ts';
import { folderWith, writeKubeconfig } from '../../support/files.ts';
import { launch } from '../../support/sandbox-commands.ts';
import { intermediate, root, standInApiServer, standInProxy } from './stand-ins.ts';

/** Not exempt from the proxy variables, as `localhost` is. */
const NAME = 'api.cluster.localhost';
const CLIENTS = {
  kubectl: () => [inject('kubectl'), 'get', '--raw=/version'],
  muster: () => musterCommand('status', 'raycluster'),
};

function start(command, cluster, { user = { token: 'token' }, env = {}, ...options } = {}) {
  const { PATH } = process.env;
  const own = { PATH, HOME: folderWith(), KUBECONFIG: writeKubeconfig(cluster, user) };
  return launch(command, { env: { ...own, ...env }, ...options });
}

function plugin(script, more = {}) {
  const apiVersion = 'client.authentication.k8s.io/v1';
  const credential = { apiVersion, kind: 'ExecCredential', status: { token: '%s' } };
  const args = ['-c', `${script}; printf '${JSON.stringify(credential)}' "$token"`];
  return { exec: { apiVersion, command: 'sh', args, interactiveMode: 'IfAvailable', ...more } };
}

const jwt = (exp) => `e30.${Buffer.from(JSON.stringify({ exp })).toString('base64url')}.c2ln`;
const oidc = (token) => ({
  'auth-provider': {
    name: 'oidc',
    config: { 'id-token': token, 'client-id': 'cli', 'idp-issuer-url': 'https://127.0.0.1:1' },
  },
});

function both(title, check) {
  test.for(Object.keys(CLIENTS))(`%s ${title}`, async (client, { skip }) => {
    const run = (cluster, options?) => start(CLIENTS[client](), cluster, options).result;
    const connects = async (cluster, options?) => {
      const { code, stderr } = await run(cluster, options);
      expect(code, stderr).toBe(0);
    };
    await check({ run, connects, skip, command: CLIENTS[client]() });
  });
}

for (const [scheme, host] of [
  ['http', '127.0.0.2'],
  ['https', NAME],
  ['socks5', NAME],
]) {
  both(`asks a proxy-url of ${scheme} for ${host}, with its password`, async ({ connects }) => {
    const server = await standInApiServer(host);
    const proxy = await standInProxy(scheme, server);
    await connects({ ...server.cluster, 'proxy-url': proxy.url });
    expect([...proxy.asked]).toEqual([`me:s3@cret@${host}:${server.port}`]);
  });
}

both("refuses the proxy's own certificate from a server behind it", async ({ run }) => {
  const server = await standInApiServer('localhost');
  const { url } = await standInProxy('http', server);
  const cluster = {
    ...server.cluster,
    server: 'https://127.0.0.2',
    'proxy-url': url.replace('127.0.0.1', 'localhost'),
  };
  expect(await run(cluster)).toMatchObject({ code: 1, stderr: expect.stringContaining('certificate') });
  expect(server.requests).toEqual([]);
});

both('uses HTTPS_PROXY, and checks the certificate against tls-server-name', async ({ connects }) => {
  const server = await standInApiServer('kubernetes');
  const proxy = await standInProxy('http', server);
  const cluster = { ...server.cluster, server: `https://${NAME}`, 'tls-server-name': 'kubernetes' };
  await connects(cluster, { env: { HTTPS_PROXY: proxy.url, NO_PROXY: `.${NAME},${NAME}:6443` } });
  expect([...proxy.asked]).toEqual([`me:s3@cret@${NAME}:443`]);
});

both('trusts an intermediate certificate, and reaches loopback without HTTPS_PROXY', async ({ connects }) => {
  const server = await standInApiServer();
  const env = { HTTPS_PROXY: (await standInProxy('http', server, 403)).url };
  await connects({ ...server.cluster, 'certificate-authority-data': btoa(intermediate.cert) }, { env });
});

both(
  "trusts the machine's authorities if the kubeconfig has none, and sends a password",
  async ({ connects }) => {
    const { cluster, requests } = await standInApiServer();
    const env = { SSL_CERT_FILE: join(folderWith({ ca: root.cert }), 'ca') };
    await connects({ server: cluster.server }, { env, user: { username: 'me', password: 's3cret' } });
    expect(requests[0].authorization).toBe(`Basic ${btoa('me:s3cret')}`);
  },
);

both("sends the oidc auth-provider's token", async ({ connects }) => {
  const { cluster, requests } = await standInApiServer();
  await connects(cluster, { user: oidc(jwt(4e9)) });
  expect(requests[0].authorization).toBe(`Bearer ${jwt(4e9)}`);
});

both("shows a plugin's prompt while the plugin waits, and keeps piped input from it", async ({ command }) => {
  const { cluster, requests } = await standInApiServer();
  const login = join(folderWith(), 'login');
  const user = plugin(`echo Enter ABCD >&2; until [ -e ${login} ]; do sleep 0.05; done; token=device$(cat)`);
  const { said, result, child } = start(command, cluster, { user, stdio: 'pipe' });
  child.stdin.end('a manifest');
  await said(/Enter ABCD/);
  await launch(['touch', login]).result;
  expect((await result).code).toBe(0);
  expect(requests[0].authorization).toBe('Bearer device');
});

for (const [interactiveMode, token] of [
  ['IfAvailable', 'true-typed'],
  ['Never', 'false-'],
]) {
  both(
    `on a terminal, runs a plugin whose interactiveMode is ${interactiveMode}`,
    async ({ command, skip }) => {
      skip(!findProgram('script'), "needs util-linux's script");
      const { cluster, requests } = await standInApiServer();
      const told = `$(echo "$KUBERNETES_EXEC_INFO" | grep -o 'true\\|false')`;
      const user = plugin(`read -r typed; token=${told}-$typed`, { interactiveMode });
      const line = command.map((word) => `'${word}'`).join(' ');
      const { child, result } = start(['script', '-qec', line, '/dev/null'], cluster, {
        user,
        stdio: 'pipe',
      });
      child.stdin.write('typed\n');
      expect((await result).code).toBe(0);
      expect(requests[0].authorization).toBe(`Bearer ${token}`);
    },
  );
}

both('does not run a plugin that needs a terminal without one', async ({ run }) => {
  const user = plugin('token=unsent', { interactiveMode: 'Always' });
  expect(await run((await standInApiServer()).cluster, { user })).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('standard input is not a terminal'),
  });
});

test.for([
  [
    "a proxy's refusal",
    async (server) => ({ env: { HTTPS_PROXY: (await standInProxy('http', server, 407)).url } }),
    /^muster: cannot reach the API server at \S+ through the proxy 127.0.0.1:\d+: the proxy answered 407 [\w ]+\n$/,
  ],
  [
    'a plugin that fails',
    () => ({ user: plugin('echo Log in again >&2; exit 3') }),
    /^Log in again\nmuster: the credential plugin sh failed: exit code 3\n$/,
  ],
  [
    'an expired OIDC token',
    () => ({ user: oidc(jwt(1)) }),
    /^muster: .* has expired; `kubectl version` renews it\n$/,
  ],
])('muster explains %s', async ([, optionsFor, stderr]) => {
  const server = await standInApiServer(NAME);
  const { result } = start(CLIENTS.muster(), server.cluster, await optionsFor(server));
  expect(await result).toMatchObject({ code: 1, stderr: expect.stringMatching(stderr) });
});
