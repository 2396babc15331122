// A service and all that it owns, as one pass sees them.
import { pods, type Service, services } from '../../../api/core-kinds.ts';
import { annotationOf, isTerminating, type KubeObject, labelOf, oldestFirst } from '../../../api/objects.ts';
import { isAvailable } from '../../../common/pods/state.ts';
import { adopt, type Patch } from '../../../plan/actions.ts';
import type { Seen } from '../../../plan/seen.ts';
import { type RayCluster, rayClusters } from '../cluster/api/index.ts';
import {
  CLUSTER_LABEL,
  ORIGIN_KIND_LABEL,
  ORIGIN_NAME_LABEL,
  SERVE_LABEL,
  serveServiceNameOf,
} from '../names.ts';
import type { RaySettings } from '../settings.ts';
import {
  type ClusterEntry,
  FULL,
  type Gateway,
  gateways,
  type HttpRoute,
  httpRoutes,
  type RayService,
} from './api.ts';
import { matchOf, revisionFor } from './revisions.ts';
import type { Desired } from './validate.ts';

/** On a cluster that can get no new request: since when. */
export const RETIRED_ANNOTATION = 'muster.dev/retired-at';

export interface ServiceSettings extends RaySettings {
  /** False makes `None` the default strategy. */
  zeroDowntime: boolean;
}

export interface Observed {
  service: RayService;
  seen: Seen;
  clusters: readonly RayCluster[];
  /** The clusters that the status names, where they exist and are not being deleted. */
  active?: RayCluster;
  pending?: RayCluster;
  /** Saved before the cluster is made. */
  pendingName?: string;
  services: readonly Service[];
  gateway?: Gateway;
  route?: HttpRoute;
}

export type Validated = Observed & Desired;

export function observe(service: RayService, seen: Seen): Observed {
  const ours = { owner: service.metadata.uid };
  const clusters = seen.list(rayClusters, ours).toSorted(oldestFirst);
  const named = (name: string | undefined) =>
    clusters.find((cluster) => cluster.metadata.name === name && !isTerminating(cluster));
  const pendingName = service.status?.pendingServiceStatus?.rayClusterName || undefined;
  return {
    service,
    seen,
    clusters,
    active: named(service.status?.activeServiceStatus?.rayClusterName),
    pending: named(pendingName),
    pendingName,
    services: seen.list(services, ours).toSorted(oldestFirst),
    gateway: seen.list(gateways, ours)[0],
    route: seen.list(httpRoutes, ours)[0],
  };
}

export function strategyOf({ spec, settings }: Validated): string {
  return spec.upgradeStrategy?.type || (settings.zeroDowntime ? 'NewCluster' : 'None');
}

export function selectedBy(service: Service | undefined): string | undefined {
  return service?.spec?.selector?.[CLUSTER_LABEL];
}

export function serveServicesOf({ services }: Observed): Service[] {
  return services.filter((service) => labelOf(service, SERVE_LABEL) !== undefined);
}

export const gatewayName = ({ metadata }: RayService): string => `${metadata.name}-gateway`;
export const routeName = ({ metadata }: RayService): string => `${metadata.name}-httproute`;

/** The clusters that a serve Service or the route may send a request to. */
export function exposedClusters(observed: Observed): Set<string> {
  const backends = (observed.route?.spec.rules ?? []).flatMap((rule) => rule.backendRefs ?? []);
  const routed = observed.clusters
    .map(({ metadata }) => metadata.name)
    .filter((cluster) =>
      backends.some(({ name, weight }) => name === serveServiceNameOf(cluster) && weight !== 0),
    );
  return new Set([...routed, ...serveServicesOf(observed).flatMap((service) => selectedBy(service) ?? [])]);
}

/** How many pods a serve Service that selects this cluster would send requests to. */
export function endpointsOf(cluster: string, seen: Seen): number {
  return seen
    .list(pods, { label: CLUSTER_LABEL, value: cluster })
    .filter((pod) => labelOf(pod, SERVE_LABEL) === 'true' && isAvailable(pod)).length;
}

/** Judged by objects rather than conditions, which KubeRay 1.1's CRD does not keep. */
export function hasEverServed(observed: Observed): boolean {
  return Boolean(observed.active ?? observed.route) || serveServicesOf(observed).length > 0;
}

/** What follows the service's name in that of a cluster made for it. A user's copy of one has the labels too. */
const GENERATED = /^(-raycluster)?-[b-df-hj-np-tv-xz24-9]{5}$/;

/** After a restore or an orphaning delete, the children have no owner. */
export function orphans(service: RayService, seen: Seen): Patch[] {
  const { name, uid } = service.metadata;
  const byOrigin = { label: ORIGIN_NAME_LABEL, value: name };
  const { activeServiceStatus: active, pendingServiceStatus: pending } = service.status ?? {};
  const isMadeForIt = (cluster: KubeObject) =>
    labelOf(cluster, ORIGIN_KIND_LABEL) === service.kind &&
    cluster.metadata.name.startsWith(name) &&
    GENERATED.test(cluster.metadata.name.slice(name.length));
  const clusters = new Set([
    ...seen.list(rayClusters, byOrigin).filter(isMadeForIt),
    // `kubectl replace` on a cluster can take its labels with its owner.
    ...[active, pending].map((entry) => seen.get(rayClusters, entry?.rayClusterName ?? '')),
  ]);
  return [
    ...adopt(rayClusters, [...clusters], service),
    ...adopt(services, seen.list(services, byOrigin), service),
    ...adopt(gateways, [seen.get(gateways, gatewayName(service))], service),
    ...adopt(httpRoutes, [seen.get(httpRoutes, routeName(service))], service),
    ...seen
      .list(rayClusters, { owner: uid })
      .flatMap((cluster) =>
        adopt(services, [seen.get(services, serveServiceNameOf(cluster.metadata.name))], cluster),
      ),
  ];
}

/** The active and the pending cluster as the objects show them, if a restore has lost the status. */
export function recoveredEntries(observed: Observed, isValid: boolean): Pair<ClusterEntry> | undefined {
  const stored = storedEntries(observed);
  if (stored.active?.rayClusterName) return undefined;
  const names = observed.clusters
    .filter((cluster) => !isTerminating(cluster) && !annotationOf(cluster, RETIRED_ANNOTATION))
    .map(({ metadata }) => metadata.name);
  const exposed = [...exposedClusters(observed)].filter((name) => names.includes(name));
  if (stored.pending) {
    // The active cluster may be restored after the service. An abandoned one may be exposed too, but differs from the spec.
    const config = isValid && observed.pendingName && observed.service.spec.rayClusterConfig;
    const late = observed.clusters.find(
      (cluster) =>
        config &&
        cluster !== observed.pending &&
        exposed.includes(cluster.metadata.name) &&
        matchOf(cluster, revisionFor(config)),
    );
    return late && { active: { rayClusterName: late.metadata.name }, pending: stored.pending };
  }
  if (names.length === 0) return undefined;

  // A route lists the active cluster first, even once it has no weight.
  const backends = observed.route?.spec.rules?.[0]?.backendRefs ?? [];
  const behind = (index: number) => names.find((name) => serveServiceNameOf(name) === backends[index]?.name);
  const active = behind(0) ?? exposed[0];
  const pending = behind(1) ?? names.findLast((name) => name !== active);
  const moved = (behind(1) && backends[1]?.weight) || 0;
  const share = (percent: number) => moved > 0 && { targetCapacity: percent, trafficRoutedPercent: percent };
  return {
    active: { rayClusterName: active, ...share(FULL - moved) },
    pending: { rayClusterName: pending, ...share(moved) },
  };
}

export interface Pair<T> {
  active?: T;
  pending?: T;
}

export function storedEntries({ service: { status } }: Observed): Pair<ClusterEntry> {
  return { active: status?.activeServiceStatus, pending: status?.pendingServiceStatus };
}
