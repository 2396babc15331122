import { existsSync } from 'node:fs';
import { availableParallelism, totalmem } from 'node:os';
import { join } from 'node:path';
import pLimit from 'p-limit';
import { isTrue } from '../api/conditions.ts';
import { customResourceDefinitions, serviceAccounts } from '../api/core-kinds.ts';
import type { Kind } from '../api/kind.ts';
import type { Resource } from '../api/objects.ts';
import type { Address } from '../kube/client.ts';
import { API_SERVICE_ADDRESS, SERVICE_RANGE } from './addresses.ts';
import { flags, type SandboxContext } from './daemons.ts';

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

function start(
  { daemons, inNetwork }: SandboxContext,
  bin: string,
  program: string,
  args: readonly string[],
): void {
  // Memory is cheaper here than the processor time that Go's default collector takes, up to a quarter of the machine's.
  const env = { GOGC: '200', GOMEMLIMIT: String(Math.round(totalmem() / 4)) };
  daemons.start(program, [...inNetwork, join(bin, program), ...args], { env });
}

/** Starts etcd and the API server, and returns once they answer. */
export async function startApiServer(
  context: SandboxContext,
  { bin, apiServerFlags }: ControlPlane,
): Promise<void> {
  const { credentials, daemons } = context;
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
  start(context, bin, 'etcd', etcd);

  const service = ['kubernetes', 'kubernetes.default', 'kubernetes.default.svc'];
  const hosts = ['127.0.0.1', 'localhost', API_SERVICE_ADDRESS, ...service, `${service[2]}.cluster.local`];
  const serving = await credentials.certificate('kube-apiserver', hosts);
  const tokens = await credentials.certificate('service-accounts');
  const apiServer = flags({
    'etcd-servers': ETCD_CLIENTS,
    'secure-port': context.port,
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
  await daemons.waitFor('etcd', () => existsSync(join(context.dir, 'etcd:1')));
  start(context, bin, 'kube-apiserver', [...apiServer, ...apiServerFlags]);
  await untilApiServerIsReady(context);
}

function untilApiServerIsReady({ daemons, client }: SandboxContext): Promise<void> {
  return daemons.waitFor('the API server', () => client.text({ path: '/readyz' }));
}

export async function restartApiServer(context: SandboxContext): Promise<void> {
  await context.daemons.restart('kube-apiserver');
  await untilApiServerIsReady(context);
}

export async function installDefinitions(
  context: SandboxContext,
  definitions: readonly { metadata: Address }[],
) {
  const kind = customResourceDefinitions as Kind<Definition>;
  // On a slow machine, more at once would all time out.
  const inTurn = pLimit(availableParallelism());
  await Promise.all(
    definitions.map(async (definition) => {
      const { metadata } = await inTurn(() => context.client.create(kind, definition as Definition));
      await context.daemons.waitFor(`the CRD ${metadata.name}`, async () =>
        isTrue((await context.client.get(kind, metadata))?.status?.conditions, 'Established'),
      );
    }),
  );
}

/** Start these after the CRDs: the garbage collector looks for new kinds only every 30 s. */
export async function startControllers(context: SandboxContext, bin: string): Promise<void> {
  const { credentials, daemons, client } = context;
  const controllerManager = flags({
    ...ALONE,
    ...UNTHROTTLED,
    kubeconfig: await credentials.kubeconfig('kube-controller-manager'),
    'root-ca-file': credentials.caFile,
    'service-account-private-key-file': join(context.dir, 'service-accounts.key'),
    controllers: '*,-node-lifecycle-controller',
    // Its default is a folder of the host's, which it would create.
    'flex-volume-plugin-dir': join(context.dir, 'volume-plugins'),
  });
  start(context, bin, 'kube-controller-manager', controllerManager);
  const kubeconfig = await credentials.kubeconfig('kube-scheduler');
  start(context, bin, 'kube-scheduler', flags({ ...ALONE, ...UNTHROTTLED, kubeconfig }));

  await daemons.waitFor('the controller manager', () =>
    client.get(serviceAccounts, { namespace: 'default', name: 'default' }),
  );
}
