import { execFileSync, spawnSync } from 'node:child_process';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { secrets } from '../../../src/api/core-kinds.ts';
import { settleWithPeers } from '../../../src/inspect/simulate-offline.ts';
import { MINUTE } from '../../../src/lib/time.ts';
import { certificates, issuers } from '../../../src/workloads/ray/cluster/api/children.ts';
import { namesOf, rayCluster, simulateCluster } from '../../support/ray-cluster.ts';
import { issue } from '../../support/stand-in-issuer.ts';

const secure = (spec = {}, setup = {}) =>
  simulateCluster(rayCluster({ tlsOptions: { enabled: true }, ...spec }), setup);

function running(spec?, setup?) {
  const world = secure(spec, setup);
  settleWithPeers(world.sim);
  return world;
}

const addressesOf = (world, type) => world.get(certificates, `ray-${type}-cert-demo`).spec.ipAddresses;
const uses = ({ env = [], volumeMounts = [] }) =>
  [
    env.some(({ name }) => name === 'RAY_USE_TLS'),
    volumeMounts.some(({ name }) => name === 'ray-tls'),
  ].join();

test('no pod is made until cert-manager has issued the certificates, and one that is late is reported', () => {
  const world = secure();
  expect(namesOf(world.sim.store.list(issuers))).toEqual([
    'ray-ca-issuer-demo',
    'ray-selfsigned-issuer-demo',
  ]);
  expect(world.pods()).toEqual([]);
  expect(world.cause).toMatchObject({ reason: 'CertificateNotReady', stuck: false });
  world.sim.advance(2 * MINUTE);
  expect(world.condition('Stalled').message).toContain('ray-ca-certificate-demo');
  settleWithPeers(world.sim);
  expect([world.status.state, world.cause]).toEqual(['ready', undefined]);
  expect(world.writesAfterRestart()).toEqual([]);
});

test('without cert-manager, a running cluster keeps its pods and gets no new one', () => {
  const serves = ({ group }) => !/cert-manager|openshift/.test(group);
  const world = simulateCluster(rayCluster({ upgradeStrategy: { type: 'Recreate' } }), { serves });
  world.edit((spec) => (spec.tlsOptions = { enabled: true }));
  world.delete(world.pods('small')[0]);
  expect([world.pods().length, world.cause.reason]).toEqual([2, 'CertManagerMissing']);
});

test("every container that talks to Ray gets its role's certificate", () => {
  const world = running({ enableInTreeAutoscaling: true });
  const summary = ({ spec }) => ({
    secret: spec.volumes.find(({ name }) => name === 'ray-tls').secret.secretName,
    containers: [...spec.initContainers, ...spec.containers].map((each) => `${each.name} ${uses(each)}`),
  });
  expect(summary(world.head)).toEqual({
    secret: 'ray-head-secret-demo',
    containers: ['wait-for-tls-ip-san false,true', 'ray true,true', 'autoscaler true,true'],
  });
  expect(summary(world.pods('small')[0])).toEqual({
    secret: 'ray-worker-secret-demo',
    containers: ['wait-for-tls-ip-san false,true', 'wait-gcs-ready true,true', 'ray true,true'],
  });
  expect(world.get(certificates, 'ray-head-cert-demo').spec.dnsNames).toContain(
    'demo-head-svc.default.svc.cluster.local',
  );
});

test("a certificate follows its pods' addresses, and a waiting pod is annotated once it is listed", () => {
  const world = running({}, { starts: ({ metadata }) => metadata.labels['ray.io/node-type'] === 'head' });
  expect(addressesOf(world, 'head')).toEqual([world.head.status.podIP, '127.0.0.1']);
  const [worker] = world.pods('small');
  const mark = () => world.sim.store.find(worker).metadata.annotations['muster.dev/certified-ip'];
  world.patch(world.get(certificates, 'ray-worker-cert-demo'), {
    status: { notAfter: '2027-01-01T00:00:00Z' },
  });
  world.patch(worker, { status: { podIP: '10.9.0.1', startTime: worker.metadata.creationTimestamp } });
  expect([addressesOf(world, 'worker'), mark()]).toEqual([['10.9.0.1', '127.0.0.1'], undefined]);

  world.edit((spec) => (spec.workerGroupSpecs[0].replicas = 3));
  expect(world.pods('small')).toHaveLength(3);
  world.sim.advance(2 * MINUTE);
  expect(world.cause).toMatchObject({ reason: 'CertificateNotReady', stuck: true });
  settleWithPeers(world.sim);
  expect(mark()).toBe('10.9.0.1');
  world.delete(worker);
  expect(addressesOf(world, 'worker')).toEqual(['127.0.0.1']);
});

test("cert-manager's Secrets are given their Certificates as owners, and no other Secret is", () => {
  const before = (sim) => {
    const secret = (name, annotations?) =>
      sim.apply({ apiVersion: 'v1', kind: 'Secret', metadata: { name, namespace: 'default', annotations } });
    secret('ray-head-secret-demo', { 'cert-manager.io/certificate-name': 'ray-head-cert-demo' });
    secret('ray-worker-secret-demo');
  };
  const world = running({}, { before });
  const owners = (type) => world.get(secrets, `ray-${type}-secret-demo`).metadata.ownerReferences;
  expect([owners('head'), owners('worker')]).toMatchObject([[{ name: 'ray-head-cert-demo' }], undefined]);
});

test.skipIf(spawnSync('python3', ['-V']).error)('the init container goes by the whole address', async () => {
  const folder = mkdtempSync(join(tmpdir(), 'muster-tls-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const issued = await issue({ commonName: 'test', ipAddresses: ['10.0.0.12', 'fd00::12'] });
  writeFileSync(join(folder, 'tls.crt'), issued['tls.crt']);
  const [{ args }] = running().head.spec.initContainers;
  const script = args[0].replaceAll('/etc/ray/tls', folder).replace('sleep 1', 'echo waits; break');
  const waits = (POD_IP) =>
    execFileSync('bash', ['-c', script], { env: { ...process.env, POD_IP } }).includes('waits');
  expect(['10.0.0.12', 'fd00:0::12', '10.0.0.1', 'fd00::1'].map(waits)).toEqual([false, false, true, true]);
});
