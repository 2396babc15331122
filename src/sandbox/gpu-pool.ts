// `sandbox up --gpu-pool`: what the chart would set up for GPUPools, on nodes that have no GPU.
import { configMaps, namespaces, nodes, serviceAccounts } from '../api/core-kinds.ts';
import { kindOf } from '../api/kind.ts';
import { type KubeObject, ownerReferenceTo } from '../api/objects.ts';
import { mutatingWebhookConfigurations } from '../engine/admission/registration.ts';
import type { Client } from '../kube/client.ts';
import { watch } from '../kube/watch.ts';
import { MANAGED_BY, POOL } from '../workloads/gpu-pool/names.ts';
import { type GpuNode, gpuNodes, gpus } from '../workloads/gpu-pool/node/api.ts';
import { API_VERSION } from '../workloads/gpu-pool/schema.ts';
import { DEFAULT_SETTINGS } from '../workloads/gpu-pool/settings.ts';
import { NODE_ADDRESS } from './addresses.ts';
import { flags, type SandboxContext } from './daemons.ts';
import { freeAddress } from './operator.ts';
import { musterCommand } from './paths.ts';

const L4 = { model: 'NVIDIA L4', tflops: '121', vram: '24Gi' };
const GPUS_PER_NODE = 2;
const ACCOUNTS = ['tensor-fusion-hypervisor-sa', 'tensor-fusion-sys'];

const clusterRoleBindings = kindOf<KubeObject & { roleRef: object; subjects: object[] }>(
  'rbac.authorization.k8s.io/v1',
  'ClusterRoleBinding',
  { clusterScoped: true },
);

/** A GPU object as TensorFusion 1.46's discovery writes it. */
export function standInGpu(gpuNode: GpuNode, index: number, device: Partial<typeof L4> = {}) {
  const { model, ...capacity } = { ...L4, ...device };
  const { name: node, ownerReferences } = gpuNode.metadata;
  const name = `gpu-${node}-${index}`;
  const labels = { [MANAGED_BY]: node, [POOL]: ownerReferences?.[0]?.name ?? '' };
  return {
    apiVersion: API_VERSION,
    kind: gpus.kind,
    metadata: { name, labels, ownerReferences: [ownerReferenceTo(gpuNode)] },
    status: {
      capacity,
      available: capacity,
      uuid: name,
      gpuModel: model,
      nodeSelector: { 'kubernetes.io/hostname': node },
      usedBy: 'tensor-fusion',
      phase: 'Pending',
      message: '',
    },
  };
}

/** Stands in for discovery's program, on a node where nothing runs. */
export async function reportGpus(
  client: Client,
  gpuNode: GpuNode,
  count: number,
  device?: Partial<typeof L4>,
) {
  for (let index = 0; index < count; index++) {
    const { status, ...gpu } = standInGpu(gpuNode, index, device);
    await client.apply(gpus, gpu);
    await client.patch(gpus, gpu.metadata, { status }, { subresource: 'status' });
  }
  const status = { totalGPUs: count, managedGPUs: count };
  await client.patch(gpuNodes, gpuNode.metadata, { status }, { subresource: 'status' });
}

function discoverSimulatedNodes(client: Client, signal: AbortSignal): void {
  const begun = new Set<string>();
  let queue = Promise.resolve();
  const changed = (gpuNode: GpuNode) => {
    const { uid } = gpuNode.metadata;
    if (!gpuNode.status || begun.has(uid)) return;
    begun.add(uid);
    // After a failure, the node's next change tries again.
    queue = queue.then(() => reportGpus(client, gpuNode, GPUS_PER_NODE)).catch(() => void begun.delete(uid));
  };
  void watch(
    client,
    gpuNodes,
    { signal },
    { listed: (all) => all.forEach(changed), changed, deleted: () => {} },
  );
}

async function createDependencies(client: Client): Promise<void> {
  const { namespace, nodeLabel } = DEFAULT_SETTINGS;
  await client.create(namespaces, { metadata: { name: namespace } });
  for (const name of ACCOUNTS) await client.create(serviceAccounts, { metadata: { name, namespace } });
  await client.create(clusterRoleBindings, {
    metadata: { name: namespace },
    roleRef: { kind: 'ClusterRole', name: 'cluster-admin' },
    subjects: ACCOUNTS.map((name) => ({ kind: 'ServiceAccount', name, namespace })),
  });
  const model = {
    model: L4.model,
    fullModelName: L4.model,
    vendor: 'NVIDIA',
    costPerHour: 0,
    fp16TFlops: Number(L4.tflops),
  };
  await client.create(configMaps, {
    metadata: { name: 'tensor-fusion-sys-public-gpu-info', namespace },
    data: { 'gpu-info.yaml': `- ${JSON.stringify(model)}\n` },
  });
  for (const { metadata } of await client.list(nodes))
    await client.patch(nodes, metadata, { metadata: { labels: { [nodeLabel.key]: nodeLabel.value } } });
}

/** The family has its own operator, inside the sandbox's network, where the API server and the pods can reach it. */
export async function startGpuPool(context: SandboxContext, signal: AbortSignal): Promise<void> {
  const { client, credentials, daemons, inNetwork } = context;
  const realPods = inNetwork.length > 0;
  await createDependencies(client);
  if (!realPods) discoverSimulatedNodes(client, signal);
  const webhook = await freeAddress();
  const endpoint = realPods ? `${NODE_ADDRESS}:8083` : await freeAddress();
  const settings = flags({
    kubeconfig: await credentials.kubeconfig('muster-gpupool'),
    controllers: 'gpupool',
    'enable-leader-election': false,
    'metrics-addr': 0,
    'health-probe-bind-address': 0,
    'webhook-bind-address': webhook,
    'webhook-url': `https://${webhook}`,
    'connection-bind-address': endpoint,
    'connection-url': `http://${endpoint}`,
  });
  daemons.start('gpupool-operator', [...inNetwork, ...musterCommand('run', ...settings)]);
  await daemons.waitFor("GPUPool's operator", () =>
    client.get(mutatingWebhookConfigurations, { name: 'muster-gpupool' }),
  );
}
