// Manifests for GPUPool's tests.
import { simulatedNode } from '../../src/sandbox/node/simulated-node.ts';

export const tf = (name) => `tensor-fusion.ai/${name}`;
const ALL_ON = { autoUpdateHypervisor: true, autoUpdateWorker: true, autoUpdateClient: true };
const IN_TEAM = (team) => ({
  nodeSelectorTerms: [{ matchExpressions: [{ key: 'team', operator: 'In', values: [team] }] }],
});

/** `hypervisor`, `worker` and `client` are image tags; `policy: null` leaves the policy out. */
export function gpuPool({
  name = 'pool',
  team = name,
  hypervisor = '1',
  worker = '1',
  client = '1',
  policy = {},
  config = {},
  spec = {},
  isDefault = true,
} = {}) {
  return {
    apiVersion: 'tensor-fusion.ai/v1',
    kind: 'GPUPool',
    metadata: { name, annotations: { [tf('is-default-pool')]: String(isDefault) } },
    spec: {
      componentConfig: {
        hypervisor: { image: `hypervisor:${hypervisor}`, ...config.hypervisor },
        worker: { image: `worker:${worker}`, ...config.worker },
        client: {
          remoteModeImage: `client:${client}`,
          embeddedModeImage: `embedded:${client}`,
          operatorEndpoint: 'http://endpoint.example:8080',
          ...config.client,
        },
        nodeDiscovery: config.nodeDiscovery,
      },
      nodeManagerConfig: {
        nodeSelector: IN_TEAM(team),
        nodePoolRollingUpdatePolicy: policy
          ? { ...ALL_ON, batchPercentage: 25, batchInterval: '1m', ...policy }
          : undefined,
      },
      ...spec,
    },
  };
}

export function gpuMachine(name, team = 'pool', gpus = '8') {
  const labels = { 'nvidia.com/gpu.present': 'true', team };
  return {
    apiVersion: 'v1',
    kind: 'Node',
    ...simulatedNode(name, { labels, capacity: { 'nvidia.com/gpu': gpus } }),
  };
}

export const SHARE = { requests: { tflops: '10', vram: '4Gi' }, limits: { tflops: '20', vram: '8Gi' } };

export const sized = (tflops, vram) => ({ requests: { tflops, vram }, limits: { tflops, vram } });

export function gpuWorkload(name, spec = {}) {
  return {
    apiVersion: 'tensor-fusion.ai/v1',
    kind: 'TensorFusionWorkload',
    metadata: { name, namespace: 'default' },
    spec: { poolName: 'pool', replicas: 1, resources: SHARE, ...spec },
  };
}

/** `annotations` are TensorFusion's, without their prefix. */
export function clientTemplate(annotations = {}, spec = {}) {
  const all = {
    'tflops-request': '10',
    'vram-request': '4Gi',
    'tflops-limit': '20',
    'vram-limit': '8Gi',
    ...annotations,
  };
  return {
    metadata: {
      labels: { [tf('enabled')]: 'true' },
      annotations: Object.fromEntries(
        Object.entries(all).flatMap(([key, value]) => (value === undefined ? [] : [[tf(key), value]])),
      ),
    },
    spec: { containers: [{ name: 'app', image: 'app:1' }], ...spec },
  };
}

export function clientDeployment(name, replicas, { metadata, spec } = clientTemplate()) {
  return {
    apiVersion: 'apps/v1',
    kind: 'Deployment',
    metadata: { name },
    spec: {
      replicas,
      selector: { matchLabels: { app: name } },
      template: { metadata: { ...metadata, labels: { ...metadata.labels, app: name } }, spec },
    },
  };
}

/** Which of the three a pod is, by its labels. */
export function componentOf({ metadata: { labels = {} } }) {
  return labels[tf('enabled')] ? 'client' : labels[tf('component')];
}

/** The tag of the pool's image that a pod runs; undefined for a client that was not injected. */
export function tagOf(pod) {
  const { containers, initContainers = [] } = pod.spec;
  const container =
    componentOf(pod) === 'client' ? initContainers.find(({ name }) => name === 'inject-lib') : containers[0];
  return container?.image.split(':').at(-1);
}

/**
 * The merge patch that makes an object of Muster's a stand-in for one of TensorFusion's: none of our annotations, its
 * finalizer, and hashes that Muster cannot compute on workers and, from version 2, on every pod.
 */
export function asTensorFusionLeftIt({ kind, metadata }, version) {
  const ours = Object.keys(metadata.annotations ?? {}).filter((key) => key.startsWith('muster.dev/'));
  const isWorker = kind === 'Pod' && componentOf({ metadata }) === 'worker';
  const isOpaque = metadata.labels?.[tf('pod-template-hash')] && (isWorker || version > 1);
  const isHeld = isWorker || ['GPUPool', 'GPUNode', 'TensorFusionWorkload'].includes(kind);
  return {
    metadata: {
      annotations: Object.fromEntries(ours.map((key) => [key, null])),
      labels: isOpaque ? { [tf('pod-template-hash')]: metadata.uid.slice(-12) } : undefined,
      finalizers: isHeld ? [tf('finalizer')] : undefined,
    },
  };
}
