// From a group's template to the pod that runs: labels, `ray start`, env, probes and injected containers.
import {
  annotationOf,
  type Container,
  type EnvVar,
  type Metadata,
  namedPort,
  type PodTemplate,
} from '../../../../api/objects.ts';
import {
  appendEnv,
  defaultEnv,
  envFromField,
  envOf,
  isMounted,
  mount,
} from '../../../../common/pods/edit.ts';
import {
  APP_LABELS,
  CLUSTER_LABEL,
  GROUP_LABEL,
  HEAD_GROUP,
  IDENTIFIER_LABEL,
  identifierOf,
  NODE_TYPE_LABEL,
  type NodeType,
  OPERATOR_VERSION,
  podNamePrefix,
  SERVE_LABEL,
  serviceHost,
} from '../../names.ts';
import { bashCommand, type RaySettings } from '../../settings.ts';
import { type HeadGroup, originOf, type ParsedCluster, type WorkerGroup } from '../api/index.ts';
import {
  FAULT_TOLERANCE_ANNOTATION,
  OVERWRITE_COMMAND_ANNOTATION,
  STORAGE_NAMESPACE_ANNOTATION,
} from '../names.ts';
import { rayContainer } from '../spec.ts';
import { addAuth, defaultAuthMode } from './auth.ts';
import { addAutoscaler, addAutoscalerVersion } from './autoscaler.ts';
import { addCollector } from './collector.ts';
import {
  addRedisEnv,
  addRocksDb,
  isFaultTolerant,
  redisParams,
  storageNamespace,
  usesRedis,
  usesRocksDb,
} from './fault-tolerance.ts';
import { addHealthProbes, waitForGcs } from './health-checks.ts';
import { addNodeLabels, nodeLabelParams } from './node-labels.ts';
import { headServiceName, metricsPort } from './services.ts';
import { containerLine, gcsPort, startLine, type StartParams, startParams } from './start-command.ts';
import { addTls } from './tls.ts';

const SHARED_MEMORY = '/dev/shm';

/** Serve notices a dead replica or a slow head sooner with these. */
const SERVE_ENV: EnvVar[] = [
  { name: 'RAY_timeout_ms_task_wait_for_death_info', value: '0' },
  { name: 'RAY_gcs_server_request_timeout_seconds', value: '5' },
  { name: 'RAY_SERVE_KV_TIMEOUT_S', value: '5' },
];

/** What the pod of the head, or of one worker group, is built from. */
export interface RayNode {
  type: NodeType;
  group: HeadGroup | WorkerGroup;
  params: StartParams;
  /** The head Service's full name. */
  host: string;
  cluster: ParsedCluster;
  settings: RaySettings;
}

export const keepsOwnCommand = (object: { metadata?: Metadata }) =>
  annotationOf(object, OVERWRITE_COMMAND_ANNOTATION)?.toLowerCase() === 'true';

/** A copy of the group's template, with its labels and annotations. */
function labelled({ type, group, cluster, settings }: RayNode, groupName: string): Required<PodTemplate> {
  const { metadata, spec } = structuredClone(group.template);
  const { name } = cluster.metadata;
  const labels = {
    ...settings.defaultPodLabels,
    'ray.io/is-ray-node': 'yes',
    [IDENTIFIER_LABEL]: identifierOf(name, type),
    ...APP_LABELS,
    ...metadata?.labels,
    ...group.labels,
    ...(originOf(cluster) === 'RayService' && { [SERVE_LABEL]: String(type === 'worker') }),
    [CLUSTER_LABEL]: name,
    [NODE_TYPE_LABEL]: type,
    [GROUP_LABEL]: groupName,
  };
  const annotations = {
    ...settings.defaultPodAnnotations,
    ...metadata?.annotations,
    ...(keepsOwnCommand(cluster) && { [OVERWRITE_COMMAND_ANNOTATION]: 'true' }),
  };
  return { metadata: { labels, annotations, finalizers: metadata?.finalizers }, spec };
}

const addressEnv = (host: string) => envOf({ FQ_RAY_IP: host, RAY_IP: host.split('.')[0] ?? '' });

function addRayEnv(ray: Container, { type, host, cluster }: RayNode, start: string): void {
  const port = gcsPort(cluster.spec);
  const origin = originOf(cluster);
  appendEnv(
    ray,
    ...(type === 'worker' ? addressEnv(host) : []),
    envFromField('RAY_CLUSTER_NAME', `metadata.labels['${CLUSTER_LABEL}']`),
    envFromField('RAY_CLUSTER_NAMESPACE', 'metadata.namespace'),
    envFromField('RAY_CLOUD_INSTANCE_ID', 'metadata.name'),
    envFromField('RAY_NODE_TYPE_NAME', `metadata.labels['${GROUP_LABEL}']`),
    { name: 'KUBERAY_GEN_RAY_START_CMD', value: start },
  );
  defaultEnv(
    ray,
    { name: 'RAY_PORT', value: port },
    ...(origin === 'RayService' ? SERVE_ENV : []),
    { name: 'RAY_ADDRESS', value: `${type === 'head' ? '127.0.0.1' : host}:${port}` },
    { name: 'RAY_USAGE_STATS_KUBERAY_IN_USE', value: '1' },
  );
  if (type === 'head') {
    const value = `kuberay_version=${OPERATOR_VERSION};kuberay_crd=${origin}`;
    appendEnv(ray, { name: 'RAY_USAGE_STATS_EXTRA_TAGS', value });
  }
  defaultEnv(ray, { name: 'RAY_DASHBOARD_ENABLE_K8S_DISK_USAGE', value: '1' });
}

/** Ray's object store lives in /dev/shm, of which a container otherwise gets 64 MiB. */
function addSharedMemory(template: PodTemplate, params: StartParams): void {
  const ray = rayContainer(template);
  if ('plasma-directory' in params || isMounted(ray, SHARED_MEMORY)) return;
  const sizeLimit = ray.resources?.limits?.memory ?? ray.resources?.requests?.memory;
  const volume = { name: 'shared-mem', emptyDir: { medium: 'Memory', sizeLimit } };
  mount(template.spec, ray, volume, { mountPath: SHARED_MEMORY });
}

function makeRayNode(template: PodTemplate, node: RayNode): void {
  const { cluster, settings } = node;
  const ray = rayContainer(template);
  const start = startLine(node.type, node.params);
  const line = containerLine(ray, start);
  if (line !== undefined && !keepsOwnCommand(template)) {
    ray.command = bashCommand(settings);
    ray.args = [line];
  }
  if (namedPort(ray, 'metrics') === undefined) {
    ray.ports = [...(ray.ports ?? []), { name: 'metrics', containerPort: metricsPort(node.group) }];
  }
  addAuth(template.spec, ray, cluster);
  defaultEnv(ray, ...settings.defaultEnv);
  defaultAuthMode(ray, cluster);
  addRayEnv(ray, node, start);
  addSharedMemory(template, node.params);
  if (settings.injectProbes) addHealthProbes(ray, node);
  for (const container of template.spec.initContainers ?? []) appendEnv(container, ...addressEnv(node.host));
  // Autoscaler v2 assumes that Ray starts only once in a pod.
  if (cluster.spec.enableInTreeAutoscaling && cluster.spec.autoscalerOptions?.version === 'v2') {
    template.spec.restartPolicy = 'Never';
  }
}

/** The head pod. `service` is the live head Service's name, where that differs from the spec's. */
export function headTemplate(
  cluster: ParsedCluster,
  settings: RaySettings,
  service = headServiceName(cluster),
): Required<PodTemplate> {
  const { metadata, spec } = cluster;
  const group = spec.headGroupSpec;
  const forced = { ...redisParams(cluster), ...(spec.enableInTreeAutoscaling && { 'no-monitor': 'true' }) };
  const params = startParams(group, { 'dashboard-host': '0.0.0.0' }, forced);
  const host = serviceHost(service, metadata.namespace, settings.clusterDomain);
  const node: RayNode = { type: 'head', group, params, host, cluster, settings };
  const template = labelled(node, HEAD_GROUP);
  addAutoscalerVersion(rayContainer(template), cluster);
  if (usesRedis(cluster)) addRedisEnv(rayContainer(template), cluster);
  if (usesRocksDb(cluster)) addRocksDb(template, cluster);
  makeRayNode(template, node);
  const clients = spec.enableInTreeAutoscaling ? [addAutoscaler(template, cluster, settings)] : [];
  addCollector(template, node);
  addTls(template, node, clients);
  template.spec.containers.push(...structuredClone(settings.headSidecars));

  const generateName = podNamePrefix(metadata.name, 'head');
  const name = settings.deterministicHeadName ? generateName.slice(0, -1) : group.template.metadata?.name;
  template.metadata.annotations = {
    ...template.metadata.annotations,
    [FAULT_TOLERANCE_ANNOTATION]: String(isFaultTolerant(cluster)),
    ...(usesRedis(cluster) && { [STORAGE_NAMESPACE_ANNOTATION]: storageNamespace(cluster) }),
  };
  return { ...template, metadata: { ...(name ? { name } : { generateName }), ...template.metadata } };
}

/** A group's pod, without the labels that tell its replicas apart. */
export function workerTemplate(
  cluster: ParsedCluster,
  group: WorkerGroup,
  settings: RaySettings,
  service = headServiceName(cluster),
): Required<PodTemplate> {
  const { metadata, spec } = cluster;
  const host = serviceHost(service, metadata.namespace, settings.clusterDomain);
  const params = startParams(group, { address: `${host}:${gcsPort(spec)}` }, nodeLabelParams(group));
  const node: RayNode = { type: 'worker', group, params, host, cluster, settings };
  const template = labelled(node, group.groupName);
  const ray = rayContainer(template);
  const clients = settings.injectInitContainer ? [waitForGcs(ray, node)] : [];
  for (const wait of clients) {
    addAuth(template.spec, wait, cluster);
    defaultAuthMode(wait, cluster);
    template.spec.initContainers = [...(template.spec.initContainers ?? []), wait];
  }
  // Long enough for a new head to be scheduled and started.
  if (isFaultTolerant(cluster))
    defaultEnv(ray, { name: 'RAY_gcs_rpc_server_reconnect_timeout_s', value: '600' });
  makeRayNode(template, node);
  addNodeLabels(template, group, settings);
  addCollector(template, node);
  addTls(template, node, clients);
  template.spec.containers.push(...structuredClone(settings.workerSidecars));
  template.metadata.generateName = podNamePrefix(`${metadata.name}-${group.groupName}`, 'worker');
  return template;
}
