// The Gateway and the HTTPRoute that split requests between two clusters.
import { type Condition, findCondition } from '../../../../api/conditions.ts';
import type { Kind } from '../../../../api/kind.ts';
import { createdAt, type Draft, isTerminating, type Resource } from '../../../../api/objects.ts';
import { removalOf, sameJson } from '../../../../lib/json.ts';
import { MINUTE } from '../../../../lib/time.ts';
import { type Action, keep, patch, remove } from '../../../../plan/actions.ts';
import { aboutOf, type Cause, stuck, type Wait, waiting } from '../../../../plan/cause.ts';
import { creationEvents, deletionEvents, updateEvents } from '../../names.ts';
import {
  type Backend,
  type Gateway,
  GATEWAY_GROUP,
  gateways,
  type HttpRoute,
  httpRoutes,
  type UpgradeOptions,
} from '../api.ts';
import { gatewayName, type Observed, routeName } from '../observe.ts';

/** After this long without a status from a gateway controller, there probably is none for the class. */
const ACCEPTED_WITHIN = MINUTE;

/** Specs here spell out the API's defaults, so that any other difference is drift, even a field added to a rule. */
function keepExactly<T extends Resource<object, unknown>>(
  kind: Kind<T>,
  live: T | undefined,
  name: string,
  spec: T['spec'],
): Action[] {
  if (!live) {
    const draft = { metadata: { name }, spec } as unknown as Draft<T>;
    return [keep(kind, draft, creationEvents(kind.kind))];
  }
  if (isTerminating(live)) return [];
  return [
    patch(kind, live, { spec: { ...removalOf(Object.keys(live.spec)), ...spec } }, updateEvents(kind.kind)),
  ];
}

/** With `gatewayRef` the service has no Gateway of its own. One that it had goes once the other has taken the route. */
export function keepGateway(observed: Observed, options: UpgradeOptions): Action[] {
  const { gatewayClassName = '', gatewayRef } = options;
  if (gatewayRef) {
    const isInUse =
      gatewayRef.name === observed.gateway?.metadata.name || whyGatewayIsNotReady(observed, options).cause;
    return isInUse ? [] : removeGateway({ ...observed, route: undefined });
  }
  const listeners = [
    { name: 'http', protocol: 'HTTP', port: 80, allowedRoutes: { namespaces: { from: 'Same' } } },
  ];
  const spec = { gatewayClassName, listeners };
  return keepExactly(gateways, observed.gateway, gatewayName(observed.service), spec);
}

function parentOf({ service }: Observed, { gatewayRef }: UpgradeOptions) {
  const { name = gatewayName(service), namespace, sectionName, port } = gatewayRef ?? {};
  const parent = {
    group: GATEWAY_GROUP,
    kind: 'Gateway',
    namespace: namespace || service.metadata.namespace,
    name,
  };
  return { ...parent, ...(sectionName && { sectionName }), ...(port && { port }) };
}

export function keepRoute(
  observed: Observed,
  options: UpgradeOptions,
  backends: readonly Backend[],
): Action[] {
  const { namespace } = observed.service.metadata;
  const rule = {
    matches: [{ path: { type: 'PathPrefix', value: '/' } }],
    backendRefs: backends.map((backend) => ({ group: '', kind: 'Service', namespace, ...backend })),
  };
  const spec = { parentRefs: [parentOf(observed, options)], rules: [rule] };
  return keepExactly(httpRoutes, observed.route, routeName(observed.service), spec);
}

export function removeGateway({ route, gateway }: Observed): Action[] {
  return [
    ...(route ? [remove(httpRoutes, route, deletionEvents('HTTPRoute'))] : []),
    ...(gateway ? [remove(gateways, gateway, deletionEvents('Gateway'))] : []),
  ];
}

export function routesTo({ route }: Observed, backends: readonly Backend[]): boolean {
  const split = (all: readonly Backend[] = []) => all.map(({ name, weight }) => [name, weight]);
  return sameJson(split(route?.spec.rules?.[0]?.backendRefs), split(backends));
}

function whyNotAccepted(
  object: Gateway | HttpRoute,
  conditions: Condition[] | undefined,
  types: readonly string[],
  { overdue, next }: { overdue: boolean; next: string },
): Cause | undefined {
  const { name, generation = 0 } = object.metadata;
  for (const type of types) {
    const condition = findCondition(conditions, type);
    const isCurrent = (condition?.observedGeneration ?? generation) >= generation;
    if (condition?.status === 'True' && isCurrent) continue;
    const isRefused = condition?.status === 'False' && isCurrent;
    const isUnattended = overdue && (condition?.status ?? 'Unknown') === 'Unknown';
    const why = condition && condition.status !== 'True' ? `: ${condition.message || condition.reason}` : '';
    const cause = isRefused || isUnattended ? stuck : waiting;
    const message = `${object.kind} ${name} is not ${type}${why}`;
    return cause('GatewayNotReady', message, { about: aboutOf(object), next });
  }
  return undefined;
}

/** Why the gateway cannot be trusted to act on the route's weights, if so. Somebody else's is judged by the route alone. */
export function whyGatewayIsNotReady(observed: Observed, options: UpgradeOptions): Wait {
  const { route, seen } = observed;
  const gateway = options.gatewayRef ? undefined : observed.gateway;
  if (!route || !(gateway ?? options.gatewayRef))
    return { cause: waiting('GatewayNotReady', 'the Gateway and its route are being made') };
  const { name, namespace } = parentOf(observed, options);
  const parent = route.status?.parents?.find(
    ({ parentRef }) =>
      parentRef.name === name && (parentRef.namespace ?? route.metadata.namespace) === namespace,
  );
  const checks = [
    ...(gateway ? [[gateway, gateway.status?.conditions, ['Accepted', 'Programmed']] as const] : []),
    [route, parent?.conditions, ['Accepted', 'ResolvedRefs']] as const,
  ];
  const next = gateway
    ? 'Check that gatewayClassName names a GatewayClass whose controller runs.'
    : `Check that Gateway ${namespace}/${name} exists, and allows routes from this namespace.`;
  for (const [object, conditions, types] of checks) {
    const overdueAt = createdAt(object) + ACCEPTED_WITHIN;
    const overdue = seen.now >= overdueAt;
    const cause = whyNotAccepted(object, conditions, types, { overdue, next });
    if (cause) return { cause, wakeAt: overdue ? undefined : overdueAt };
  }
  return {};
}
