// Kueue's real controller and webhooks, on loopback. Its CRDs are read from the sources that it was built from.
import { readdirSync, readFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { inject, onTestFinished } from 'vitest';
import { listenOnLoopback } from '../../src/sandbox/addresses.ts';
import { createCredentials } from '../../src/sandbox/credentials.ts';
import { until } from './cluster.ts';
import { kindOf, useCrds } from './crds.ts';
import { folderWith } from './files.ts';
import { clientForTest, describeWithPeer, runPeer } from './peer.ts';
import { readManifests } from './upstream.ts';

export const describeWithKueue = describeWithPeer(
  "Kueue's controller",
  'MUSTER_KUEUE',
  'MUSTER_KUEUE_SOURCE',
);

const VERSION = 'v1beta2';
const HOOKED = /^(mpijobs|rayclusters|rayjobs|workloads)$/;

export const kueueObject = (kind, name, fields) => ({
  apiVersion: `kueue.x-k8s.io/${VERSION}`,
  kind,
  metadata: { name },
  ...fields,
});
export const kueueWorkloads = {
  group: 'kueue.x-k8s.io',
  version: VERSION,
  kind: 'Workload',
  plural: 'workloads',
};

const inSource = (...path) => join(process.env.MUSTER_KUEUE_SOURCE, 'config/components', ...path);

/** Kueue does not start until it has a conversion webhook to give its certificate to. With one version, none is called. */
function crds(origin) {
  const conversion = {
    strategy: 'Webhook',
    webhook: { clientConfig: { url: `${origin}/convert` }, conversionReviewVersions: ['v1'] },
  };
  return readdirSync(inSource('crd/bases')).map((file) => {
    const [crd] = readManifests(inSource('crd/bases', file));
    const versions = crd.spec.versions.filter(({ name }) => name === VERSION);
    return { ...crd, spec: { ...crd.spec, versions, conversion } };
  });
}

function webhookConfigurations(origin, caBundle) {
  return readManifests(inSource('webhook/manifests.yaml')).map((configuration) => ({
    ...configuration,
    webhooks: configuration.webhooks
      .filter(({ rules }) => HOOKED.test(rules[0].resources[0]))
      .map((hook) => ({ ...hook, clientConfig: { url: origin + hook.clientConfig.service.path, caBundle } })),
  }));
}

async function freePort() {
  const server = createServer();
  const port = await listenOnLoopback(server);
  server.close();
  return port;
}

/** Runs Kueue for the current test, and returns once its webhooks are installed and answer. Call it before `testBed`. */
export async function useKueue() {
  const [port, healthPort] = [await freePort(), await freePort()];
  const origin = `https://127.0.0.1:${port}`;
  await useCrds(...crds(origin));
  const client = clientForTest();
  const createForTest = async (manifest) => {
    const kind = await kindOf(client, manifest);
    const { metadata } = await client.create(kind, manifest);
    onTestFinished(() => client.delete(kind, metadata));
  };

  const certDir = folderWith();
  const credentials = await createCredentials(certDir, origin, 'kueue');
  await credentials.certificate('tls', ['127.0.0.1']);
  await createForTest({
    apiVersion: 'v1',
    kind: 'Secret',
    metadata: { name: 'kueue-webhook-server-cert', namespace: 'default' },
  });
  const configuration = {
    apiVersion: `config.kueue.x-k8s.io/${VERSION}`,
    kind: 'Configuration',
    namespace: 'default',
    webhook: { host: '127.0.0.1', port, certDir },
    health: { healthProbeBindAddress: `127.0.0.1:${healthPort}` },
    metrics: { bindAddress: '0' },
    leaderElection: { leaderElect: false },
    integrations: { frameworks: ['kubeflow.org/mpijob', 'ray.io/raycluster', 'ray.io/rayjob'] },
    featureGates: { VisibilityOnDemand: false },
  };
  const file = join(folderWith({ configuration }), 'configuration');
  runPeer([process.env.MUSTER_KUEUE, `--config=${file}`, `--kubeconfig=${inject('kubeconfig')}`]);
  await until(async () => (await fetch(`http://127.0.0.1:${healthPort}/readyz`)).ok, 90_000);

  for (const each of webhookConfigurations(origin, readFileSync(credentials.caFile, 'base64')))
    await createForTest(each);
}
