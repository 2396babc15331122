import { connect, createServer } from 'node:net';
import { pino } from 'pino';
import { expect, onTestFinished, test } from 'vitest';
import { leases, secrets } from '../../../src/api/core-kinds.ts';
import { mutatingWebhookConfigurations, Registrar } from '../../../src/engine/admission/registration.ts';
import { serveAdmission } from '../../../src/engine/admission/server.ts';
import { MINUTE } from '../../../src/lib/time.ts';
import { listenOnLoopback } from '../../../src/sandbox/addresses.ts';
import { clientWebhook } from '../../../src/workloads/gpu-pool/client/webhook.ts';
import { DEFAULT_SETTINGS } from '../../../src/workloads/gpu-pool/settings.ts';
import { connections, workloads } from '../../../src/workloads/gpu-pool/workload/api.ts';
import { until } from '../../support/cluster.ts';
import { CERTIFICATES, freeAddress, gpuBed, REGISTRATION } from '../../support/gpu-pool-bed.ts';
import { clientDeployment, clientTemplate, tagOf } from '../../support/gpu-pool.ts';

/** Stands in for a Service: each new connection goes to the next address. */
async function balancer(addresses) {
  const sockets = [];
  const server = createServer((incoming) => {
    const [host, port] = addresses[sockets.length % addresses.length].split(':');
    const outgoing = connect(Number(port), host);
    sockets.push(incoming);
    for (const [from, to] of [
      [incoming, outgoing],
      [outgoing, incoming],
    ])
      from.on('error', () => to.destroy()).pipe(to);
  });
  const port = await listenOnLoopback(server);
  const hangUp = () => sockets.forEach((socket) => socket.destroy());
  onTestFinished(() => {
    hangUp();
    server.close();
  });
  return { url: `https://127.0.0.1:${port}`, sockets };
}

test('two replicas share one certificate and one count of enabled replicas', async () => {
  const addresses = [await freeAddress(), await freeAddress()];
  const service = await balancer(addresses);
  const bed = await gpuBed({
    webhookUrl: service.url,
    webhookFailurePolicy: 'Fail',
    enableLeaderElection: true,
    leaderElectionId: 'gpu-test',
  });
  await bed.applyPool();
  const replicas = await Promise.all(
    addresses.map((webhookBindAddress) => bed.startOperator({ flags: { webhookBindAddress } })),
  );
  onTestFinished(() => Promise.all(replicas.map((replica) => replica.stop())));
  await bed.untilInjecting();

  await expect(bed.dryRun(clientTemplate({ qos: 'gold' }))).rejects.toThrow(
    'qos]: must be low, medium, high or critical',
  );
  expect(
    (await bed.dryRun({ spec: clientTemplate().spec, metadata: {} })).spec.initContainers,
  ).toBeUndefined();
  await bed.create({
    apiVersion: 'scheduling.k8s.io/v1',
    kind: 'PriorityClass',
    metadata: { name: 'tensor-fusion-high' },
    value: 10_000,
  });
  onTestFinished(() => bed.kubectl('delete', 'priorityclass', 'tensor-fusion-high'));
  await until(async () => (await bed.dryRun(clientTemplate({ qos: 'high' }))).spec.priority === 10_000);

  const owner = await bed.create({ apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'owner' } });
  const ownerReferences = [
    { apiVersion: 'v1', kind: 'ConfigMap', name: 'owner', uid: owner.metadata.uid, controller: true },
  ];
  const { metadata, spec } = clientTemplate({ 'enabled-replicas': '3' });
  const capped = {
    apiVersion: 'v1',
    kind: 'Pod',
    metadata: { ...metadata, generateName: 'capped-', ownerReferences },
    spec,
  };
  expect(tagOf(await bed.create(capped, { dryRun: 'All' }))).toBe('1');
  expect([...(await bed.list(workloads)), ...(await bed.list(leases))], 'what dry runs wrote').toEqual([]);

  const burst = await Promise.all(Array.from({ length: 12 }, () => bed.create(capped)));
  expect(burst.filter(tagOf)).toHaveLength(3);
  expect(service.sockets.length, 'connections, which alternate between the replicas').toBeGreaterThan(1);
  await until(
    async () =>
      (await bed.list(connections)).filter(({ status }) => status?.phase === 'Running').length === 3,
  );
  await until(async () => !(await bed.list(leases))[0].metadata.annotations);
});

test('an old certificate is renewed, and a lost Secret or registration put back, while pods are admitted', async () => {
  const address = await freeAddress();
  const bed = await gpuBed();
  const { client } = bed;
  await bed.applyPool();
  const registration = {
    ...REGISTRATION,
    namespace: CERTIFICATES.namespace,
    route: { url: new URL(`https://${address}`) },
    failurePolicy: 'Fail',
    webhooks: [clientWebhook(DEFAULT_SETTINGS)],
  };
  await new Registrar(client, registration).sync(Date.now() - 300 * 24 * 60 * MINUTE);
  const listen = { host: '127.0.0.1', port: Number(address.split(':')[1]) };
  const pool = await bed.pool();
  onTestFinished(
    await serveAdmission({
      ...registration,
      client,
      listen,
      log: pino({ enabled: false }),
      cached: () => [pool],
      syncEvery: 50,
    }),
  );
  await bed.untilInjecting();
  const trusted = async () =>
    (await client.get(mutatingWebhookConfigurations, REGISTRATION))?.webhooks[0].clientConfig.caBundle;
  const bundle = await trusted();
  expect(atob(bundle).match(/BEGIN CERTIFICATE/g)).toHaveLength(2);

  const { data } = await client.get(secrets, CERTIFICATES);
  await client.delete(secrets, CERTIFICATES);
  await client.delete(mutatingWebhookConfigurations, REGISTRATION);
  expect((await until(() => client.get(secrets, CERTIFICATES))).data).toEqual(data);
  expect(await until(trusted)).toBe(bundle);
  await bed.untilInjecting();
  await bed.create(clientDeployment('app', 1));
  await bed.untilRunning('client', 1, '1');
});
