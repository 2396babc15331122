// The sidecar that ships a node's logs and events to KubeRay's history server.
import { type Container, labelOf, type PodTemplate } from '../../../../api/objects.ts';
import { appendEnv, defaultEnv, envFromField, envOf, withNonRootUser } from '../../../../common/pods/edit.ts';
import { ORIGIN_KIND_LABEL, ORIGIN_NAME_LABEL } from '../../names.ts';
import { dashboardPort, rayContainer } from '../spec.ts';
import { addAuth } from './auth.ts';
import { securityContextLike, shareLogs } from './sidecars.ts';
import type { RayNode } from './templates.ts';

export const COLLECTOR_CONTAINER = 'ray-history-collector';

/** The user may set none of these. */
export const COLLECTOR_ENV = [
  'POD_IP',
  'RAY_CLUSTER_NAME',
  'RAY_CLUSTER_NAMESPACE',
  'RAY_ROLE',
  'EVENTS_PORT',
  'FQ_RAY_IP',
  'OWNER_KIND',
  'OWNER_NAME',
];

const SIZE = { requests: { cpu: '50m', memory: '64Mi' }, limits: { cpu: '200m', memory: '256Mi' } };

export function addCollector(template: PodTemplate, { type, host, cluster, settings }: RayNode): void {
  const options = structuredClone(cluster.spec.historyServerOptions?.collectorOptions);
  if (!options) return;
  const ray = rayContainer(template);
  const [kind, name] = [ORIGIN_KIND_LABEL, ORIGIN_NAME_LABEL].map((label) => labelOf(cluster, label));
  const collector: Container = {
    name: COLLECTOR_CONTAINER,
    image: options.image || settings.collectorImage,
    imagePullPolicy: (options.imagePullPolicy ?? 'IfNotPresent') as Container['imagePullPolicy'],
    resources: options.resources ?? SIZE,
    securityContext: withNonRootUser(securityContextLike(ray), template.spec),
    env: [
      envFromField('POD_IP', 'status.podIP'),
      ...envOf({
        RAY_CLUSTER_NAME: cluster.metadata.name,
        RAY_CLUSTER_NAMESPACE: cluster.metadata.namespace ?? '',
        RAY_ROLE: type === 'head' ? 'Head' : 'Worker',
        EVENTS_PORT: 8084,
        FQ_RAY_IP: host,
        ...(kind && { OWNER_KIND: kind }),
        ...(name && { OWNER_NAME: name }),
      }),
    ],
  };
  appendEnv(collector, ...(options.env ?? []));
  const dashboard = {
    name: 'RAY_DASHBOARD_ADDRESS',
    value: `http://localhost:${dashboardPort(cluster.spec)}`,
  };
  if (type === 'head') defaultEnv(collector, dashboard);
  addAuth(template.spec, collector, cluster);
  shareLogs(template.spec, ray, collector);
  template.spec.containers.push(collector);
}
