// A service and all that it owns, as one pass sees them.
import { pods, type Service, services } from '../../../api/core-kinds.ts';
import { isTerminating, labelOf, oldestFirst } from '../../../api/objects.ts';
import { isAvailable } from '../../../common/pods/state.ts';
import type { Seen } from '../../../plan/seen.ts';
import { type RayCluster, rayClusters } from '../cluster/api/index.ts';
import { CLUSTER_LABEL, SERVE_LABEL } from '../names.ts';
import type { RaySettings } from '../settings.ts';
import { type Gateway, gateways, type HttpRoute, httpRoutes } from './gateway-kinds.ts';
import type { RayService } from './resource.ts';
import type { RayServiceSpec } from './schema.ts';

export interface ServiceSettings extends RaySettings {
  /** False makes `None` the default strategy. */
  zeroDowntime: boolean;
}

export interface Scene {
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

/** The scene of a service whose spec passed validation. */
export interface ValidScene extends Scene {
  spec: RayServiceSpec;
  settings: ServiceSettings;
}

export function observe(service: RayService, seen: Seen): Scene {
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

export function strategyOf({ spec, settings }: ValidScene): string {
  return spec.upgradeStrategy?.type || (settings.zeroDowntime ? 'NewCluster' : 'None');
}

export function selectedBy(service: Service | undefined): string | undefined {
  return service?.spec?.selector?.[CLUSTER_LABEL];
}

export function serveServicesOf({ services }: Scene): Service[] {
  return services.filter((service) => labelOf(service, SERVE_LABEL) !== undefined);
}

export const serveServiceNameOf = (owner: string): string => `${owner}-serve-svc`;

/** The clusters that a serve Service or the route may send a request to. */
export function exposedClusters(scene: Scene): Set<string> {
  const backends = (scene.route?.spec.rules ?? []).flatMap((rule) => rule.backendRefs ?? []);
  const routed = scene.clusters
    .map(({ metadata }) => metadata.name)
    .filter((cluster) =>
      backends.some(({ name, weight }) => name === serveServiceNameOf(cluster) && weight !== 0),
    );
  return new Set([...routed, ...serveServicesOf(scene).flatMap((service) => selectedBy(service) ?? [])]);
}

/** How many pods a serve Service that selects this cluster would send requests to. */
export function endpointsOf(cluster: string, seen: Seen): number {
  return seen
    .list(pods, { label: CLUSTER_LABEL, value: cluster })
    .filter((pod) => labelOf(pod, SERVE_LABEL) === 'true' && isAvailable(pod)).length;
}

/** Judged by objects rather than conditions, which KubeRay 1.1's CRD does not keep. */
export function hasEverServed(scene: Scene): boolean {
  return Boolean(scene.active ?? scene.route) || serveServicesOf(scene).length > 0;
}
