import type { IServicePort } from 'kubernetes-models/v1';
import type { Service } from '../../../../api/core-kinds.ts';
import { compareText, containersOf, type Draft, type Labels, type Pod } from '../../../../api/objects.ts';
import {
  APP_LABELS,
  APP_NAME_LABEL,
  CLUSTER_LABEL,
  headServiceNameOf,
  IDENTIFIER_LABEL,
  identifierOf,
  NODE_TYPE_LABEL,
  originLabels,
  SERVE_LABEL,
  serveServiceNameOf,
} from '../../names.ts';
import type { RaySettings } from '../../settings.ts';
import type { ClusterDraft, HeadGroup, ParsedCluster } from '../api/index.ts';
import { WORKER_SERVICE_LABEL } from '../names.ts';
import {
  DASHBOARD_PORT,
  GCS_PORT,
  type HasStartParams,
  METRICS_PORT,
  portParam,
  SERVE_PORT,
} from '../spec.ts';

type ServiceType = NonNullable<Service['spec']>['type'];

export const metricsPort = (group: HasStartParams): number =>
  portParam(group, 'metrics-export-port') ?? METRICS_PORT;

/** The Service's ports for a head whose container declares none. */
export function defaultPorts(head: HasStartParams, serve = SERVE_PORT): { name: string; port: number }[] {
  return [
    { name: 'client', port: portParam(head, 'ray-client-server-port') ?? 10001 },
    { name: 'dashboard', port: portParam(head, 'dashboard-port') ?? DASHBOARD_PORT },
    { name: 'gcs-server', port: portParam(head, 'port') ?? GCS_PORT },
    { name: 'serve', port: serve },
  ];
}

export function headServiceName({ metadata, spec }: ClusterDraft): string {
  return spec.headGroupSpec.headService?.metadata?.name || headServiceNameOf(metadata.name);
}

function collide(a: IServicePort, b: IServicePort): boolean {
  return a.name === b.name || (a.port === b.port && (a.protocol ?? 'TCP') === (b.protocol ?? 'TCP'));
}

/** The user's own ports, then the Ray container's by name. A Service may not repeat a port, so the first wins. */
export function headServicePorts(head: HeadGroup): IServicePort[] {
  const { template, headService } = head;
  const declared = (containersOf(template)[0]?.ports ?? []).map(({ name, containerPort, protocol }) => ({
    name: name || `${containerPort}-port`,
    port: containerPort,
    protocol,
  }));
  const ports = [...(headService?.spec?.ports ?? [])];
  const generated: IServicePort[] = [];
  for (const port of [
    ...(declared.length > 0 ? declared : defaultPorts(head)),
    { name: 'metrics', port: metricsPort(head) },
  ]) {
    if (![...ports, ...generated].some((taken) => collide(taken, port)))
      generated.push({ ...port, appProtocol: 'tcp' });
  }
  // A port may go unnamed only while it is alone.
  return [
    ...ports.map((port) => ({ ...port, name: port.name || `${port.port}-port` })),
    ...generated.toSorted((a, b) => compareText(a.name ?? '', b.name ?? '')),
  ].map((port) => ({ ...port, targetPort: port.targetPort || port.port }));
}

export function servePorts(head: HeadGroup): IServicePort[] {
  return headServicePorts(head)
    .filter(({ name }) => name === 'serve' || name?.startsWith('serve-'))
    .map(({ name, port, targetPort }) => ({ name, port, targetPort }));
}

/**
 * The Service in front of a cluster's head. Given the live `head`, it selects that pod whatever the template now
 * says of its labels.
 */
export function headService(cluster: ParsedCluster, settings: RaySettings, head?: Pod): Draft<Service> {
  const { name } = cluster.metadata;
  const group = cluster.spec.headGroupSpec;
  const fixed = { [CLUSTER_LABEL]: name, [NODE_TYPE_LABEL]: 'head' };
  const overridable: Labels = { [IDENTIFIER_LABEL]: identifierOf(name, 'head'), ...APP_LABELS };
  const onPod = head?.metadata.labels ?? {
    ...overridable,
    ...group.template.metadata?.labels,
    ...group.labels,
  };
  const selected = Object.entries(onPod).filter(([key]) => Object.hasOwn(overridable, key));
  const appName = group.template.metadata?.labels?.[APP_NAME_LABEL] ?? APP_LABELS[APP_NAME_LABEL];

  const base = group.headService;
  const type = (base?.spec?.type || group.serviceType || 'ClusterIP') as ServiceType;
  const headless = !base && type === 'ClusterIP' && !settings.headClusterIp;
  return {
    metadata: {
      name: headServiceName(cluster),
      finalizers: base?.metadata?.finalizers,
      labels: { ...base?.metadata?.labels, ...overridable, [APP_NAME_LABEL]: appName, ...fixed },
      annotations: { ...base?.metadata?.annotations, ...cluster.spec.headServiceAnnotations },
    },
    spec: {
      ...base?.spec,
      ...(headless && { clusterIP: 'None', publishNotReadyAddresses: true }),
      type,
      selector: { ...Object.fromEntries(selected), ...fixed },
      ports: headServicePorts(group),
    },
  };
}

export function serveService({ metadata, spec: { headGroupSpec: head } }: ParsedCluster): Draft<Service> {
  const { name } = metadata;
  const labels = { ...originLabels({ kind: 'RayCluster', metadata }), [SERVE_LABEL]: `${name}-serve` };
  const type = (head.serviceType || 'ClusterIP') as ServiceType;
  return {
    metadata: { name: serveServiceNameOf(name), labels },
    spec: { type, selector: { [CLUSTER_LABEL]: name }, ports: servePorts(head) },
  };
}

/** Lets the hosts of a multi-host replica find each other by name. */
export function workerService(cluster: string, name = `${cluster}-headless`): Draft<Service> {
  const selector = { [CLUSTER_LABEL]: cluster, [NODE_TYPE_LABEL]: 'worker' };
  return {
    metadata: { name, labels: { [WORKER_SERVICE_LABEL]: cluster } },
    spec: { type: 'ClusterIP', clusterIP: 'None', publishNotReadyAddresses: true, selector },
  };
}
