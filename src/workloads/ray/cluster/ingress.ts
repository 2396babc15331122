import { ingresses } from '../../../api/core-kinds.ts';
import type { Kind } from '../../../api/kind.ts';
import type { Resource } from '../../../api/objects.ts';
import { inheritedAnnotations } from '../../../common/gang/gang.ts';
import { type Action, keep } from '../../../plan/actions.ts';
import { APP_LABELS, CLUSTER_LABEL, IDENTIFIER_LABEL } from '../labels.ts';
import { clip, clipLabel } from '../names.ts';
import { creationEvents } from './events.ts';
import { headServiceName, headServicePorts } from './head-service.ts';
import { DASHBOARD_PORT } from './head.ts';
import type { Blueprint } from './resource.ts';
import type { Observed } from './situation.ts';

export const routes: Kind<Resource<object, unknown>> = {
  group: 'route.openshift.io',
  version: 'v1',
  kind: 'Route',
  plural: 'routes',
};

const CLASS_ANNOTATION = 'kubernetes.io/ingress.class';
/** OpenShift makes a host name of a Route's name and namespace. */
const MAX_ROUTE_AND_NAMESPACE = 51;

/** The way in to the dashboard from outside: an Ingress, or on OpenShift a Route. */
export function keepIngress(cluster: Blueprint, { resource, seen, settings, service }: Observed): Action[] {
  const head = cluster.spec.headGroupSpec;
  if (!head.enableIngress) return [];
  const { name, namespace = '' } = cluster.metadata;
  const labels = { ...APP_LABELS, [CLUSTER_LABEL]: name, [IDENTIFIER_LABEL]: clipLabel(`${name}-head`) };
  const backend = service?.metadata.name ?? headServiceName(cluster);
  const dashboard = headServicePorts(head).find((port) => port.name === 'dashboard');
  const inherited = inheritedAnnotations(resource);

  if (!settings.ingressOnOpenShift && seen.serves(routes)) {
    const stem = `${name}-head-route`.slice(0, Math.max(MAX_ROUTE_AND_NAMESPACE - namespace.length, 1));
    const metadata = { name: clip(stem.replace(/-+$/, '')), labels, annotations: inherited };
    const spec = {
      to: { kind: 'Service', name: backend, weight: 100 },
      port: { targetPort: dashboard?.targetPort ?? DASHBOARD_PORT },
      wildcardPolicy: 'None',
    };
    return [keep(routes, { metadata, spec }, { owns: ['spec.to', 'spec.port'], ...creationEvents('Route') })];
  }

  const { [CLASS_ANNOTATION]: ingressClassName, ...annotations } = inherited;
  const { host = '', path, pathType = 'Prefix', tls } = head.ingressOptions ?? {};
  const target = { service: { name: backend, port: { number: dashboard?.port ?? DASHBOARD_PORT } } };
  const draft = {
    metadata: { name: clip(`${name}-head-ingress`), labels, annotations },
    spec: {
      ingressClassName,
      tls,
      rules: [{ host, http: { paths: [{ path: path || '/', pathType, backend: target }] } }],
    },
  };
  // Without a class of ours, the one that admission chose stays.
  const owns = ['metadata', 'spec.rules', 'spec.tls', ...(ingressClassName ? ['spec.ingressClassName'] : [])];
  return [keep(ingresses, draft, { owns, ...creationEvents('Ingress') })];
}
