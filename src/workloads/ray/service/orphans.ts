// After a restore or an orphaning delete, the children have no owner and no status says which cluster serves.
import { services } from '../../../api/core-kinds.ts';
import { annotationOf, isTerminating, type KubeObject, labelOf } from '../../../api/objects.ts';
import { adopt, type Patch } from '../../../plan/actions.ts';
import type { Seen } from '../../../plan/seen.ts';
import { rayClusters } from '../cluster/api/index.ts';
import { ORIGIN_KIND_LABEL, ORIGIN_NAME_LABEL } from '../names.ts';
import { baselineFor, fitOf } from './baseline.ts';
import { gateways, httpRoutes } from './gateway-kinds.ts';
import { gatewayName, routeName } from './gateway.ts';
import type { RayService } from './resource.ts';
import { exposedClusters, type Scene, serveServiceNameOf } from './scene.ts';
import type { ClusterEntry } from './schema.ts';
import { FULL } from './shift.ts';
import { storedEntries } from './status.ts';
import { RETIRED_ANNOTATION } from './teardown.ts';
import type { Pair } from './traffic.ts';

/** What follows the service's name in that of a cluster made for it. A user's copy of one has the labels too. */
const GENERATED = /^(-raycluster)?-[b-df-hj-np-tv-xz24-9]{5}$/;

const listed = <T>(object: T | undefined) => (object ? [object] : []);

export function serviceOrphans(service: RayService, seen: Seen): Patch[] {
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
    ...[active, pending].flatMap((entry) =>
      entry?.rayClusterName ? listed(seen.get(rayClusters, entry.rayClusterName)) : [],
    ),
  ]);
  return [
    ...adopt(rayClusters, [...clusters], service),
    ...adopt(services, seen.list(services, byOrigin), service),
    ...adopt(gateways, listed(seen.get(gateways, gatewayName({ service }))), service),
    ...adopt(httpRoutes, listed(seen.get(httpRoutes, routeName({ service }))), service),
    ...seen
      .list(rayClusters, { owner: uid })
      .flatMap((cluster) =>
        adopt(services, listed(seen.get(services, serveServiceNameOf(cluster.metadata.name))), cluster),
      ),
  ];
}

/** The active and the pending cluster as the objects tell them, if the status has lost them. */
export function recoveredEntries(scene: Scene, isValid: boolean): Pair<ClusterEntry> | undefined {
  const stored = storedEntries(scene);
  if (stored.active?.rayClusterName) return undefined;
  const names = scene.clusters
    .filter((cluster) => !isTerminating(cluster) && !annotationOf(cluster, RETIRED_ANNOTATION))
    .map(({ metadata }) => metadata.name);
  const exposed = [...exposedClusters(scene)].filter((name) => names.includes(name));
  if (stored.pending) {
    // It turned up after the service itself. A pending cluster that was given up may be exposed too, but does not fit.
    const config = isValid && scene.pendingName && scene.service.spec.rayClusterConfig;
    const late = scene.clusters.find(
      (cluster) =>
        config &&
        cluster !== scene.pending &&
        exposed.includes(cluster.metadata.name) &&
        fitOf(cluster, baselineFor(config)),
    );
    return late && { active: { rayClusterName: late.metadata.name }, pending: stored.pending };
  }
  if (names.length === 0) return undefined;

  // A route lists the active cluster first, even once it has no weight.
  const backends = scene.route?.spec.rules?.[0]?.backendRefs ?? [];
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
