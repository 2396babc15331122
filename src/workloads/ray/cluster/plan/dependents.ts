// A cluster's children other than pods: Services, the Ingress, the token's Secret, the autoscaler's RBAC and so on.
import { ingresses, secrets, type Service, services } from '../../../../api/core-kinds.ts';
import { annotationOf, type Draft, isTerminating } from '../../../../api/objects.ts';
import { inheritedAnnotations } from '../../../../common/gang/gang.ts';
import { isRunning } from '../../../../common/pods/state.ts';
import { type Action, keep } from '../../../../plan/actions.ts';
import { aboutOf, type Cause, mergeWaits, stalledCause, stuck, type Wait } from '../../../../plan/cause.ts';
import type { Event } from '../../../../plan/controller.ts';
import {
  APP_LABELS,
  clip,
  CLUSTER_LABEL,
  creationEvents,
  IDENTIFIER_LABEL,
  identifierOf,
} from '../../names.ts';
import { routes } from '../api/index.ts';
import { keepAuthDefault, TOKEN_KEY, tokenSecretName } from '../build/auth.ts';
import { autoscalerAccess } from '../build/autoscaler.ts';
import {
  headService,
  headServiceName,
  headServicePorts,
  serveService,
  workerService,
} from '../build/services.ts';
import { SERVE_SERVICE_ANNOTATION, TOKEN_SECRET_ANNOTATION } from '../names.ts';
import { findWorkerService, type Validated } from '../observe.ts';
import { isOutdated } from '../revisions.ts';
import { DASHBOARD_PORT, rayContainer } from '../spec.ts';
import { planNetworkPolicies } from './network-policies.ts';
import { planNodeLabels } from './node-labels.ts';
import { planStorage } from './storage.ts';

const EVENTS = creationEvents('Service');

/** Allocated by Kubernetes, or fixed at creation. */
const FIXED = new Set(['clusterIP', 'clusterIPs', 'ipFamilies', 'healthCheckNodePort', 'loadBalancerClass']);

const isHeadless = ({ spec }: Draft<Service>) => spec?.clusterIP === 'None';

/** Only what the draft sets, so that a restriction which somebody added by hand is never lifted. */
function mutablePaths({ spec }: Draft<Service>): string[] {
  const fields = Object.keys(spec ?? {}).filter((field) => !FIXED.has(field));
  return ['metadata', ...fields.map((field) => `spec.${field}`)];
}

/** A live Service keeps its name, which workers know, and its address. `cause` tells of an edit that needs a new one. */
function keepHeadService(observed: Validated): { action: Action; cause?: Cause } {
  const { cluster, service: live, children, settings } = observed;
  const headClusterIp = live ? !isHeadless(live) : settings.headClusterIp;
  const draft = headService(cluster, { ...settings, headClusterIp }, children.heads[0]);
  if (!live) return { action: keep(services, draft, { owns: mutablePaths(draft), ...EVENTS }) };

  const { name } = live.metadata;
  const type = draft.spec?.type;
  const needsAddress = isHeadless(live) && type !== 'ClusterIP';
  const owns = needsAddress ? ['metadata', 'spec.selector'] : mutablePaths(draft);
  const underLiveName = { ...draft, metadata: { ...draft.metadata, name } };
  // Somebody else's Service with the head's labels is used as it is.
  const action = keep(services, underLiveName, { owns, shared: true, ...EVENTS });

  const base = cluster.spec.headGroupSpec.headService;
  const chosenName = base?.metadata?.name || name;
  const chosenIp = base?.spec?.clusterIP || live.spec?.clusterIP;
  const why =
    (needsAddress && `is headless, and cannot become a ${type} in place`) ||
    (chosenName !== name && `cannot be renamed to ${chosenName} in place`) ||
    (chosenIp !== live.spec?.clusterIP && `cannot change its clusterIP to ${chosenIp} in place`);
  if (!why) return { action };
  const message = `Service ${name} ${why}; delete it to have it made anew`;
  return { action, cause: stuck('HeadServiceOutdated', message, { about: aboutOf(live) }) };
}

function keepServeService({ cluster }: Validated): Action[] {
  if (annotationOf(cluster, SERVE_SERVICE_ANNOTATION) !== 'true') return [];
  const owns = ['spec.type', 'spec.selector', 'spec.ports'];
  return [keep(services, serveService(cluster), { owns, ...EVENTS })];
}

function keepWorkerService({ cluster: { metadata, spec }, seen }: Validated): Action[] {
  if (!spec.workerGroupSpecs?.some(({ numOfHosts }) => numOfHosts > 1)) return [];
  const live = findWorkerService(metadata.name, seen);
  const draft = workerService(metadata.name, live?.metadata.name);
  return [keep(services, draft, { owns: ['spec.selector'], shared: live !== undefined, ...EVENTS })];
}

const CLASS_ANNOTATION = 'kubernetes.io/ingress.class';
/** OpenShift makes a host name of a Route's name and namespace. */
const MAX_ROUTE_AND_NAMESPACE = 51;

/** Exposes the dashboard by an Ingress, or on OpenShift by a Route. */
function keepIngress({ cluster, resource, seen, settings, service }: Validated): Action[] {
  const head = cluster.spec.headGroupSpec;
  if (!head.enableIngress) return [];
  const { name, namespace = '' } = cluster.metadata;
  const labels = { ...APP_LABELS, [CLUSTER_LABEL]: name, [IDENTIFIER_LABEL]: identifierOf(name, 'head') };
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
  const rules = [{ host, http: { paths: [{ path: path || '/', pathType, backend: target }] } }];
  const metadata = { name: clip(`${name}-head-ingress`), labels, annotations };
  const draft = { metadata, spec: { ingressClassName, tls, rules } };
  // Without a class of ours, the one that admission chose stays.
  const owns = ['metadata', 'spec.rules', 'spec.tls', ...(ingressClassName ? ['spec.ingressClassName'] : [])];
  return [keep(ingresses, draft, { owns, ...creationEvents('Ingress') })];
}

const TOKEN_MISSING = 'TokenSecretMissing';

/** Secrets are not watched, so the token costs a request and is not looked for while the cluster `isSteady`. */
function planToken(observed: Validated, isSteady: boolean): { actions: Action[]; cause?: Cause } {
  const { resource, cluster, children, hashes, seen } = observed;
  const name = cluster.spec.authOptions?.secretName ? undefined : tokenSecretName(cluster);
  const wasMissing = stalledCause(resource.status)?.reason === TOKEN_MISSING;
  if (name === undefined || (isSteady && !wasMissing)) return { actions: [] };
  const holder = children.heads.find(
    (head) =>
      isRunning(head) &&
      !isTerminating(head) &&
      (annotationOf(head, TOKEN_SECRET_ANNOTATION) === name || !isOutdated(head, hashes.head)),
  );
  if (holder && !seen.lookUp(secrets, name)) {
    const head = holder.metadata.name;
    const message = `Secret ${name} is gone, and head ${head} would refuse pods that had a new token`;
    const next = `Create it again with the head's $RAY_AUTH_TOKEN as ${TOKEN_KEY}, or delete pod ${head} to start over with a new token.`;
    return { actions: [], cause: stuck(TOKEN_MISSING, message, { next }) };
  }
  const draft = { metadata: { name, labels: { [CLUSTER_LABEL]: cluster.metadata.name } }, type: 'Opaque' };
  return { actions: [keep(secrets, draft, { shared: true, generate: { make: 'token', key: TOKEN_KEY } })] };
}

/** The actions, by what has to wait for them. */
export interface Dependents {
  /** Any new pod. */
  required: Action[];
  /** A new head. */
  forHead: Action[];
  /** Nothing. */
  optional: Action[];
  /** No new pod can start without the token, so this comes before any pod's own cause. */
  tokenCause?: Cause;
  serviceCause?: Cause;
  events: Event[];
  /** What pods wait for, which their own status does not tell. */
  wait: Wait;
}

/** What one optional feature adds. */
export interface Extra
  extends Wait, Partial<Pick<Dependents, 'required' | 'forHead' | 'optional' | 'events'>> {
  /** No pod may be made or replaced yet. */
  holdsPods?: boolean;
}

/** `isSteady` means that no pod is about to start, so what only a new pod needs is skipped. */
export function planDependents(
  observed: Validated,
  { isSteady, tls = {} }: { isSteady: boolean; tls?: Extra },
): Dependents {
  const { cluster, children, service, seen } = observed;
  const { headGroupSpec, workerGroupSpecs = [], autoscalerOptions = {} } = cluster.spec;
  const containers = [headGroupSpec, ...workerGroupSpecs].map(({ template }) => rayContainer(template));
  const token = planToken(observed, isSteady);
  const head = keepHeadService(observed);
  const extras = [tls, planNetworkPolicies(observed), planStorage(observed), planNodeLabels(observed)];
  const extra = (part: 'required' | 'forHead' | 'optional') => extras.flatMap((each) => each[part] ?? []);
  return {
    required: [
      ...(service ? [] : [head.action]),
      ...keepWorkerService(observed),
      ...token.actions,
      ...(isSteady ? [] : keepAuthDefault([...containers, autoscalerOptions], cluster)),
      ...extra('required'),
    ],
    forHead: [...autoscalerAccess(cluster, children.heads.length > 0, seen), ...extra('forHead')],
    optional: [
      ...(service ? [head.action] : []),
      ...keepServeService(observed),
      ...keepIngress(observed),
      ...extra('optional'),
    ],
    events: extras.flatMap(({ events = [] }) => events),
    wait: mergeWaits(extras),
    tokenCause: token.cause,
    serviceCause: head.cause,
  };
}
