import type { Node } from '../../../api/core-kinds.ts';
import { isDnsSubdomain } from '../../../api/names.ts';
import {
  type Container,
  type Draft,
  type OwnerReference,
  ownerReferenceTo,
  type Pod,
  type PodSpec,
} from '../../../api/objects.ts';
import { defaultEnv, envFromField, literal, overrideEnv } from '../../../common/pods/edit.ts';
import type { Seen } from '../../../plan/seen.ts';
import type { GpuNode } from '../api/node.ts';
import { type GpuPool, schedulingConfigTemplates } from '../api/pool.ts';
import { COMPONENT, HASH, withinLabel } from '../labels.ts';
import { BUILT_FROM, type ConfigOf, type Revision } from '../ledger.ts';
import { memberLabel } from '../pools.ts';
import type { GpuPoolSettings } from '../settings.ts';
import {
  ALL_DEVICES,
  DATA_PATH,
  DEFAULT_HYPERVISOR_PORT,
  defaultResources,
  GPU_INFO_PATH,
  hostFolder,
  mainContainer,
  mount,
  mountGpuInfo,
  pinToNode,
  templateOf,
} from '../template.ts';

const VECTOR = 'vector';
const DATA = hostFolder('tf-data', DATA_PATH);
const LOGS = { name: 'logs', emptyDir: {} };
const LIMITS = { cpu: '1', memory: '256Mi' };

export function hypervisorName(node: string): string {
  const name = `hypervisor-${node}`;
  return isDnsSubdomain(name) ? name : withinLabel(name);
}

function setUpHypervisor(spec: PodSpec, hypervisor: Container, port: number): void {
  mount(spec, hypervisor, DATA, { mountPath: DATA_PATH });
  mountGpuInfo(spec, hypervisor);
  for (const [name, folder] of [
    ['device-plugin', 'device-plugins'],
    ['pod-resources', 'pod-resources'],
  ] as const) {
    const mountPath = `/var/lib/kubelet/${folder}`;
    mount(spec, hypervisor, hostFolder(name, mountPath), { mountPath });
  }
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
  const probe = (
    path: string,
    initialDelaySeconds: number,
    periodSeconds: number,
    failureThreshold: number,
  ) => ({
    httpGet: { path, port },
    timeoutSeconds: 5,
    initialDelaySeconds,
    periodSeconds,
    failureThreshold,
  });
  hypervisor.livenessProbe ??= probe('/healthz', 15, 20, 5);
  hypervisor.readinessProbe ??= probe('/readyz', 5, 15, 2);

  const init: Container = {
    name: 'init-shm',
    image: hypervisor.image,
    command: ['hypervisor', 'mount-shm'],
    securityContext: { privileged: true },
  };
  mount(spec, init, DATA, { mountPath: DATA_PATH, mountPropagation: 'Bidirectional' });
  if (!spec.initContainers?.some(({ name }) => name === init.name))
    spec.initContainers = [...(spec.initContainers ?? []), init];
}

function setUpVector(
  spec: PodSpec,
  vector: Container,
  hypervisor: Container,
  image: string | undefined,
): void {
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
export function hypervisorTemplate(config: ConfigOf<'hypervisor'>): Draft<Pod> {
  const { metadata, spec } = templateOf(config);
  const vector = spec.containers.find(({ name }) => name === VECTOR) ?? { name: VECTOR };
  spec.containers = spec.containers.filter((each) => each !== vector);
  const hypervisor = mainContainer(spec, 'tensorfusion-hypervisor', config.image);
  const others = spec.containers.filter((each) => each !== hypervisor);
  spec.containers = [hypervisor, ...(config.enableVector ? [vector] : []), ...others];

  setUpHypervisor(spec, hypervisor, config.portNumber ?? DEFAULT_HYPERVISOR_PORT);
  if (config.enableVector) setUpVector(spec, vector, hypervisor, config.vectorImage);
  // No container mounts this unless the template says so.
  if (!spec.volumes?.some(({ name }) => name === 'kubernetes-logs'))
    spec.volumes?.push(hostFolder('kubernetes-logs', '/var/log/pods'));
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

function schedulingEnv({ spec }: GpuPool, seen: Seen) {
  const name = spec?.schedulingConfigTemplate ?? '';
  const settings = isDnsSubdomain(name)
    ? seen.lookUp(schedulingConfigTemplates, name)?.spec?.hypervisor
    : undefined;
  if (!settings) return [];
  return [
    { name: 'TF_HYPERVISOR_SCHEDULING_CONFIG', value: literal(JSON.stringify(settings)) },
    { name: 'TF_HYPERVISOR_METRICS_FORMAT', value: 'influx' },
    { name: 'TF_HYPERVISOR_METRICS_EXTRA_LABELS', value: '{}' },
  ];
}

export interface Site {
  gpuNode: GpuNode;
  node: Node;
  pool: GpuPool;
  settings: GpuPoolSettings;
}

/** With the Node as an owner, Karpenter does not count the pod as a reason to keep the machine. */
export function hypervisorOwners(gpuNode: GpuNode, { metadata: { name, uid } }: Node): OwnerReference[] {
  return [ownerReferenceTo(gpuNode), { apiVersion: 'v1', kind: 'Node', name, uid }];
}

export function hypervisorPod(
  { gpuNode, node, pool, settings }: Site,
  revision: Revision<'hypervisor'>,
  seen: Seen,
): Draft<Pod> {
  const { metadata, spec } = hypervisorTemplate(revision.config);
  const [hypervisor] = spec.containers;
  pinToNode(spec, node.metadata.name);
  if (hypervisor) {
    overrideEnv(hypervisor, { name: 'TENSOR_FUSION_POOL_NAME', value: pool.metadata.name });
    defaultEnv(
      hypervisor,
      { name: 'DETECT_IN_USED_GPUS', value: String(settings.detectUsedGpus) },
      ...schedulingEnv(pool, seen),
    );
  }
  return {
    metadata: {
      name: hypervisorName(node.metadata.name),
      namespace: settings.namespace,
      labels: {
        ...metadata.labels,
        [memberLabel(pool.metadata.name)]: 'true',
        [HASH]: revision.hash,
        [COMPONENT]: 'hypervisor',
      },
      annotations: { ...metadata.annotations, [BUILT_FROM]: revision.hash },
      ownerReferences: hypervisorOwners(gpuNode, node),
    },
    spec,
  };
}
