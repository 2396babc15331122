import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { isTrue } from '../api/conditions.ts';
import { customResourceDefinitions, serviceAccounts } from '../api/core-kinds.ts';
import type { Kind } from '../api/kind.ts';
import type { Resource } from '../api/objects.ts';
import type { Address } from '../kube/client.ts';
import { API_SERVICE_ADDRESS, SERVICE_RANGE } from './addresses.ts';
import { flags } from './daemons.ts';
import type { Site } from './site.ts';

type Definition = Resource<unknown, { conditions?: { type: string; status: string }[] }>;

interface ControlPlane {
  /** The folder of the programs. */
  bin: string;
  /** These come last, so they win. */
  apiServerFlags: readonly string[];
}

// etcd takes a socket's name in the form host:port, and makes it in the working folder, which is private.
const ETCD_CLIENTS = 'unix://etcd:1';
const ETCD_PEERS = 'unix://etcd:2';
const UNTHROTTLED = { 'kube-api-qps': 2000, 'kube-api-burst': 4000 };
const ALONE = { 'leader-elect': false, 'secure-port': 0 };

function start({ daemons, inNetwork }: Site, bin: string, program: string, args: readonly string[]): void {
  // Memory is cheaper here than the processor time that Go's default collector takes.
  daemons.start(program, [...inNetwork, join(bin, program), ...args], { env: { GOGC: '200' } });
}

/** Starts etcd and the API server, and returns once they answer. */
export async function startApiServer(site: Site, { bin, apiServerFlags }: ControlPlane): Promise<void> {
  const { credentials, daemons } = site;
  const etcd = flags({
    'data-dir': 'etcd',
    'listen-client-urls': ETCD_CLIENTS,
    'advertise-client-urls': ETCD_CLIENTS,
    'listen-peer-urls': ETCD_PEERS,
    'initial-advertise-peer-urls': ETCD_PEERS,
    'initial-cluster': `default=${ETCD_PEERS}`,
    'heartbeat-interval': 20,
    'election-timeout': 100,
    'unsafe-no-fsync': true,
    logger: 'zap',
    'log-level': 'error',
  });
  start(site, bin, 'etcd', etcd);

  const service = ['kubernetes', 'kubernetes.default', 'kubernetes.default.svc'];
  const hosts = ['127.0.0.1', 'localhost', API_SERVICE_ADDRESS, ...service, `${service[2]}.cluster.local`];
  const serving = await credentials.certificate('kube-apiserver', hosts);
  const tokens = await credentials.certificate('service-accounts');
  const apiServer = flags({
    'etcd-servers': ETCD_CLIENTS,
    'secure-port': site.port,
    'tls-cert-file': serving.cert,
    'tls-private-key-file': serving.key,
    'client-ca-file': credentials.caFile,
    'anonymous-auth': false,
    'authorization-mode': 'RBAC',
    'kubelet-client-certificate': serving.cert,
    'kubelet-client-key': serving.key,
    'kubelet-certificate-authority': credentials.caFile,
    'kubelet-preferred-address-types': 'InternalIP',
    'service-account-issuer': 'https://kubernetes.default.svc.cluster.local',
    'service-account-key-file': tokens.cert,
    'service-account-signing-key-file': tokens.key,
    'service-cluster-ip-range': SERVICE_RANGE,
    'allow-privileged': true,
    // Simulated nodes send no heartbeats, so the controller that would lift this plugin's taint is off.
    'disable-admission-plugins': 'TaintNodesByCondition',
  });
  // An API server that misses etcd's socket waits a second before it tries again.
  await daemons.waitFor('etcd', () => existsSync(join(site.dir, 'etcd:1')));
  start(site, bin, 'kube-apiserver', [...apiServer, ...apiServerFlags]);
  await untilApiServerIsReady(site);
}

function untilApiServerIsReady({ daemons, client }: Site): Promise<void> {
  return daemons.waitFor('the API server', () => client.text({ path: '/readyz' }));
}

export async function restartApiServer(site: Site): Promise<void> {
  await site.daemons.restart('kube-apiserver');
  await untilApiServerIsReady(site);
}

export async function installDefinitions(site: Site, definitions: readonly { metadata: Address }[]) {
  const kind = customResourceDefinitions as Kind<Definition>;
  await Promise.all(
    definitions.map(async (definition) => {
      const { metadata } = await site.client.create(kind, definition as Definition);
      await site.daemons.waitFor(`the CRD ${metadata.name}`, async () =>
        isTrue((await site.client.get(kind, metadata))?.status?.conditions, 'Established'),
      );
    }),
  );
}

/** Start these after the CRDs: the garbage collector looks for new kinds only every 30 s. */
export async function startControllers(site: Site, bin: string): Promise<void> {
  const { credentials, daemons, client } = site;
  const controllerManager = flags({
    ...ALONE,
    ...UNTHROTTLED,
    kubeconfig: await credentials.kubeconfig('kube-controller-manager'),
    'root-ca-file': credentials.caFile,
    'service-account-private-key-file': join(site.dir, 'service-accounts.key'),
    controllers: '*,-node-lifecycle-controller',
    // Its default is a folder of the host's, which it would create.
    'flex-volume-plugin-dir': join(site.dir, 'volume-plugins'),
  });
  start(site, bin, 'kube-controller-manager', controllerManager);
  const kubeconfig = await credentials.kubeconfig('kube-scheduler');
  start(site, bin, 'kube-scheduler', flags({ ...ALONE, ...UNTHROTTLED, kubeconfig }));

  await daemons.waitFor('the controller manager', () =>
    client.get(serviceAccounts, { namespace: 'default', name: 'default' }),
  );
}
