import { findCondition, STALLED } from '../../../../api/conditions.ts';
import { ingresses, secrets, type Service, services } from '../../../../api/core-kinds.ts';
import type { Kind } from '../../../../api/kind.ts';
import { annotationOf, type Draft, isTerminating, type Resource } from '../../../../api/objects.ts';
import { inheritedAnnotations } from '../../../../common/gang/gang.ts';
import { isRunning } from '../../../../common/pods/state.ts';
import { type Action, keep } from '../../../../plan/actions.ts';
import { type Cause, stuck } from '../../../../plan/cause.ts';
import {
  APP_LABELS,
  clip,
  clipLabel,
  CLUSTER_LABEL,
  creationEvents,
  IDENTIFIER_LABEL,
  NODE_TYPE_LABEL,
  originLabels,
  SERVE_LABEL,
} from '../../names.ts';
import type { ParsedCluster } from '../api/index.ts';
import { keepAuthDefault, TOKEN_KEY, tokenSecretName } from '../build/auth.ts';
import { autoscalerAccess } from '../build/autoscaler.ts';
import { headService, headServiceName, headServicePorts, servePorts } from '../build/services.ts';
import { type Observed, WORKER_SERVICE_LABEL, workerServiceOf } from '../observe.ts';
import { isOutdated } from '../revisions.ts';
import { DASHBOARD_PORT, rayContainer } from '../spec.ts';
import { type Desired, SERVE_SERVICE_ANNOTATION } from '../validate/index.ts';

const EVENTS = creationEvents('Service');

/** Allocated by Kubernetes, or fixed at creation. */
const FIXED_FIELDS = new Set([
  'clusterIP',
  'clusterIPs',
  'ipFamilies',
  'healthCheckNodePort',
  'loadBalancerClass',
]);

const isHeadless = ({ spec }: Draft<Service>) => spec?.clusterIP === 'None';

/** Only what the draft sets, so that a restriction which somebody added by hand is never lifted. */
function mutablePaths({ spec }: Draft<Service>): string[] {
  const fields = Object.keys(spec ?? {}).filter((field) => !FIXED_FIELDS.has(field));
  return ['metadata', ...fields.map((field) => `spec.${field}`)];
}

/** A live Service keeps its name, which workers know, and its address. `cause` tells of an edit that needs a new one. */
export function keepHeadService(
  cluster: ParsedCluster,
  observed: Observed,
): { action: Action; cause?: Cause } {
  const { service: live, census, settings } = observed;
  const headClusterIp = live ? !isHeadless(live) : settings.headClusterIp;
  const draft = headService(cluster, { ...settings, headClusterIp }, census.heads[0]);
  if (!live) return { action: keep(services, draft, { owns: mutablePaths(draft), ...EVENTS }) };

  const { name, namespace } = live.metadata;
  const type = draft.spec?.type;
  const needsAddress = isHeadless(live) && type !== 'ClusterIP';
  const chosenName = cluster.spec.headGroupSpec.headService?.metadata?.name || name;
  const chosenIp = cluster.spec.headGroupSpec.headService?.spec?.clusterIP || live.spec?.clusterIP;
  const obstacle =
    (needsAddress && `is headless, and cannot become a ${type} in place`) ||
    (chosenName !== name && `cannot be renamed to ${chosenName} in place`) ||
    (chosenIp !== live.spec?.clusterIP && `cannot change its clusterIP to ${chosenIp} in place`);
  const owns = needsAddress ? ['metadata', 'spec.selector'] : mutablePaths(draft);
  // Somebody else's Service with the head's labels is used as it is.
  const action = keep(
    services,
    { ...draft, metadata: { ...draft.metadata, name } },
    { owns, shared: true, ...EVENTS },
  );
  if (!obstacle) return { action };
  const cause = stuck('HeadServiceOutdated', `Service ${name} ${obstacle}; delete it to have it made anew`, {
    about: { kind: 'Service', name, namespace },
  });
  return { action, cause };
}

export function keepServeService(cluster: ParsedCluster): Action[] {
  if (annotationOf(cluster, SERVE_SERVICE_ANNOTATION) !== 'true') return [];
  const { metadata, spec } = cluster;
  const labels = {
    ...originLabels({ kind: 'RayCluster', metadata }),
    [SERVE_LABEL]: `${metadata.name}-serve`,
  };
  const draft: Draft<Service> = {
    metadata: { name: `${metadata.name}-serve-svc`, labels },
    spec: {
      type: (spec.headGroupSpec.serviceType || 'ClusterIP') as NonNullable<Service['spec']>['type'],
      selector: { [CLUSTER_LABEL]: metadata.name },
      ports: servePorts(spec.headGroupSpec),
    },
  };
  return [keep(services, draft, { owns: ['spec.type', 'spec.selector', 'spec.ports'], ...EVENTS })];
}

/** Lets the hosts of a replica find each other by name. */
export function keepWorkerService({ metadata: { name }, spec }: ParsedCluster, { seen }: Observed): Action[] {
  if (!spec.workerGroupSpecs?.some(({ numOfHosts }) => numOfHosts > 1)) return [];
  const live = workerServiceOf(name, seen);
  const draft: Draft<Service> = {
    metadata: { name: live?.metadata.name ?? `${name}-headless`, labels: { [WORKER_SERVICE_LABEL]: name } },
    spec: {
      type: 'ClusterIP',
      clusterIP: 'None',
      publishNotReadyAddresses: true,
      selector: { [CLUSTER_LABEL]: name, [NODE_TYPE_LABEL]: 'worker' },
    },
  };
  return [keep(services, draft, { owns: ['spec.selector'], shared: live !== undefined, ...EVENTS })];
}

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
export function keepIngress(
  cluster: ParsedCluster,
  { resource, seen, settings, service }: Observed,
): Action[] {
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

/** On a head: the Secret that its token came from. A cached pod has no env to tell it. */
export const TOKEN_SECRET_ANNOTATION = 'muster.dev/token-secret';

const MISSING = 'TokenSecretMissing';

/** Secrets are not watched, so the token costs a request and is not looked for while the cluster is `atRest`. */
export function planToken(
  { cluster, revisions }: Desired,
  { resource, census, seen }: Observed,
  atRest: boolean,
): { actions: Action[]; cause?: Cause } {
  const name = cluster.spec.authOptions?.secretName ? undefined : tokenSecretName(cluster);
  const wasMissing = findCondition(resource.status?.conditions, STALLED)?.reason === MISSING;
  if (name === undefined || (atRest && !wasMissing)) return { actions: [] };
  const holder = census.heads.find(
    (head) =>
      isRunning(head) &&
      !isTerminating(head) &&
      (annotationOf(head, TOKEN_SECRET_ANNOTATION) === name || !isOutdated(head, revisions.head)),
  );
  if (holder && !seen.lookUp(secrets, name)) {
    const head = holder.metadata.name;
    const message = `Secret ${name} is gone, and head ${head} would refuse pods that had a new token`;
    const next = `Create it again with the head's $RAY_AUTH_TOKEN as ${TOKEN_KEY}, or delete pod ${head} to start over with a new token.`;
    return { actions: [], cause: stuck(MISSING, message, { next }) };
  }
  const draft = { metadata: { name, labels: { [CLUSTER_LABEL]: cluster.metadata.name } }, type: 'Opaque' };
  return { actions: [keep(secrets, draft, { shared: true, generate: { make: 'token', key: TOKEN_KEY } })] };
}

/** A cluster's children other than pods, by what has to wait for them. */
export interface Dependents {
  /** Any new pod. */
  required: Action[];
  /** A new head. */
  forHead: Action[];
  /** Nothing. */
  optional: Action[];
  /** Why no new pod can start, which says more than the pod does. */
  obstacle?: Cause;
  cause?: Cause;
}

function keepDefaults(cluster: ParsedCluster): Action[] {
  const { headGroupSpec, workerGroupSpecs = [], autoscalerOptions = {} } = cluster.spec;
  const nodes = [headGroupSpec, ...workerGroupSpecs].map(({ template }) => rayContainer(template));
  return keepAuthDefault([...nodes, autoscalerOptions], cluster);
}

/** What only a new pod needs is not kept while the cluster is `atRest`. */
export function planDependents(
  design: Desired,
  observed: Observed,
  { atRest }: { atRest: boolean },
): Dependents {
  const { cluster } = design;
  const { census, service } = observed;
  const token = planToken(design, observed, atRest);
  const { action, cause } = keepHeadService(cluster, observed);
  return {
    required: [
      ...(service ? [] : [action]),
      ...keepWorkerService(cluster, observed),
      ...token.actions,
      ...(atRest ? [] : keepDefaults(cluster)),
    ],
    forHead: cluster.spec.enableInTreeAutoscaling
      ? autoscalerAccess(cluster, census.heads.length > 0, observed.seen)
      : [],
    optional: [...(service ? [action] : []), ...keepServeService(cluster), ...keepIngress(cluster, observed)],
    obstacle: token.cause,
    cause,
  };
}
