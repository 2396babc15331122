// The hypervisor pod and the discovery Job's pod.
import type { IProbe } from 'kubernetes-models/v1';
import type { Container, Draft, Pod, PodSpec } from '../../../api/objects.ts';
import {
  defaultEnv,
  defaultInitContainer,
  defaultResources,
  defaultVolume,
  envFromField,
  literal,
  mount,
  overrideEnv,
} from '../../../common/pods/edit.ts';
import { BUILT_FROM, COMPONENT, HASH, hypervisorName, memberLabel } from '../names.ts';
import {
  ALL_DEVICES,
  DATA,
  DATA_PATH,
  DEFAULT_HYPERVISOR_PORT,
  hostFolder,
  mainContainer,
  POD_SETTINGS,
  templateOf,
} from '../pod-template.ts';
import type { ComponentConfig } from '../pool/api.ts';
import { revisionFor, type RolloutState } from '../rollout-state.ts';
import { schedulingConfigOf } from '../shares/observe.ts';
import { hypervisorOwners, type Observed } from './observe.ts';

const GPU_INFO_PATH = '/etc/tensor-fusion/gpu-info.yaml';
const VECTOR = 'vector';
const LOGS = { name: 'logs', emptyDir: {} };
const KUBELET_FOLDERS = {
  'device-plugin': '/var/lib/kubelet/device-plugins',
  'pod-resources': '/var/lib/kubelet/pod-resources',
};
const LIMITS = { cpu: '1', memory: '256Mi' };
const LIVENESS = { initialDelaySeconds: 15, periodSeconds: 20, failureThreshold: 5 };
const READINESS = { initialDelaySeconds: 5, periodSeconds: 15, failureThreshold: 2 };

function mountGpuInfo(spec: PodSpec, container: Container): void {
  const volume = { name: 'gpu-info', configMap: { name: 'tensor-fusion-sys-public-gpu-info' } };
  mount(spec, container, volume, { mountPath: GPU_INFO_PATH, subPath: 'gpu-info.yaml' });
}

/** Binds a pod to a node, whatever keeps other pods off it. */
function pinToNode(spec: PodSpec, nodeName: string): void {
  spec.nodeName = nodeName;
  spec.tolerations = [...(spec.tolerations ?? []), { operator: 'Exists', effect: 'NoSchedule' }];
  Object.assign(spec, POD_SETTINGS);
}

function setUpHypervisor(spec: PodSpec, hypervisor: Container, port: number): void {
  mount(spec, hypervisor, DATA, { mountPath: DATA_PATH });
  mountGpuInfo(spec, hypervisor);
  for (const [name, mountPath] of Object.entries(KUBELET_FOLDERS))
    mount(spec, hypervisor, hostFolder(name, mountPath), { mountPath });
  const { capabilities } = hypervisor.securityContext ?? {};
  const add = [...new Set([...(capabilities?.add ?? []), 'SYS_PTRACE'])];
  hypervisor.securityContext = { ...hypervisor.securityContext, capabilities: { ...capabilities, add } };
  overrideEnv(
    hypervisor,
    ALL_DEVICES,
    { name: 'TENSOR_FUSION_GPU_INFO_PATH', value: GPU_INFO_PATH },
    { name: 'API_LISTEN_ADDR', value: `0.0.0.0:${port}` },
    envFromField('POD_NAME', 'metadata.name'),
    envFromField('GPU_NODE_NAME', 'spec.nodeName'),
  );
  defaultResources(hypervisor, { requests: { cpu: '50m', memory: '128Mi' }, limits: LIMITS });
  const probe = (path: string, timing: IProbe) => ({ httpGet: { path, port }, timeoutSeconds: 5, ...timing });
  hypervisor.livenessProbe ??= probe('/healthz', LIVENESS);
  hypervisor.readinessProbe ??= probe('/readyz', READINESS);

  const init: Container = {
    name: 'init-shm',
    image: hypervisor.image,
    command: ['hypervisor', 'mount-shm'],
    securityContext: { privileged: true },
  };
  mount(spec, init, DATA, { mountPath: DATA_PATH, mountPropagation: 'Bidirectional' });
  defaultInitContainer(spec, init);
}

function setUpVector(spec: PodSpec, vector: Container, hypervisor: Container, image?: string): void {
  vector.image = image || vector.image;
  const config = { name: 'vector-config', configMap: { name: 'tensor-fusion-sys-vector-config' } };
  mount(spec, vector, config, {
    mountPath: '/etc/vector/vector.yaml',
    subPath: 'vector-hypervisor.yaml',
    readOnly: true,
  });
  for (const container of [hypervisor, vector]) mount(spec, container, LOGS, { mountPath: '/logs' });
  defaultEnv(vector, envFromField('NODE_NAME', 'spec.nodeName'));
  defaultResources(vector, { requests: { cpu: '20m', memory: '64Mi' }, limits: LIMITS });
}

/** All that is the same on every node. The hypervisor is the first container. */
export function hypervisorTemplate(config: ComponentConfig['hypervisor']): Draft<Pod> {
  const { metadata, spec } = templateOf(config);
  const vector = spec.containers.find(({ name }) => name === VECTOR) ?? { name: VECTOR };
  spec.containers = spec.containers.filter((each) => each !== vector);
  const hypervisor = mainContainer(spec, 'tensorfusion-hypervisor', config.image);
  const others = spec.containers.filter((each) => each !== hypervisor);
  spec.containers = [hypervisor, ...(config.enableVector ? [vector] : []), ...others];

  setUpHypervisor(spec, hypervisor, config.portNumber ?? DEFAULT_HYPERVISOR_PORT);
  if (config.enableVector) setUpVector(spec, vector, hypervisor, config.vectorImage);
  // No container mounts this unless the template says so.
  defaultVolume(spec, hostFolder('kubernetes-logs', '/var/log/pods'));
  return {
    metadata,
    spec: {
      ...spec,
      hostPID: true,
      hostNetwork: true,
      dnsPolicy: 'ClusterFirstWithHostNet',
      priorityClassName: 'system-node-critical',
      serviceAccountName: 'tensor-fusion-hypervisor-sa',
    },
  };
}

function schedulingEnv({ pool, seen }: Observed) {
  const settings = schedulingConfigOf(pool, seen)?.spec?.hypervisor;
  if (!settings) return [];
  return [
    { name: 'TF_HYPERVISOR_SCHEDULING_CONFIG', value: literal(JSON.stringify(settings)) },
    { name: 'TF_HYPERVISOR_METRICS_FORMAT', value: 'influx' },
    { name: 'TF_HYPERVISOR_METRICS_EXTRA_LABELS', value: '{}' },
  ];
}

export function hypervisorPod(observed: Observed, state: RolloutState, hash: string): Draft<Pod> {
  const { gpuNode, node, pool, settings } = observed;
  const { metadata, spec } = hypervisorTemplate(revisionFor<'hypervisor'>(state, hash).config);
  const [hypervisor] = spec.containers;
  pinToNode(spec, node.metadata.name);
  if (hypervisor) {
    overrideEnv(hypervisor, { name: 'TENSOR_FUSION_POOL_NAME', value: pool.metadata.name });
    defaultEnv(hypervisor, { name: 'DETECT_IN_USED_GPUS', value: String(settings.detectUsedGpus) });
    defaultEnv(hypervisor, ...schedulingEnv(observed));
  }
  return {
    metadata: {
      name: hypervisorName(node.metadata.name),
      namespace: settings.namespace,
      labels: {
        ...metadata.labels,
        [memberLabel(pool.metadata.name)]: 'true',
        [HASH]: hash,
        [COMPONENT]: 'hypervisor',
      },
      annotations: { ...metadata.annotations, [BUILT_FROM]: hash },
      ownerReferences: hypervisorOwners(gpuNode, node),
    },
    spec,
  };
}

export function discoveryTemplate(config: ComponentConfig['nodeDiscovery'], nodeName = ''): Draft<Pod> {
  const { metadata, spec } = templateOf(config);
  const container = mainContainer(spec, 'tensorfusion-node-discovery', config.image);
  pinToNode(spec, nodeName);
  mountGpuInfo(spec, container);
  overrideEnv(
    container,
    { name: 'NODE_DISCOVERY_REPORT_GPU_NODE', value: nodeName },
    envFromField('HOSTNAME', 'spec.nodeName'),
    ALL_DEVICES,
  );
  defaultResources(container, {
    requests: { cpu: '20m', memory: '64Mi' },
    limits: { cpu: '500m', memory: '128Mi' },
  });
  spec.restartPolicy = 'OnFailure';
  spec.serviceAccountName ??= 'tensor-fusion-sys';
  return { metadata: { ...metadata, labels: { ...metadata.labels, [COMPONENT]: 'node-discovery' } }, spec };
}
