import { once } from 'node:events';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { expect, inject, onTestFinished, test } from 'vitest';
import { leases } from '../../../src/api/core-kinds.ts';
import { musterCommand } from '../../../src/sandbox/paths.ts';
import { testBed, until } from '../../support/cluster.ts';
import { faultProxy } from '../../support/fault-proxy.ts';
import { folderWith, writeKubeconfig } from '../../support/files.ts';
import { adminEntries, kubeconfigFor } from '../../support/identity.ts';
import { launch, muster } from '../../support/sandbox-commands.ts';
import { standInProxy } from '../kube/stand-ins.ts';

const NO_PORTS = ['--metrics-addr=0', '--health-probe-bind-address=0'];

async function listening(handler?) {
  const server = createServer(handler);
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  return { server, address: `127.0.0.1:${server.address().port}` };
}

/** An address of this test's own, so that the port that it finds free stays free. */
const ownAddress = (port) =>
  `127.77.${process.pid % 250}.${1 + (Math.floor(process.pid / 250) % 250)}:${port}`;

test('it serves health and metrics, logs JSON, and on SIGTERM hands over its Leases and exits with 0', async () => {
  const bed = await testBed({ operator: false });
  const [health, metrics] = [ownAddress(18_082), ownAddress(18_080)];
  const flags = [`--watch-namespace=${bed.namespace}`, `--leader-election-namespace=${bed.namespace}`];
  const { child, result } = launch(
    musterCommand('run', ...flags, `--health-probe-bind-address=${health}`, `--metrics-addr=${metrics}`),
    { env: { ...process.env, KUBECONFIG: inject('kubeconfig') } },
  );
  await until(async () => (await fetch(`http://${health}/readyz`)).ok);
  expect((await fetch(`http://${health}/healthz`)).status).toBe(200);
  const scraped = await (await fetch(`http://${metrics}/metrics`)).text();
  expect(scraped).toContain('leader_election_master_status{name="muster-leader"} 1');
  expect(scraped).toMatch(/^muster_watch_age_seconds\{resource="pods"\} \d/m);

  child.kill('SIGTERM');
  const { code, stdout, stderr } = await result;
  expect({ code, stderr }).toEqual({ code: 0, stderr: '' });
  const log = stdout
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));
  expect(log).toContainEqual(expect.objectContaining({ level: 'info', msg: 'started', family: 'ray' }));
  expect(new Set((await bed.list(leases)).map(({ spec }) => spec.holderIdentity))).toEqual(new Set(['']));
});

test('SIGTERM also ends one whose caches will not fill', async () => {
  const proxy = await faultProxy();
  proxy.fault = ({ path }) => (path.includes('/pods') ? { status: 503 } : undefined);
  const health = ownAddress(18_083);
  const flags = [
    '--enable-leader-election=false',
    '--metrics-addr=0',
    `--health-probe-bind-address=${health}`,
  ];
  const { child, output, result } = launch(
    musterCommand('run', `--kubeconfig=${proxy.kubeconfig}`, ...flags),
  );
  await until(() => output.stdout.includes('a watch failed'));
  expect((await fetch(`http://${health}/readyz`)).status).toBe(503);
  child.kill('SIGTERM');
  expect(await result).toMatchObject({ code: 0, stderr: '' });
});

test.for(['http', 'socks5'])('it starts through a proxy-url of %s', async (scheme) => {
  const { namespace } = await testBed({ operator: false });
  const { cluster, user } = adminEntries();
  const { host, port } = new URL(cluster.server);
  const proxy = await standInProxy(scheme, { port });
  const kubeconfig = writeKubeconfig({ ...cluster, 'proxy-url': proxy.url }, user);
  const flags = [
    `--kubeconfig=${kubeconfig}`,
    `--watch-namespace=${namespace}`,
    '--enable-leader-election=false',
  ];
  const { child, output, result } = launch(musterCommand('run', ...NO_PORTS, ...flags));
  await until(() => output.stdout.includes('"started"'));
  child.kill('SIGTERM');
  expect(await result).toMatchObject({ code: 0, stderr: '' });
  expect([...proxy.asked]).toEqual([`me:s3@cret@${host}`]);
});

const admin = () => `--kubeconfig=${inject('kubeconfig')}`;
const at = (address) => `--kubeconfig=${writeKubeconfig({ server: `http://${address}` })}`;
const powerless = async () =>
  `--kubeconfig=${await kubeconfigFor(await testBed({ operator: false }), 'nobody')}`;

test.each([
  [
    'an unknown flag',
    () => ['--watch-namespaces=a'],
    /unknown option '--watch-namespaces=a'.*--watch-namespace\?/,
  ],
  ['a bad value', () => [admin(), '--qps=fast'], /--qps: must be a number/],
  ['an unknown family', () => [admin(), '--controllers=rey'], /"rey".*ray/],
  [
    'a missing kubeconfig',
    () => [`--kubeconfig=${join(folderWith(), 'none')}`],
    /cannot read the kubeconfig .*none/,
  ],
  [
    'a kubeconfig that is not one',
    () => [`--kubeconfig=${join(folderWith({ a: 'a: [' }), 'a')}`],
    /not valid YAML/,
  ],
  ['an unreachable server', () => [at(ownAddress(18_084))], /cannot reach the API server at .*ECONNREFUSED/],
  [
    'a server of another sort',
    async () => [at((await listening((_, response) => response.end('<html>'))).address)],
    /is it a Kubernetes API server\?/,
  ],
  [
    'refused credentials',
    () => [`--kubeconfig=${writeKubeconfig(adminEntries().cluster, { token: 's3cret' })}`],
    /^muster: the API server refused the credentials \(401 Unauthorized\)$/m,
  ],
  [
    'no right to the Lease',
    async () => [await powerless()],
    /cannot use the Lease default\/muster-leader: .*forbidden/,
  ],
  [
    'no right to watch',
    async () => [await powerless(), '--enable-leader-election=false'],
    /cannot watch .*nobody" cannot list/,
  ],
  [
    'a port in use',
    async () => [admin(), `--metrics-addr=${(await listening()).address}`],
    /--metrics-addr: .*EADDRINUSE/,
  ],
])('%s gets one line and no stack trace', async (_, flags, message) => {
  const { code, stderr } = await muster('run', ...NO_PORTS, ...(await flags()));
  expect({ code, stderr }).toEqual({ code: 1, stderr: expect.stringMatching(/^muster: .*\n$/) });
  expect(stderr).toMatch(message);
});
